/* train-placer: a cluster and a kind of workload in, a model and its learning curve out. */
#include "cli/inputs.h"
#include "cli/mpi_group.h"
#include "cli/progress.h"
#include "cli/traces.h"

#include "train/objectives.h"

#include <string.h>

enum { SAMPLE_JOBS = 2000, EPISODE_JOBS = 200, MOST_EPISODE_JOBS = 2000 };
static const int64_t usual_steps[] = {[TASK_PLACE] = 3000, [TASK_ORDER] = 300};

/* These decide the model, and so must be the same for --resume. */
static const struct flag learning_flags[] = {
    CLUSTER_FLAG,
    {"task", "place|order", "learn where jobs go, or which starts next", .fallback = "place"},
    {"steps", "N", .help = "updates of the weights (default: 3000, or for order 300)"},
    SEED_FLAG,
    {"staleness", "N", "let a gradient be applied this many steps late", .fallback = "0"},
    {"load", "RHO", "for order: the load of the traces that it trains on", .fallback = "0.9"},
    {"aim", "slowdown|jct", "for order: the average that it lowers", .fallback = "slowdown"},
    {"history", "TIMELINE", .help = "learn speeds from this run alone; JOBS are then its results"},
    {0},
};

static const struct flag flags[] = {
    {"output", "FILE", .output = true, .help = "the model, which is also the checkpoint"},
    {"resume", .help = "go on from the checkpoint in --output, if there is one"},
    {.group = learning_flags},
    {.group = trace_flags},
    {.group = workload_flags},
    MPI_FLAG,
    {0},
};

static void more_help(void)
{
    print_presets();
    mpi_group_describe("Under mpirun, each step's batch is shared out over the ranks.");
}

static const struct command command = {
    .name = "train-placer",
    .usage = "--cluster C --output FILE [OPTION]... [JOBS]",
    .summary = "Train a model for the learned placer or policy, and write its learning curve.",
    .example = "train-placer --cluster p100:6x2 --output placer.model | chart learning",
    .flags = flags,
    .max_operands = 1,
    .more_help = more_help,
    .words = trace_words,
};

struct training_inputs {
    struct inputs inputs;
    struct trace_options options;
    struct generator *generator;
    struct table_source timeline;
    bool has_jobs;
    uint64_t settings, settings_by_path; /* see struct trainer */
};

static void note_setting(struct training_inputs *training, const void *bytes, size_t length)
{
    uint64_t pair[] = {training->settings, bytes ? hash_bytes(bytes, length) : 0};
    training->settings = hash_bytes(pair, sizeof pair);
}

static struct table_source fetch(struct training_inputs *training, struct cli *cli,
                                 const struct ranks *ranks, const char *path, bool is_file)
{
    struct table_source source = mpi_group_fetch(cli, ranks, path, is_file);
    note_setting(training, source.text, source.text_bytes);
    return source;
}

/* Whether a flag counts in the settings of model format 1 even when it is not given. */
static bool always_counts(const char *name)
{
    static const char *const names[] = {"cluster",
                                        "seed",
                                        "task",
                                        "steps",
                                        "staleness",
                                        "load",
                                        "history",
                                        "jobs",
                                        "preset",
                                        "like",
                                        "arrivals",
                                        "gpus",
                                        "durations",
                                        "users",
                                        "teams",
                                        "weights",
                                        "deadlines",
                                        "estimates",
                                        "elastic",
                                        "graphs",
                                        "after-delay",
                                        "throughputs",
                                        "speed",
                                        "assume-model",
                                        "models",
                                        "efficiency",
                                        "ignore-gpu-types",
                                        "ignore-partitions"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

/* A later flag counts only when it is given, so that stored checkpoints can still be resumed. */
static void note_flags(struct training_inputs *training, struct cli *cli)
{
    const struct flag *const groups[] = {learning_flags, trace_flags, workload_flags};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const struct flag *flag = groups[i]; flag->name; flag++) {
            bool given = cli_given(cli, flag->name);
            if (!always_counts(flag->name)) {
                if (!given)
                    continue;
                note_setting(training, flag->name, strlen(flag->name));
            }
            const char *value = flag->value ? cli_text(cli, flag->name) : given ? "" : NULL;
            note_setting(training, value, value ? strlen(value) : 0);
        }
}

/* The flags then hold these tables, so that every rank and every trace gets the same text. */
static void fetch_side_tables(struct training_inputs *training, struct cli *cli,
                              const struct ranks *ranks)
{
    training->settings_by_path = training->settings;
    for (const struct flag *flag = workload_flags; flag->name; flag++)
        if (flag->table && cli_given(cli, flag->name) && strcmp(flag->name, "throughputs") != 0)
            flags_find(&cli->flags, flag->name)->table =
                fetch(training, cli, ranks, cli_text(cli, flag->name), true);
}

static void load_tables(struct training_inputs *training, struct cli *cli,
                        const struct ranks *ranks)
{
    struct inputs *inputs = &training->inputs;
    struct diag *diag = &cli->diag;
    const char *path = cli_required(cli, "cluster");
    struct table_source source = fetch(training, cli, ranks, path, cluster_names_file(path));
    cli_check(cli, source.text ? cluster_read(&inputs->cluster, source, diag)
                               : cluster_load(&inputs->cluster, path, diag));
    cli_check(cli, inputs->cluster.gpus || fail(diag, "%s: the cluster has no GPUs", path));
    path = cli_text(cli, "throughputs");
    source = fetch(training, cli, ranks, path, path);
    cli_check(cli, path ? throughputs_read(&inputs->throughputs, source, diag)
                        : throughputs_load(&inputs->throughputs, NULL, diag));
    if (cli->operand_count && cli_given(cli, "like"))
        cli_usage_error(cli, "give a jobs table or --like, not both");
    const char *history = cli_text(cli, "history");
    path = cli->operand_count || history ? cli_input(cli, 0) : cli_text(cli, "like");
    source = fetch(training, cli, ranks, path, path);
    cli_check(cli, !(training->has_jobs = path) || jobs_read(&inputs->jobs, source, 0, diag));
    training->timeline = fetch(training, cli, ranks, history, history);
    note_flags(training, cli);
    fetch_side_tables(training, cli, ranks);
}

static void warn_of_unused_flags(struct cli *cli, bool has_jobs)
{
    for (const struct flag *flag = trace_flags; flag->name; flag++)
        if (cli_given(cli, flag->name) &&
            (has_jobs ? strcmp(flag->name, "like") != 0 : !strcmp(flag->name, "jobs")))
            diag_warn(&cli->diag, "--%s has no effect on --task place%s", flag->name,
                      has_jobs ? " with a jobs table" : "");
}

static struct objective_ops *choose_objective(struct training_inputs *training, struct cli *cli,
                                              struct trainer *trainer)
{
    static const char *const aims[] = {[AIM_SLOWDOWN] = "slowdown", [AIM_JCT] = "jct", NULL};
    struct inputs *inputs = &training->inputs;
    bool orders = trainer->network.task == TASK_ORDER;
    training->options =
        cli_trace_options(cli, &inputs->throughputs, training->has_jobs ? &inputs->jobs : NULL);
    training->options.cluster = &inputs->cluster;
    if (!training->has_jobs && !training->options.preset)
        training->options.preset = "interference";
    if (orders || !training->has_jobs)
        cli_check(cli, (training->generator = generator_create(&training->options, &cli->diag)));
    if (orders) {
        trainer->network.chooses_sizes =
            cli_given(cli, "elastic") ||
            (training->has_jobs && (jobs_have_column(&inputs->jobs, "min_gpus") ||
                                    jobs_have_column(&inputs->jobs, "max_gpus")));
        struct trace_request request = {
            cli_given(cli, "jobs") ? (size_t)cli_integer(cli, "jobs", 2, MOST_EPISODE_JOBS)
                                   : EPISODE_JOBS,
            .jobs_per_hour = cli_positive(cli, "load") * generator_saturation(training->generator)};
        return order_objective(trainer, training->generator, &training->options, request,
                               (enum order_aim)cli_choice(cli, "aim", aims), &cli->arena);
    }
    warn_of_unused_flags(cli, training->has_jobs);
    cli_check(cli, training->has_jobs ||
                       generator_jobs(training->generator,
                                      (struct trace_request){SAMPLE_JOBS, 1, ~trainer->seed},
                                      &inputs->jobs, &cli->diag));
    cli_check(cli, trace_bind(&inputs->workload, &inputs->jobs, &training->options, &cli->diag));
    return placement_objective(trainer, &inputs->workload,
                               training->timeline.text ? &training->timeline : NULL, &cli->arena);
}

static void train(struct cli *cli, struct trainer *trainer, struct objective_ops *objective)
{
    struct progress progress;
    progress_start(&progress, command.name, "steps", 0, (size_t)trainer->steps);
    trainer->progress = trainer->ranks->rank ? NULL : progress_of_part;
    trainer->progress_context = &(struct progress_part){.whole = &progress};
    bool trained = trainer_start(trainer, objective, cli_given(cli, "resume")) &&
                   trainer_run(trainer, objective);
    progress_clear(&progress);
    cli_check(cli, trained);
    if (trainer->ranks->rank)
        return;
    struct writer *out = writer_open(NULL, &cli->diag);
    cli_check(cli, out);
    trainer_write_curve(trainer, out);
    cli_check(cli, writer_close(out));
}

int main(int argc, char **argv)
{
    static const char *const tasks[] = {[TASK_PLACE] = "place", [TASK_ORDER] = "order", NULL};
    struct cli cli;
    cli_start(&cli, &command, argc, argv);
    enum learning_task task = (enum learning_task)cli_choice(&cli, "task", tasks);
    if (task == TASK_ORDER ? cli_given(&cli, "history")
                           : cli_given(&cli, "load") || cli_given(&cli, "aim"))
        cli_usage_error(&cli,
                        "--history is for --task place, and --load and --aim for --task order");
    if (!strcmp(cli_required(&cli, "output"), "-"))
        cli_usage_error(&cli, "--output needs a file: the learning curve goes to standard output");
    struct ranks ranks = mpi_group_start(&cli);
    struct training_inputs training = {0};
    load_tables(&training, &cli, &ranks);
    struct trainer trainer = {
        .ranks = &ranks,
        .path = cli_text(&cli, "output"),
        .steps = cli_given(&cli, "steps") ? cli_integer(&cli, "steps", 0, 1000000000)
                                          : usual_steps[task],
        .staleness = (int)cli_integer(&cli, "staleness", 0, MOST_STALENESS),
        .seed = (uint64_t)cli_integer(&cli, "seed", 0, INT64_MAX),
        .settings = training.settings,
        .settings_by_path = training.settings_by_path,
        .diag = &cli.diag,
    };
    cli_check(&cli, network_create(&trainer.network, task, trainer.seed));
    struct objective_ops *objective = choose_objective(&training, &cli, &trainer);
    cli_check(&cli, objective);
    train(&cli, &trainer, objective);
    if (objective->destroy)
        objective->destroy(objective);
    trainer_free(&trainer);
    generator_free(training.generator);
    inputs_free(&training.inputs);
    return mpi_group_end(&cli, &ranks);
}
