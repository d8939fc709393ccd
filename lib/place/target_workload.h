/* The typical jobs of a workload, as FGD defines them: the commonest shapes (CPUs, GPUs and GPU
 * types) that together cover a given share of the jobs. */
#ifndef PLACE_TARGET_WORKLOAD_H
#define PLACE_TARGET_WORKLOAD_H

#include "model/workload.h"

enum { MAX_TARGET_SHAPES = 256 }; /* shapes; the tables grow with their square */

/* Distinct values, rising. */
struct sorted_values {
    int64_t values[MAX_TARGET_SHAPES];
    size_t count;
};

struct target_workload {
    double jobs;                      /* of those shapes, CPU jobs included */
    struct sorted_values cpus, sizes; /* of those that want a GPU, in thousandths and millionths */
    /* By type, a row per level of `cpus` and a column per level of `sizes`: the jobs that want a
     * GPU, may run on the type, and need at most so much. */
    uint32_t *fitting[MAX_TYPES];
};

MUST_USE bool target_workload_find(struct target_workload *target, const struct workload *workload,
                                   double cover, struct arena *arena);

/* How many rungs are at most `value`. */
static inline size_t count_at_most(const struct sorted_values *sorted, int64_t value)
{
    size_t level = 0, span = sorted->count;
    for (; span > 1; span -= span / 2)
        level += sorted->values[level + span / 2] <= value ? span / 2 : 0;
    return level + (span && sorted->values[level] <= value);
}

/* The row of `fitting` for so many free CPUs. */
static inline const uint32_t *target_row(const struct target_workload *target, int type,
                                         int64_t cpu_milli)
{
    return target->fitting[type] +
           count_at_most(&target->cpus, cpu_milli) * (target->sizes.count + 1);
}

#endif
