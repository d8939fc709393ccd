#include "traces.h"

#include "inputs.h"

#include "trace/arrivals.h"
#include "trace/presets.h"

#include <stdio.h>
#include <string.h>

enum { DEFAULT_JOBS = 1000, DEFAULT_USERS = 8, MAX_USERS = 1000000 };

const struct flag trace_flags[] = {
    {"jobs", "N", .help = "how many jobs (default: 1000, or as many as the log has)"},
    {"preset", "NAME", .help = "the sizes and run times of the jobs (default: gavel-single)"},
    {"like", "JOBS", .help = "instead of a preset: resample this jobs table"},
    {"arrivals", "A",
     .help = "poisson (default), bursty[:size=N], daily[:swing=X], at-once or log"},
    {"gpus", "N[:SHARE],...", .help = "other sizes than the preset's, such as 1:80,8:20"},
    {"durations", "D", .help = "exp:MEAN, fixed:T, uniform:LOW:HIGH or log-uniform:LOW:HIGH"},
    {"users", "N", .help = "give each job one of N users; 0 for none (default: 8, or the log's)"},
    {"teams", "N", .help = "deal the users out to N entities"},
    {"weights", "W[:SHARE],...", .help = "give each job one of these weights"},
    {"deadlines", "LOW:HIGH", .help = "allow each job this many times its duration"},
    {"estimates", "LOW:HIGH", .help = "estimate each job at this many times its duration"},
    {"elastic", "LOW:HIGH", .help = "let each job run on this many times its GPUs"},
    {"graphs", "N", .help = "submit jobs N at a time, each after one or two of those before it"},
    {"after-delay", "T", .help = "for --graphs: what a job's input takes from another node"},
    {0},
};

static uint32_t count_or(struct cli *cli, const char *name, uint32_t fallback)
{
    return cli_given(cli, name) ? (uint32_t)cli_integer(cli, name, 0, MAX_USERS) : fallback;
}

struct trace_options cli_trace_options(struct cli *cli, const struct throughputs *throughputs,
                                       const struct jobs *log)
{
    uint32_t teams = count_or(cli, "teams", 0);
    uint32_t users = teams > DEFAULT_USERS ? teams : DEFAULT_USERS;
    return (struct trace_options){
        .preset = cli_text(cli, "preset"),
        .gpus = cli_text(cli, "gpus"),
        .durations = cli_text(cli, "durations"),
        .like = log,
        .arrivals = cli_text(cli, "arrivals"),
        .weights = cli_text(cli, "weights"),
        .deadlines = cli_text(cli, "deadlines"),
        .estimates = cli_text(cli, "estimates"),
        .elastic = cli_text(cli, "elastic"),
        .graph_size = count_or(cli, "graphs", 0),
        .after_delay = cli_given(cli, "after-delay") ? cli_duration(cli, "after-delay") : TIME_NONE,
        .users = count_or(cli, "users", log ? 0 : users),
        .teams = teams,
        .throughputs = throughputs,
        .built_in_table = !cli_given(cli, "throughputs"),
        .workload = cli_workload_options(cli),
    };
}

size_t cli_job_count(struct cli *cli, const struct jobs *log)
{
    if (cli_given(cli, "jobs"))
        return (size_t)cli_integer(cli, "jobs", 1, MAX_JOBS);
    return log ? log->count : DEFAULT_JOBS;
}

void cli_refuse_beside_scale(struct cli *cli)
{
    const char *name = cli_given(cli, "rate") ? "rate" : cli_given(cli, "load") ? "load" : NULL;
    for (const struct flag *flag = trace_flags; flag->name; flag++)
        name = cli_given(cli, flag->name) && strcmp(flag->name, "like") != 0 ? flag->name : name;
    if (name)
        cli_usage_error(cli, "--%s does not go with --scale, which keeps the log's jobs and times",
                        name);
}

const char *trace_words(const char *flag, size_t position)
{
    if (!strcmp(flag, "arrivals"))
        return arrival_pattern_name(position);
    return strcmp(flag, "preset") ? NULL : presets[position].name;
}

void print_presets(void)
{
    puts("\nPresets:");
    for (const struct preset *preset = presets; preset->name; preset++)
        printf("  %-16s%s\n", preset->name, preset->summary);
}
