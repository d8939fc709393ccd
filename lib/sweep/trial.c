#include "sweep/trial.h"

#include "api/sim.h"
#include "base/format.h"
#include "report/results.h"
#include "report/usage.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool trial_generate(const struct sweep *sweep, const struct point *point, double jobs_per_hour,
                    struct jobs *jobs, struct diag *diag)
{
    struct trace_request request = {sweep->job_count, jobs_per_hour, (uint64_t)point->seed};
    return generator_jobs(point->cluster->generator, request, jobs, diag);
}

static double seconds_or_nan(usec time)
{
    return time == TIME_NONE ? NAN : to_seconds(time);
}

static struct job_result result_of(const struct workload *workload, const struct job_spec *spec,
                                   const struct outcome *outcome)
{
    return (struct job_result){
        .done = outcome->status == STATUS_DONE,
        .rejected = outcome->status == STATUS_REJECTED,
        .submit_time = spec->submit_time,
        .start_time = outcome->start_time,
        .end_time = outcome->end_time,
        .deadline = spec->deadline,
        .jct = seconds_or_nan(outcome_jct(spec, outcome)),
        .wait_time = seconds_or_nan(outcome_wait(spec, outcome)),
        .ideal_time = seconds_or_nan(job_ideal_time(workload, spec)),
        .num_gpus = workload_profile(workload, spec)->gpus,
        .gpu_seconds = outcome->gpu_seconds,
        .ftf = outcome->ftf,
        .preemptions = outcome->preemptions,
        .cluster_gpus = workload->cluster->gpus,
        .cost = outcome->cost,
        .energy_kwh = outcome->energy_kwh,
        .failures = outcome->failures,
        .lost_time = to_seconds(outcome->lost),
        .conflicts = outcome->conflicts,
    };
}

static double held_within(const struct workload *workload, const struct outcome *outcomes,
                          struct period period)
{
    double held = 0;
    for (size_t j = 0; j < workload->jobs->count; j++) {
        struct job_result result = result_of(workload, &workload->jobs->specs[j], &outcomes[j]);
        held += gpu_seconds_within(result.gpu_seconds, result_running(&result), period);
    }
    return held;
}

static bool measure(const struct sweep *sweep, const struct workload *workload,
                    const struct outcome *outcomes, struct record *record, struct diag *diag)
{
    const struct cluster *cluster = workload->cluster;
    struct metric_sums sums = {.keeps_waits = sweep->extras};
    struct idle_curve idle = {.unknown = !sweep->extras};
    struct span whole = {0};
    bool added = true;
    for (size_t j = 0; j < workload->jobs->count && added; j++) {
        struct job_result result = result_of(workload, &workload->jobs->specs[j], &outcomes[j]);
        span_add(&whole, &result);
        added =
            (!sweep->extras || idle_curve_add(&idle, &result)) &&
            (!window_has(sweep->window, j, result.submit_time) || metric_sums_add(&sums, &result));
    }
    idle_curve_finish(&idle, cluster->gpus);
    struct period period = window_period(sweep->window, &whole, &sums.span);
    double seconds = period_seconds(period);
    struct period_use use = {
        .seconds = seconds,
        .offered = cluster->gpus * seconds,
        .held = window_is_whole(sweep->window) ? sum_total(sums.gpu_seconds)
                                               : held_within(workload, outcomes, period),
        .idle = idle_curve_within(&idle, period),
        .owned_cost = cluster_price_per_hour(cluster) * seconds / to_seconds(HOUR),
    };
    metric_sums_finish(&sums, use, record->figures);
    if (!cluster_has_prices(cluster))
        record->figures[METRIC_COST] = NAN;
    record->figures[FIGURE_GPUS] = cluster->gpus;
    metric_sums_free(&sums);
    idle_curve_free(&idle);
    return added || fail_memory(diag);
}

static void keep_warning(void *context, const char *text)
{
    struct record *record = context;
    size_t used = strlen(record->warnings), room = sizeof record->warnings - used;
    if (strlen(text) + 1 < room)
        snprintf(record->warnings + used, room, "%s\n", text);
}

/* The sweep's config with the point's options. An option that is the same stays as if not given. */
static gs_status configure(gs_config *config, const struct point *point, struct record *record)
{
    char seed[FORMAT_BYTES];
    snprintf(seed, sizeof seed, "%" PRId64, point->seed);
    const char *const options[][2] = {{"policy", point->policy->spec.typed},
                                      {"placer", point->placer->spec.typed},
                                      {"seed", seed}};
    gs_status status = gs_config_on_warning(config, keep_warning, record);
    for (size_t i = 0; !status && i < COUNT_OF(options); i++)
        if (strcmp(flags_text(&config->flags, options[i][0]), options[i][1]) != 0)
            status = gs_config_set(config, options[i][0], options[i][1]);
    return status;
}

static bool measure_run(const struct sweep *sweep, const struct sim *run, struct record *record,
                        struct diag *diag)
{
    const struct sim_config *config = sim_config_of(run);
    if (!measure(sweep, config->sched.workload, sim_outcomes(run), record, diag))
        return false;
    if (!sim_has_failures(config))
        record->figures[METRIC_FAILURES] = record->figures[METRIC_LOST_TIME] = NAN;
    if (config->options.schedulers <= 1)
        record->figures[METRIC_CONFLICTS] = NAN;
    return true;
}

bool trial_run(const struct sweep *sweep, const struct point *point, const struct jobs *jobs,
               const struct cluster *cluster, struct record *record, struct diag *diag)
{
    gs_config *config = gs_config_copy(sweep->config);
    if (!config)
        return fail_memory(diag);
    struct input_parts parts = {
        .jobs = jobs, .cluster = cluster, .throughputs = sweep->throughputs};
    gs_sim *sim = NULL;
    bool ran;
    if (configure(config, point, record) || config_load_parts(config, parts) ||
        gs_sim_new(config, &sim))
        ran = fail(diag, "%s", gs_error(config));
    else if (gs_sim_run(sim))
        ran = fail(diag, "%s", gs_error(sim));
    else
        ran = measure_run(sweep, sim->state->engine, record, diag);
    gs_sim_free(sim);
    gs_config_free(config);
    return ran;
}
