/* trace-gen: nothing in, a jobs table out. */
#include "cli/inputs.h"
#include "cli/traces.h"

#include "trace/scale.h"

static const struct flag flags[] = {
    {"rate", "JOBS_PER_HOUR", .help = "the mean arrival rate (default: all at once, or the log's)"},
    {"load", "RHO", .help = "instead: the rate that offers this share of --cluster's capacity"},
    {"scale", "X", .help = "instead: X times the demand of --like, at the log's own times"},
    CLUSTER_FLAG,
    SEED_FLAG,
    {.group = trace_flags},
    {.group = workload_flags},
    {0},
};

static const struct command command = {
    .name = "trace-gen",
    .usage = "[OPTION]...",
    .summary = "Write a table of random jobs, from a preset or like those of a log.",
    .example = "trace-gen --jobs 1000 --load 0.8 --cluster v100:16,t4:16 --preset gavel-multi",
    .flags = flags,
    .more_help = print_presets,
    .words = trace_words,
};

static struct trace_request read_request(struct cli *cli)
{
    if (cli_given(cli, "rate") && cli_given(cli, "load"))
        cli_usage_error(cli, "give --rate or --load, not both");
    if (cli_given(cli, "load") && !cli_given(cli, "cluster"))
        cli_usage_error(cli, "--load needs --cluster");
    return (struct trace_request){
        .jobs_per_hour = cli_given(cli, "rate") ? cli_positive(cli, "rate") : 0,
        .seed = (uint64_t)cli_integer(cli, "seed", 0, INT64_MAX),
    };
}

static void write_scaled_log(struct cli *cli)
{
    cli_refuse_beside_scale(cli);
    struct table_source like = {.path = cli_text(cli, "like")};
    if (!like.path)
        cli_usage_error(cli, "--scale needs --like");
    double scale = cli_positive(cli, "scale");
    uint64_t seed = (uint64_t)cli_integer(cli, "seed", 0, INT64_MAX);
    struct jobs log;
    cli_check(cli, jobs_read(&log, like, 0, &cli->diag));
    struct writer *writer = writer_open(NULL, &cli->diag);
    cli_check(cli,
              writer && scale_write(&log, scale, seed, writer, &cli->diag) && writer_close(writer));
    jobs_free(&log);
}

int main(int argc, char **argv)
{
    struct cli cli;
    cli_start(&cli, &command, argc, argv);
    if (cli_given(&cli, "scale")) {
        write_scaled_log(&cli);
        return cli_end(&cli);
    }
    struct diag *diag = &cli.diag;
    struct trace_request request = read_request(&cli);
    double load = cli_given(&cli, "load") ? cli_positive(&cli, "load") : 0;

    struct inputs inputs = {0};
    struct table_source like = {.path = cli_text(&cli, "like")};
    cli_check(&cli, throughputs_load(&inputs.throughputs, cli_text(&cli, "throughputs"), diag));
    cli_check(&cli, !like.path || jobs_read(&inputs.jobs, like, 0, diag));
    struct trace_options options =
        cli_trace_options(&cli, &inputs.throughputs, like.path ? &inputs.jobs : NULL);
    request.jobs = cli_job_count(&cli, options.like);
    if (cli_given(&cli, "cluster")) {
        cli_check(&cli, cluster_load(&inputs.cluster, cli_text(&cli, "cluster"), diag));
        options.cluster = &inputs.cluster;
    }

    struct generator *generator = generator_create(&options, diag);
    cli_check(&cli, generator);
    if (load > 0)
        request.jobs_per_hour = load * generator_saturation(generator);
    struct writer *writer = writer_open(NULL, diag);
    cli_check(&cli,
              writer && generator_write(generator, request, writer, diag) && writer_close(writer));
    generator_free(generator);
    inputs_free(&inputs);
    return cli_end(&cli);
}
