#include "setup.h"

#include "../cli/inputs.h"
#include "../cli/traces.h"
#include "lists.h"

#include "sweep/search.h"

#include <string.h>
#include <unistd.h>

const struct flag axis_flags[] = {
    {"cluster", "C", "a cluster table or shorthand; repeat it for more", .repeatable = true},
    {"policy", "P,...", "policies, as for simulate", .fallback = "fifo"},
    {"placer", "P,...", "placers, as for simulate", .fallback = "pack"},
    {"rate", "R,...", .help = "jobs per hour; FIRST..LAST[:STEP] stands for several"},
    {"load", "RHO,...", .help = "instead: shares of each cluster's capacity"},
    {"scale", "X,...", .help = "instead: multiples of the jobs table's demand, at its own times"},
    {"seed", "S,...", "seeds of the traces and the runs, such as 1..10", .fallback = "0"},
    {0},
};

const struct flag measure_flags[] = {
    {"window", "FIRST:LAST", .help = "count only these jobs of each run, from 0, both included"},
    {"from", "TIME", .help = "count only the jobs submitted, and the GPU time held, from then on"},
    {"until", "TIME", .help = "and only those before then; a date, or a time from 0"},
    {"all", .help = "add wait percentiles, gpu_hours, idle_gpus and owned_cost"},
    {"find", "TARGET,...", .help = "search for what meets a target, such as 'p95_jct<2h'"},
    {"vary", "gpus|rate", "for --find: the fewest GPUs or the highest rate", .fallback = "gpus"},
    {0},
};

static void choose_policies_and_placers(struct sweep *sweep, struct cli *cli)
{
    const char **policy_names = list_texts(cli, "policy", &sweep->policy_count);
    const char **placer_names = list_texts(cli, "placer", &sweep->placer_count);
    sweep->policies = arena_array(&cli->arena, struct policy_choice, sweep->policy_count);
    sweep->placers = arena_array(&cli->arena, struct placer_choice, sweep->placer_count);
    cli_check(cli, !cli->arena.failed);
    for (size_t i = 0; i < sweep->policy_count; i++)
        cli_check(cli,
                  policy_choose(&sweep->policies[i], policy_names[i], &cli->arena, &cli->diag));
    for (size_t i = 0; i < sweep->placer_count; i++)
        cli_check(cli, placer_choose(&sweep->placers[i], placer_names[i], &cli->arena, &cli->diag));
}

static void choose_levels_and_seeds(struct sweep *sweep, struct cli *cli)
{
    sweep->levels_are_loads = cli_given(cli, "load");
    if (sweep->levels_are_loads && cli_given(cli, "rate"))
        cli_usage_error(cli, "give --rate or --load, not both");
    sweep->levels_are_scales = cli_given(cli, "scale");
    if (sweep->levels_are_scales) {
        cli_refuse_beside_scale(cli);
        if (sweep->varied == VARY_RATE)
            cli_usage_error(cli, "--vary rate does not go with --scale");
        sweep->levels = list_levels(cli, "scale", &sweep->level_count);
    } else if (sweep->levels_are_loads || cli_given(cli, "rate")) {
        if (sweep->varied == VARY_RATE)
            cli_usage_error(cli, "--vary rate finds the rate: leave out --rate and --load");
        sweep->levels =
            list_levels(cli, sweep->levels_are_loads ? "load" : "rate", &sweep->level_count);
    } else {
        sweep->level_count = 1;
        sweep->levels = arena_array(&cli->arena, double, 1);
        cli_check(cli, sweep->levels);
    }
    sweep->seeds = list_seeds(cli, "seed", &sweep->seed_count);
}

static void choose_measures(struct sweep *sweep, struct cli *cli)
{
    static const char *const variables[] = {"gpus", "rate", NULL};
    sweep->window = WHOLE_WINDOW;
    sweep->extras = cli_given(cli, "all") || list_names_extra_metric(cli_text(cli, "columns")) ||
                    list_names_extra_metric(cli_text(cli, "find"));
    cli_check(cli, period_parse(&sweep->window.period, cli_text(cli, "from"),
                                cli_text(cli, "until"), &cli->diag));
    if (cli_given(cli, "window"))
        cli_check(cli, window_parse(&sweep->window, cli_text(cli, "window"), &cli->diag));
    if (cli_given(cli, "find")) {
        sweep->varied = cli_choice(cli, "vary", variables) ? VARY_RATE : VARY_GPUS;
        cli_check(cli, conditions_parse(sweep, cli_text(cli, "find"), &cli->arena, &cli->diag));
    } else if (cli_given(cli, "vary")) {
        cli_usage_error(cli, "--vary needs --find");
    }
}

/* A plain count is a shorthand, even beside a file of that name. */
static bool names_file(const char *cluster)
{
    return !strcmp(cluster, "-") ||
           (cluster[strspn(cluster, "0123456789")] && !access(cluster, F_OK));
}

/* The site's own cluster, as --set leaves it. */
static void load_site_cluster(struct sweep *sweep, struct cli *cli)
{
    struct sweep_cluster *own = sweep->clusters = arena_array(&cli->arena, struct sweep_cluster, 1);
    struct site site;
    struct table_source source;
    cli_check(cli, own && inputs_load_site(&site, &cli->flags));
    site.tables[SITE_CLUSTER].changed = true; /* so that the source has its text */
    cli_check(cli, site_source(&site, SITE_CLUSTER, &source, &cli->diag));
    own->source = (struct table_source){arena_text(&cli->arena, source.path, strlen(source.path)),
                                        arena_text(&cli->arena, source.text, source.text_bytes),
                                        source.text_bytes};
    site_free(&site);
    cli_check(cli, !cli->arena.failed && cluster_read(&own->cluster, own->source, &cli->diag));
    sweep->cluster_count = 1;
}

static void load_clusters(struct sweep *sweep, struct cli *cli, const struct ranks *ranks)
{
    static const char *const one_pool[] = {"64"};
    const char *const *typed = cli_texts(cli, "cluster", &sweep->cluster_count);
    if (!sweep->cluster_count && sweep->varied == VARY_GPUS && !sweep->levels_are_loads) {
        typed = one_pool;
        sweep->cluster_count = 1;
    } else {
        cli_required(cli, "cluster");
    }
    refuse_repeats(cli, "cluster", typed, sweep->cluster_count);
    sweep->clusters = arena_array(&cli->arena, struct sweep_cluster, sweep->cluster_count);
    cli_check(cli, sweep->clusters);
    for (size_t i = 0; i < sweep->cluster_count; i++) {
        struct sweep_cluster *own = &sweep->clusters[i];
        own->source = mpi_group_fetch(cli, ranks, typed[i], names_file(typed[i]));
        cli_check(cli, own->source.text ? cluster_read(&own->cluster, own->source, &cli->diag)
                                        : cluster_load(&own->cluster, typed[i], &cli->diag));
    }
}

/* Whether any flag asks for generated jobs, and not for those of a table as they are. */
static bool generates(const struct sweep *sweep, const struct cli *cli)
{
    bool asked = sweep->levels[0] > 0 || sweep->varied == VARY_RATE;
    for (const struct flag *flag = trace_flags; flag->name; flag++)
        asked |= cli_given(cli, flag->name);
    return asked && !sweep->levels_are_scales;
}

static void load_tables(struct setup *setup, struct cli *cli, const struct ranks *ranks)
{
    const char *path = cli_text(cli, "throughputs");
    setup->throughputs_source = mpi_group_fetch(cli, ranks, path, path);
    cli_check(cli,
              path ? throughputs_read(&setup->throughputs, setup->throughputs_source, &cli->diag)
                   : throughputs_load(&setup->throughputs, NULL, &cli->diag));
    if (cli->operand_count && cli_given(cli, "like"))
        cli_usage_error(cli, "give a jobs table or --like, not both");
    if (!cli->operand_count && !cli_given(cli, "like") && !generates(&setup->sweep, cli) &&
        isatty(STDIN_FILENO))
        cli_usage_error(cli, "no jobs: give --jobs N, or a jobs table");
    path = cli->operand_count                                        ? cli->operands[0]
           : generates(&setup->sweep, cli) || cli_given(cli, "like") ? cli_text(cli, "like")
                                                                     : "-";
    setup->jobs_source = mpi_group_fetch(cli, ranks, path, path);
    cli_check(cli, !path || jobs_read(&setup->jobs, setup->jobs_source, 0, &cli->diag));
}

static void create_generators(struct setup *setup, struct cli *cli)
{
    struct sweep *sweep = &setup->sweep;
    const struct jobs *log = setup->jobs_source.text ? &setup->jobs : NULL;
    struct trace_options options = cli_trace_options(cli, &setup->throughputs, log);
    sweep->job_count = cli_job_count(cli, log);
    for (size_t i = 0; i < sweep->cluster_count; i++) {
        /* At a given rate every cluster gets the very same jobs, fitting or not. */
        if (sweep->levels_are_loads || sweep->varied == VARY_RATE)
            options.cluster = &sweep->clusters[i].cluster;
        sweep->clusters[i].generator = generator_create(&options, &cli->diag);
        cli_check(cli, sweep->clusters[i].generator);
    }
}

void setup_load(struct setup *setup, struct cli *cli, const struct ranks *ranks)
{
    *setup = (struct setup){0};
    struct sweep *sweep = &setup->sweep;
    /* Each run sets its own of these, and --jobs is a count here. */
    sweep->config =
        cli_config(cli, (const char *[]){"policy", "placer", "seed", "cluster", "jobs", NULL});
    struct sim_options world = cli_sim_options(cli);
    sweep->with_failures = world.mtbf || cli_given(cli, "outages");
    sweep->with_conflicts = world.schedulers > 1;
    sweep->throughputs = &setup->throughputs;
    choose_measures(sweep, cli);
    choose_policies_and_placers(sweep, cli);
    choose_levels_and_seeds(sweep, cli);
    if (cli_given(cli, "site") && !cli_given(cli, "cluster"))
        load_site_cluster(sweep, cli);
    else
        load_clusters(sweep, cli, ranks);
    if ((double)(sweep->level_count * sweep->seed_count) * (double)sweep->cluster_count *
            (double)(sweep->policy_count * sweep->placer_count) >
        MAX_POINTS)
        cli_usage_error(cli, "the limit is %d runs in a sweep", MAX_POINTS);
    load_tables(setup, cli, ranks);
    if (generates(sweep, cli)) {
        create_generators(setup, cli);
    } else {
        sweep->jobs = &setup->jobs;
        sweep->job_count = setup->jobs.count;
    }
    if (sweep->window.first >= sweep->job_count)
        cli_usage_error(cli, "--window is empty: a run has %zu jobs", sweep->job_count);
}

void setup_free(struct setup *setup)
{
    for (size_t i = 0; i < setup->sweep.cluster_count; i++) {
        generator_free(setup->sweep.clusters[i].generator);
        cluster_free(&setup->sweep.clusters[i].cluster);
    }
    gs_config_free(setup->sweep.config);
    jobs_free(&setup->jobs);
    throughputs_free(&setup->throughputs);
}
