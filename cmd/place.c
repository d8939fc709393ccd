/* place: an allocation or a jobs table in, a placement table out. */
#include "cli/catalogue.h"
#include "cli/inputs.h"

#include "policy/share/fixed_allocation.h"

#include <stdio.h>
#include <string.h>

static const struct flag flags[] = {
    CLUSTER_FLAG,
    PLACER_FLAG,
    {"rounds", "N", "how many rounds to write", .fallback = "1"},
    {"fill", .help = "give idle GPUs to waiting jobs, beyond their fractions"},
    {.group = workload_flags},
    SEED_FLAG,
    {0},
};

static const struct command command = {
    .name = "place",
    .usage = "--cluster C [OPTION]... [ALLOCATION|JOBS]",
    .summary = "Write which job holds which GPU in each round.",
    .example = "trace-gen --jobs 100 --rate 5 | allocate --cluster v100:4x4,k80:4x4 |\n"
               "    place --cluster v100:4x4,k80:4x4 --rounds 10",
    .flags = flags,
    .max_operands = 1,
    .more_help = help_placers,
};

#define ROUND (360 * SECOND) /* any length gives the same placements */

/* The input is held in memory, because its header decides which reader gets it. True for an
 * allocation. */
static bool read_input(struct cli *cli, struct inputs *inputs, struct allocation_table *allocation)
{
    static const char *const required[] = {"job_id", "num_gpus", NULL};
    static const struct table_schema schema = {"jobs or allocation", .required = required};
    struct stream stream;
    cli_check(cli,
              stream_open(&stream, (struct table_source){.path = cli_input(cli, 0)}, &cli->diag));
    size_t bytes = 0;
    for (size_t wanted = 1 << 16; !stream.failed && !stream.ended; wanted *= 2) {
        bytes = stream_fill(&stream, wanted);
        if (bytes >> 32)
            cli_check(cli, fail(&cli->diag, "%s: more than 4 GiB", stream.name));
    }
    cli_check(cli, !stream.failed);
    struct table_source source = {stream.name, stream.next, bytes};
    struct table *table = table_open(source, &schema, &cli->diag);
    cli_check(cli, table);
    bool is_allocation = table_column(table, "fraction") != NO_COLUMN &&
                         table_column(table, "gpu_type") != NO_COLUMN;
    cli_check(cli, is_allocation ? allocation_read(allocation, &inputs->jobs, table,
                                                   &inputs->cluster, &cli->diag)
                                 : jobs_read(&inputs->jobs, source, JOBS_WITHOUT_WORK, &cli->diag));
    table_close(table);
    stream_close(&stream);
    return is_allocation;
}

/* Nothing runs here, so what binding has to say of speeds is left unsaid. */
static void bind_quietly(struct cli *cli, struct inputs *inputs)
{
    struct workload_options options = cli_workload_options(cli);
    struct diag quiet = {0};
    if (!workload_bind(&inputs->workload, &inputs->jobs, &inputs->cluster, &inputs->throughputs,
                       &options, &quiet)) {
        diag_record(&cli->diag, quiet.failure, "%s", quiet.error);
        cli_die(cli);
    }
    for (uint32_t j = 0; j < inputs->jobs.count; j++)
        inputs->workload.by_submit[j] = j;
}

/* Returns each job's record, or NULL for one that can never run. With `one_by_one`, each is placed
 * before the next is seen. */
static struct job **submit_all(struct cli *cli, struct sched *sched, const struct jobs *jobs,
                               bool one_by_one)
{
    struct job **present = arena_array(&cli->arena, struct job *, jobs->count);
    cli_check(cli, present);
    sched_advance(sched, 0);
    for (uint32_t j = 0; j < jobs->count; j++) {
        if (!sched_accepts(sched, &jobs->specs[j]))
            continue;
        present[j] = sched_submit(sched, j);
        cli_check(cli, present[j] && (!one_by_one || sched_decide(sched)));
    }
    return present;
}

static void write_job(struct writer *out, const struct sched *sched, const struct cluster *cluster,
                      const struct job *job, int64_t round)
{
    const struct placement *placement = sched_placement(job);
    for (int32_t i = 0; i < (placement->count ? placement->count : placement->node_count); i++) {
        const struct gpu_group *gpu_group =
            placement->count ? sched_group_of(sched, placement->gpus[i]) : NULL;
        write_integer(out, round);
        write_text(out, job_id(job->spec));
        write_text(out,
                   cluster->nodes[gpu_group ? gpu_group->node : placement_node(placement, i)].name);
        if (gpu_group)
            write_integer(out, gpu_group->first_index + placement->gpus[i] - gpu_group->first_gpu);
        else
            write_text(out, "");
        write_text(out, gpu_group ? cluster->types[gpu_group->type].name : "");
        write_number(out, gpu_group ? sched_gpu_share(job) : 0);
        write_end_row(out);
    }
}

static void write_rounds(struct cli *cli, struct sched *sched, const struct inputs *inputs,
                         struct job *const *present, int64_t rounds)
{
    static const char header[] = "round,job_id,node,gpu,gpu_type,gpu_share";
    struct writer *out = cli_start_table(cli, NULL, header);
    for (int64_t round = 0; round < rounds && !writer_failed(out); round++) {
        sched_advance(sched, round * ROUND);
        cli_check(cli, sched_decide(sched));
        for (size_t j = 0; j < inputs->jobs.count; j++)
            if (present[j] && present[j]->running)
                write_job(out, sched, &inputs->cluster, present[j], round);
    }
    cli_check(cli, writer_close(out));
}

static void report_placed(const struct inputs *inputs, struct job *const *present)
{
    size_t placed = 0, count = inputs->jobs.count;
    double gpus = 0;
    for (size_t j = 0; j < count; j++) {
        placed += present[j] && present[j]->running;
        gpus += present[j] && present[j]->running ? present[j]->profile->gpus : 0;
    }
    fprintf(stderr, "place: %zu of %zu jobs placed, %zu left out; %.2f%% of the GPUs allocated\n",
            placed, count, count - placed,
            inputs->cluster.gpus ? 100 * gpus / inputs->cluster.gpus : 0);
}

int main(int argc, char **argv)
{
    struct cli cli;
    cli_start(&cli, &command, argc, argv);
    struct placer_choice placer;
    cli_check(&cli, placer_choose(&placer, cli_text(&cli, "placer"), &cli.arena, &cli.diag));
    int64_t rounds = cli_integer(&cli, "rounds", 1, MAX_SPAN / ROUND);
    struct inputs inputs = {0};
    struct policy_choice policy;
    struct sched_config config = {&inputs.workload, &policy, &placer, ROUND,
                                  .seed = (uint64_t)cli_integer(&cli, "seed", 0, INT64_MAX)};

    cli_check(&cli, cluster_load(&inputs.cluster, cli_required(&cli, "cluster"), &cli.diag));
    cli_check(&cli,
              throughputs_load(&inputs.throughputs, cli_text(&cli, "throughputs"), &cli.diag));
    struct allocation_table allocation = {0};
    bool realise = read_input(&cli, &inputs, &allocation);
    bind_quietly(&cli, &inputs);
    workload_warn_rejected(&inputs.workload, &cli.diag);
    if (!realise && cli_given(&cli, "fill"))
        diag_warn(&cli.diag, "--fill changes nothing, since the input is not an allocation");
    cli_check(&cli, realise
                        ? allocation_check(&allocation, &inputs.workload, &cli.diag) &&
                              fixed_allocation_choose(&policy, &allocation, &cli.arena, &cli.diag)
                        : policy_choose(&policy, "fifo:skip=yes", &cli.arena, &cli.diag));

    struct sched *sched = sched_create(&config, &(struct sched_driver){0}, &cli.diag);
    cli_check(&cli, sched);
    if (realise)
        fixed_allocation_set(sched_policy_state(sched), &allocation, cli_given(&cli, "fill"));
    struct job **present = submit_all(&cli, sched, &inputs.jobs, !realise);
    write_rounds(&cli, sched, &inputs, present, rounds);
    if (!realise)
        report_placed(&inputs, present);

    sched_free(sched);
    allocation_free(&allocation);
    inputs_free(&inputs);
    return cli_end(&cli);
}
