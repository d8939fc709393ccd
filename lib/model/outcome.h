/* What became of a job in one run, simulated or real. */
#ifndef MODEL_OUTCOME_H
#define MODEL_OUTCOME_H

#include "model/workload.h"

enum job_status {
    STATUS_UNFINISHED,
    STATUS_DONE,
    STATUS_REJECTED,
    STATUS_FAILED,
    STATUS_CANCELLED,
    STATUS_TIMEOUT, /* stopped at a wall time limit */
};

/* How far a simulated job has come. */
enum job_stage {
    JOB_FUTURE,  /* its submit time has not come */
    JOB_HELD,    /* it waits for the jobs in its `after` column */
    JOB_PRESENT, /* the scheduler has it, waiting or running */
    JOB_ENDED,
};

/* Times that never came are TIME_NONE, and unknown figures are NaN. */
struct outcome {
    usec start_time;     /* of its first run */
    usec end_time;       /* when it finished, was cancelled or timed out */
    usec held;           /* time with GPUs */
    usec served;         /* time for which a service met its required rate */
    usec lost;           /* time worked that failures and restarts undid */
    double gpu_seconds;  /* held, weighted by its share of each GPU */
    double ftf;          /* see finish_time_fairness */
    double cost;         /* at the cluster's prices */
    double energy_kwh;   /* with its part of what idle GPUs drew */
    int32_t preemptions; /* runs after the first */
    int32_t failures;    /* node failures that stopped it */
    int32_t conflicts;   /* launches that found their GPUs taken by another scheduler */
    uint8_t status;      /* an enum job_status */
    uint8_t stage;       /* an enum job_stage */
    int16_t exit_status; /* of a real process */
};

/* The job's completion time over its ideal time on an equal share of the cluster. `job_time` is the
 * integral, over the job's life, of the number of jobs present. */
double finish_time_fairness(const struct workload *workload, const struct job_spec *spec, usec end,
                            double job_time);

#endif
