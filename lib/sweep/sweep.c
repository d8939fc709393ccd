#include "sweep/sweep.h"

#include "sweep/optimize.h"
#include "sweep/search.h"
#include "sweep/trial.h"
#include "trace/scale.h"

#include <stdio.h>
#include <string.h>

size_t sweep_point_count(const struct sweep *sweep)
{
    return sweep->cluster_count * sweep->level_count * sweep->policy_count * sweep->placer_count *
           sweep->variant_count * sweep->seed_count;
}

static size_t next_digit(size_t *index, size_t base)
{
    size_t digit = *index % base;
    *index /= base;
    return digit;
}

struct point sweep_point(const struct sweep *sweep, size_t index)
{
    struct point point;
    point.seed = sweep->seeds[next_digit(&index, sweep->seed_count)];
    point.variant = next_digit(&index, sweep->variant_count);
    point.placer = &sweep->placers[next_digit(&index, sweep->placer_count)];
    point.policy = &sweep->policies[next_digit(&index, sweep->policy_count)];
    point.level = sweep->levels[next_digit(&index, sweep->level_count)];
    point.cluster = &sweep->clusters[index];
    return point;
}

static bool compute_at_level(const struct sweep *sweep, const struct point *point,
                             struct record *record, struct diag *diag)
{
    double rate = sweep->levels_are_scales ? 0 : point->level;
    if (sweep->levels_are_loads) {
        record->figures[FIGURE_LOAD] = point->level;
        rate *= generator_saturation(point_generator(point));
    }
    record->figures[FIGURE_RATE] = rate > 0 ? rate : NAN;
    struct jobs generated = {0};
    const struct jobs *jobs = sweep->jobs && !sweep->levels_are_scales ? sweep->jobs : &generated;
    bool computed =
        sweep->levels_are_scales
            ? scale_jobs(sweep->jobs, point->level, (uint64_t)point->seed, &generated, diag)
            : sweep->jobs || trial_generate(sweep, point, rate, &generated, diag);
    if (computed && sweep->varied == VARY_GPUS) {
        computed = search_gpus(sweep, point, jobs, record, diag);
    } else if (computed && sweep->objective_count) {
        computed = optimize_compute(sweep, point, jobs, record, diag);
    } else if (computed) {
        computed = trial_run(sweep, point, jobs, NULL, record, diag);
    }
    jobs_free(&generated);
    return computed;
}

void sweep_compute(const struct sweep *sweep, size_t index, struct record *record)
{
    memset(record, 0, sizeof *record);
    for (int figure = 0; figure < RECORD_FIGURES; figure++)
        record->figures[figure] = NAN;
    struct point point = sweep_point(sweep, index);
    if (sweep->varied != VARY_GPUS)
        record->figures[FIGURE_GPUS] = point.cluster->cluster.gpus;
    struct diag diag = {0};
    if (sweep->varied == VARY_RATE ? search_rate(sweep, &point, record, &diag)
                                   : compute_at_level(sweep, &point, record, &diag))
        return;
    snprintf(record->error, sizeof record->error, "%.*s", (int)sizeof record->error - 1,
             diag.failure ? diag.error : "out of memory");
}
