#include "inputs.h"

const struct flag workload_flags[] = {
    {"throughputs", "F", .help = "steps per second by model and GPU (default: built in, modelled)"},
    {"speed", "TYPE=X,...", .help = "relative speeds of GPU types, for jobs with a duration"},
    {"assume-model", "NAME", .help = "the model of jobs that have none"},
    {"models", "F", .help = "sizes and checkpoint times by model"},
    {"efficiency", "F", .help = "the work that a step does, by model, batch size and progress"},
    {"ignore-gpu-types", .help = "let jobs run on types that they did not ask for"},
    {"ignore-partitions", .help = "let jobs run on any node, from one queue"},
    {0},
};

const struct flag engine_flags[] = {
    {"round", "T", "the length of a round", .fallback = "360"},
    {"overhead", "T", "the time lost at each restart or move", .fallback = "0"},
    {"solver", "auto|glpk", "by prices, or GLPK on the whole program", .fallback = "auto"},
    {0},
};

const struct flag world_flags[] = {
    {"believed", "F", .help = "the throughputs that policies see, while jobs run at the true ones"},
    {"mtbf", "T", .help = "let each node fail at random, this long apart on average"},
    {"repair", "T", "how long a failed node stays down", .fallback = "1h"},
    {"outages", "F", .help = "a table of when which node is down"},
    {"checkpoint", "T", .help = "how often jobs save their work (default: only when preempted)"},
    {"power-cap", "WATTS", .help = "the most that all GPUs together may draw"},
    {"contention", "auto|yes|no", "jobs on a node slow each other; auto: if jobs have num_ps",
     .fallback = "auto"},
    {"decision-delay", "T", "what a scheduler takes to place one job", .fallback = "0"},
    {"schedulers", "N", "how many schedulers share the jobs", .fallback = "1"},
    {"architecture", "A",
     .help = "central, offers, shared (default for several), sampling or hybrid"},
    {"long-job", "T", "for hybrid: the shortest job that is scheduled centrally", .fallback = "1h"},
    {0},
};

static void choose_architecture(struct cli *cli, struct sim_options *options)
{
    static const char *const names[] = {"central", "offers", "shared", "sampling", "hybrid", NULL};
    options->schedulers = (int)cli_integer(cli, "schedulers", 1, MAX_SCHEDULERS);
    options->architecture = options->schedulers > 1 ? SHARED : CENTRAL;
    if (cli_given(cli, "architecture"))
        options->architecture = (enum architecture)cli_choice(cli, "architecture", names);
    if (options->architecture == CENTRAL && options->schedulers > 1)
        cli_usage_error(cli, "--architecture central has one scheduler");
    if (options->architecture == HYBRID && options->schedulers < 2)
        cli_usage_error(cli, "--architecture hybrid needs --schedulers 2 or more");
    if (options->architecture == SAMPLING && cli_given(cli, "placer"))
        cli_usage_error(cli, "--architecture sampling places by sampling; leave out --placer");
    if (options->architecture != HYBRID && cli_given(cli, "long-job"))
        cli_usage_error(cli, "--long-job needs --architecture hybrid");
}

struct sim_options cli_sim_options(struct cli *cli)
{
    static const char *const answers[] = {"auto", "yes", "no", NULL};
    struct sim_options options = {
        .mtbf = cli_given(cli, "mtbf") ? cli_duration(cli, "mtbf") : 0,
        .repair = cli_duration(cli, "repair"),
        .checkpoint = cli_given(cli, "checkpoint") ? cli_duration(cli, "checkpoint") : TIME_NEVER,
        .decision_delay = cli_duration(cli, "decision-delay"),
        .long_job = cli_duration(cli, "long-job"),
        .contention = (enum contention)cli_choice(cli, "contention", answers),
    };
    if (cli_given(cli, "mtbf") && options.mtbf < SECOND)
        cli_usage_error(cli, "--mtbf: expected at least a second");
    if (cli_given(cli, "repair") && !options.mtbf)
        cli_usage_error(cli, "--repair needs --mtbf");
    if (options.decision_delay > DAY)
        cli_usage_error(cli, "--decision-delay: expected at most a day");
    choose_architecture(cli, &options);
    return options;
}

struct workload_options cli_workload_options(struct cli *cli)
{
    bool world = cli_has_flag(cli, "believed");
    bool capped = cli_has_flag(cli, "power-cap") && cli_given(cli, "power-cap");
    return (struct workload_options){
        .estimated_path = world ? cli_text(cli, "believed") : NULL,
        .outages_path = world ? cli_text(cli, "outages") : NULL,
        .power_cap = capped ? cli_positive(cli, "power-cap") : 0,
        .efficiency_path = cli_text(cli, "efficiency"),
        .speeds = cli_text(cli, "speed"),
        .assume_model = cli_text(cli, "assume-model"),
        .models_path = cli_text(cli, "models"),
        .ignore_gpu_types = cli_given(cli, "ignore-gpu-types"),
        .ignore_partitions = cli_given(cli, "ignore-partitions"),
    };
}

struct sched_config cli_engine_config(struct cli *cli)
{
    static const char *const solvers[] = {[SOLVER_AUTO] = "auto", [SOLVER_GLPK] = "glpk", NULL};
    struct sched_config config = {
        .round = cli_duration(cli, "round"),
        .overhead = cli_duration(cli, "overhead"),
        .solver = (enum solver_choice)cli_choice(cli, "solver", solvers),
    };
    if (config.round <= 0)
        cli_usage_error(cli, "--round: expected a time above 0");
    return config;
}

void inputs_load(struct inputs *inputs, struct cli *cli, unsigned jobs_flags)
{
    struct diag *diag = &cli->diag;
    struct workload_options options = cli_workload_options(cli);
    cli_check(cli, cluster_load(&inputs->cluster, cli_required(cli, "cluster"), diag));
    cli_check(cli, throughputs_load(&inputs->throughputs, cli_text(cli, "throughputs"), diag));
    struct table_source source = {.path = cli_input(cli, 0)};
    cli_check(cli, jobs_read(&inputs->jobs, source, jobs_flags, diag));
    cli_check(cli, workload_bind(&inputs->workload, &inputs->jobs, &inputs->cluster,
                                 &inputs->throughputs, &options, diag));
}

void inputs_free(struct inputs *inputs)
{
    workload_free(&inputs->workload);
    jobs_free(&inputs->jobs);
    throughputs_free(&inputs->throughputs);
    cluster_free(&inputs->cluster);
}
