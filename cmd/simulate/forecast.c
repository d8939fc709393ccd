#include "forecast.h"

#include "../cli/inputs.h"
#include "../cli/progress.h"

#include "api/sim.h"
#include "base/arena_text.h"
#include "base/order.h"
#include "policy/own_quotas.h"
#include "trace/futures.h"

#include <string.h>

enum { MAX_FUTURES = 100000 };

struct forecast {
    struct cli *cli;
    gs_config *config;
    struct futures futures;
    uint64_t seed;
    size_t count;         /* of futures */
    double *waits;        /* by waiting job, then by future; infinite if it never starts */
    const char **reasons; /* by waiting job */
};

/* Why a job waits, once the decision at the dump's time is made. */
static const char *reason_of(const struct sim *engine, uint32_t index)
{
    static const char *const names[] = {
        [WAIT_NONE] = "priority",       [WAIT_LIMIT] = "limit",
        [WAIT_POWER] = "power",         [WAIT_RESERVATION] = "reservation",
        [WAIT_NODE_DOWN] = "node_down", [WAIT_RESOURCES] = "resources"};
    const struct outcome *outcome = &sim_outcomes(engine)[index];
    const struct job *job = sim_job(engine, index);
    if (!job)
        return outcome->stage == JOB_HELD           ? "dependency"
               : outcome->status == STATUS_REJECTED ? "rejected"
                                                    : "";
    if (!job->running && sched_own_refusal(sim_sched(engine), job))
        return names[WAIT_LIMIT];
    enum wait_reason reason = WAIT_RESOURCES;
    type_set rest = job->profile->demand.types;
    do {
        enum wait_reason own =
            job->running ? WAIT_NONE
                         : sched_test(sim_sched(engine), job, rest ? lowest_bit(rest) : NO_TYPE);
        reason = own < reason ? own : reason;
    } while ((rest &= rest - 1));
    return job->running ? "" : names[reason];
}

static void warn_of_stopped_jobs(const struct forecast *forecast, const struct sim *engine)
{
    const struct futures *futures = &forecast->futures;
    const struct jobs *jobs = sim_config_of(engine)->sched.workload->jobs;
    size_t stopped = 0, first = 0;
    for (size_t j = futures->waiting_count; j < futures->live_ids.count; j++) {
        const struct job *job = sim_job(engine, (uint32_t)j);
        usec start = job ? job->first_start : sim_outcomes(engine)[j].start_time;
        if ((start == TIME_NONE || start > futures->now) && !stopped++)
            first = j;
    }
    if (stopped)
        diag_warn(&forecast->cli->diag,
                  "%zu running jobs, such as \"%s\", do not fit the site's nodes or limits; the "
                  "forecast leaves their GPUs to others",
                  stopped, escaped(job_id(&jobs->specs[first])).text);
}

/* Steps until every waiting job has started or ended, and returns the longest wait. */
static usec follow(struct forecast *forecast, gs_sim *sim, size_t number)
{
    const struct futures *futures = &forecast->futures;
    const struct sim *engine = sim->state->engine;
    struct cli *cli = forecast->cli;
    usec longest = 0;
    cli_check_status(cli, sim, gs_sim_advance(sim, to_seconds(futures->now) + 0.5));
    if (!*forecast->reasons)
        warn_of_stopped_jobs(forecast, engine);
    for (uint32_t j = 0; !number && j < futures->waiting_count; j++)
        forecast->reasons[j] = reason_of(engine, j);
    for (uint32_t j = 0; j < futures->waiting_count; j++) {
        usec start = TIME_NONE;
        for (usec step = HOUR; start == TIME_NONE && step < MAX_SPAN; step *= 2) {
            const struct job *job = sim_job(engine, j);
            if (sim_outcomes(engine)[j].stage == JOB_ENDED) {
                start = sim_outcomes(engine)[j].start_time;
                break;
            }
            if (!job || (start = job->first_start) == TIME_NONE)
                cli_check_status(cli, sim, gs_sim_advance(sim, to_seconds(sim_now(engine) + step)));
            if (step > 400 * DAY)
                break;
        }
        usec wait = start == TIME_NONE ? 0 : usec_max(0, start - futures->now);
        forecast->waits[j * forecast->count + number] =
            start == TIME_NONE ? INFINITY : to_seconds(wait);
        longest = usec_max(longest, wait);
    }
    return longest;
}

static usec run_future(struct forecast *forecast, size_t number, usec horizon)
{
    struct cli *cli = forecast->cli;
    struct table_source source = {.path = "a future of the jobs"};
    char *text;
    struct writer *writer = writer_open_memory(&text, &source.text_bytes, &cli->diag);
    cli_check(cli, writer);
    cli_check(cli, (futures_write(&forecast->futures, forecast->seed, number, horizon, writer) ||
                    fail_memory(&cli->diag)) &&
                       writer_close(writer));
    source.text = text;
    gs_sim *sim;
    cli_check_status(
        cli, forecast->config,
        config_load_parts(forecast->config, (struct input_parts){.jobs_table = source}));
    cli_check_status(cli, forecast->config, gs_sim_new(forecast->config, &sim));
    usec longest = follow(forecast, sim, number);
    gs_sim_free(sim);
    mem_free(text);
    return longest;
}

static void write_forecast(struct forecast *forecast)
{
    static const char header[] = "job_id,wait_p10,wait_p50,wait_p90,reason";
    static const size_t percents[] = {10, 50, 90};
    const struct futures *futures = &forecast->futures;
    struct writer *out = cli_start_table(forecast->cli, NULL, header);
    for (size_t j = 0; j < futures->waiting_count; j++) {
        double *waits = &forecast->waits[j * forecast->count];
        qsort(waits, forecast->count, sizeof *waits, compare_numbers);
        write_text(out, job_id(&futures->jobs->specs[futures->waiting[j]]));
        for (size_t i = 0; i < COUNT_OF(percents); i++) {
            double wait = waits[(forecast->count * percents[i] + 99) / 100 - 1];
            write_decimal(out, isinf(wait) ? NAN : wait, 0);
        }
        write_text(out, forecast->reasons[j]);
        write_end_row(out);
    }
    cli_check(forecast->cli, writer_close(out));
}

/* The first run, without arrivals, only shows for how long they may matter. */
static void run_futures(struct forecast *forecast)
{
    struct progress progress;
    struct progress_part part = {&progress, 0};
    usec horizon = 8 * run_future(forecast, 0, 0) + HOUR;
    gs_config_on_warning(forecast->config, NULL, NULL);
    progress_start(&progress, forecast->cli->command->name, "futures", 0, forecast->count);
    for (size_t number = 0; number < forecast->count; number++) {
        run_future(forecast, number, horizon);
        progress_of_part(&part, number + 1, forecast->count);
    }
    progress_clear(&progress);
}

static void check_flags(struct cli *cli)
{
    static const char *const others[] = {"timeline", "reasons"};
    if (!cli_given(cli, "site"))
        cli_usage_error(cli, "--forecast needs --site");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (flags_given(&cli->flags, others[i]))
            cli_usage_error(cli, "--%s does not go with --forecast", others[i]);
}

/* The site's own scheduler, or --policy, which may give it options, on the live queue. */
static const char *live_policy(struct cli *cli)
{
    const char *typed = cli_policies(cli);
    if (!cli_given(cli, "policy") && strcmp(typed, "kueue") != 0)
        typed = "slurm";
    const char *live = arena_format(&cli->arena, "%s:live=yes", typed);
    struct policy_choice choice;
    struct diag quiet = {0};
    if (!strchr(typed, ','))
        cli_check(cli, policy_choose(&choice, typed, &cli->arena, &cli->diag));
    if (strchr(typed, ',') || !policy_choose(&choice, live, &cli->arena, &quiet))
        cli_usage_error(
            cli, "--forecast needs one policy that starts from a live queue: slurm or kueue");
    return live;
}

void forecast(struct cli *cli)
{
    check_flags(cli);
    struct forecast forecast = {cli, cli_config(cli, (const char *[]){"policy", NULL}),
                                .seed = (uint64_t)cli_integer(cli, "seed", 0, INT64_MAX),
                                .count = (size_t)cli_integer(cli, "forecast", 1, MAX_FUTURES)};
    struct site site;
    struct jobs jobs;
    cli_check(cli, inputs_load_site(&site, &cli->flags));
    usec now = site.rules.settings.dump_time;
    site_free(&site);
    cli_check(cli, now != TIME_NEVER ||
                       fail(&cli->diag, "--forecast: %s was dumped without a live queue",
                            cli_text(cli, "site")));
    cli_check(cli, jobs_read(&jobs, (struct table_source){.path = cli_input(cli, 0)},
                             JOBS_WITHOUT_WORK | JOBS_UNDATED, &cli->diag) &&
                       futures_init(&forecast.futures, &jobs, now, &cli->diag));
    cli_check_status(cli, forecast.config,
                     gs_config_set(forecast.config, "policy", live_policy(cli)));
    size_t waiting = forecast.futures.waiting_count;
    forecast.waits = arena_array(&cli->arena, double, waiting *forecast.count);
    forecast.reasons = arena_array(&cli->arena, const char *, waiting);
    cli_check(cli, !cli->arena.failed || fail_memory(&cli->diag));
    if (waiting)
        run_futures(&forecast);
    write_forecast(&forecast);
    futures_free(&forecast.futures);
    jobs_free(&jobs);
    gs_config_free(forecast.config);
}
