/* Holds jobs back until those in their `after` column have ended. */
#ifndef SIM_DEPENDENCIES_H
#define SIM_DEPENDENCIES_H

#include "model/outcome.h"

struct dependency_counts {
    uint32_t unmet;        /* jobs that this one still waits for */
    uint32_t submit_order; /* set while it waits */
    uint32_t first_waiter; /* in `waiters`, plus 1; 0 if no job waits for this one */
};

/* One entry in the list of the jobs that wait for a job. */
struct waiter {
    uint32_t job;
    uint32_t next; /* in `waiters`, plus 1; 0 ends the list */
};

/* Zero it and set `arena`. */
struct dependencies {
    struct arena *arena;
    struct dependency_counts *jobs; /* by index; empty until a job has to wait */
    size_t job_capacity;
    struct waiter *waiters;
    size_t waiter_count, waiter_capacity;
    uint32_t *ready; /* the submit orders of jobs that have just stopped waiting */
    size_t ready_count, ready_capacity;
};

/* The job's submit time has come. Sets *held if it must wait. False when out of memory. */
MUST_USE bool dependencies_arrive(struct dependencies *dependencies, const struct jobs *jobs,
                                  const struct outcome *outcomes, uint32_t job,
                                  uint32_t submit_order, bool *held);
/* The job has ended. The jobs that waited only for it join `ready`. */
void dependencies_end(struct dependencies *dependencies, uint32_t job);
/* Puts the earliest of `ready` last. */
void dependencies_sort_ready(struct dependencies *dependencies);

#endif
