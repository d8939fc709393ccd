/* A naive scheduler, against which the queue policies are checked. It shares no code with them: at
 * every event it sorts all jobs and walks them, on pools that only count GPUs. Times are
 * microseconds. */
#ifndef SUPPORT_REFERENCE_SCHEDULER_H
#define SUPPORT_REFERENCE_SCHEDULER_H

#include "base/usec.h"

#include <stdbool.h>

enum { REFERENCE_JOBS = 60, REFERENCE_TYPES = 3 };

enum reference_order {
    REFERENCE_SUBMIT,
    REFERENCE_SHORTEST,
    REFERENCE_REMAINING_TIME,
    REFERENCE_REMAINING_SERVICE,
    REFERENCE_DEADLINE,
    REFERENCE_TURNS,
    REFERENCE_LAS,
    REFERENCE_GITTINS, /* learning at every completion */
};

struct reference_rules {
    enum reference_order order;
    bool block;           /* a job that does not fit holds back those behind it */
    bool by_first_start;  /* LAS orders a queue by first start, not by submit time */
    int depth;            /* how many reservations backfill makes; 0 for no backfill */
    double thresholds[3]; /* GPU-seconds, ending with 0 */
    double aging, promote;
    usec tick, quantum;
};

struct reference_job {
    usec submit, deadline;
    usec duration, estimate; /* on the first GPU type */
    int gpus;
    /* Results. */
    usec start, end;
    int preemptions;
};

struct reference_case {
    int type_count, gpus[REFERENCE_TYPES]; /* each type is half as fast as the one before */
    usec overhead;
    struct reference_job jobs[REFERENCE_JOBS]; /* by submit time */
};

/* Schedules the jobs, and fills in their results. */
void reference_run(struct reference_case *reference, const struct reference_rules *rules);

#endif
