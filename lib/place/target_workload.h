/* FGD's target workload: the commonest task shapes (CPUs, GPUs and GPU types) that together cover
 * a given share of the trace's jobs. */
#ifndef PLACE_TARGET_WORKLOAD_H
#define PLACE_TARGET_WORKLOAD_H

#include "model/workload.h"

enum { MAX_TARGET_SHAPES = 256 }; /* the tables grow with its square */

/* Distinct values, rising. */
struct sorted_values {
    int64_t values[MAX_TARGET_SHAPES];
    size_t count;
};

struct target_workload {
    double jobs;                /* how many have those shapes, CPU jobs included */
    struct sorted_values cpus;  /* of the shapes with GPUs, in thousandths of a CPU */
    struct sorted_values sizes; /* of the shapes with GPUs, in millionths of a GPU */
    /* By type, a table with a row per count_at_most of `cpus` and a column per that of `sizes`. An
     * entry counts the GPU jobs that may run on the type and need no more CPUs and GPUs. */
    uint32_t *fitting[MAX_TYPES];
};

/* Finds the shapes that cover the share `cover` of the jobs. False when out of memory. */
MUST_USE bool target_workload_find(struct target_workload *target, const struct workload *workload,
                                   double cover, struct arena *arena);

/* How many of the values are at most `value`. */
static inline size_t count_at_most(const struct sorted_values *sorted, int64_t value)
{
    size_t level = 0, span = sorted->count;
    for (; span > 1; span -= span / 2)
        level += sorted->values[level + span / 2] <= value ? span / 2 : 0;
    return level + (span && sorted->values[level] <= value);
}

/* The row of `fitting` for a node with that many free CPUs. */
static inline const uint32_t *target_row(const struct target_workload *target, int type,
                                         int64_t cpu_milli)
{
    return target->fitting[type] +
           count_at_most(&target->cpus, cpu_milli) * (target->sizes.count + 1);
}

#endif
