/* Holds jobs back until those in their `after` column have ended. */
#ifndef SIM_DEPENDENCIES_H
#define SIM_DEPENDENCIES_H

#include "model/successors.h"
#include "model/workload.h"

/* Jobs are named by rank. All arrays are NULL when no job has a dependency. */
struct dependencies {
    uint32_t *unmet; /* jobs still to end, plus 1 until its own submit time */
    struct successors successors;
    const uint32_t *by_submit;
    uint32_t *order_of;
    uint32_t *ready; /* jobs whose last condition was just met */
    size_t ready_count;
};

MUST_USE bool dependencies_init(struct dependencies *dependencies, const struct workload *workload,
                                struct arena *arena);
/* The job's submit time has come. True if it may go to the scheduler at once. */
bool dependencies_submit(struct dependencies *dependencies, uint32_t submit_order);
/* The job has ended; successors that this frees join `ready`. */
void dependencies_end(struct dependencies *dependencies, uint32_t submit_order);

#endif
