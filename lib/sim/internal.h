/* The state of a simulation. Private to lib/sim: sim.c runs the clock, lifecycle.c takes jobs from
 * arrival to end, and requests.c takes what a caller asks for between steps. */
#ifndef SIM_INTERNAL_H
#define SIM_INTERNAL_H

#include "model/open_workload.h"
#include "sim/dependencies.h"
#include "sim/failures.h"
#include "sim/scheduler_set.h"
#include "sim/serving.h"

/* A job that is to be withdrawn, and the status with which it ends. */
struct withdrawal {
    uint32_t job;
    enum job_status status;
};

struct sim {
    struct sim_config config; /* its workload is open.workload */
    struct open_workload open;
    struct execution execution;
    struct scheduler_set schedulers;
    struct failures failures;
    struct serving serving;
    struct interference interference;
    struct dependencies dependencies;
    struct arena arena;
    struct diag *diag;

    usec clock;    /* at or after execution.now, the time of the last event */
    bool started;  /* there has been an event */
    bool deciding; /* the decision at execution.now is still to be made */
    struct withdrawal *withdrawals;
    size_t withdrawal_count, withdrawal_capacity;
    struct timers cancellations; /* at the cancel_time of jobs that have arrived */
    int cancel_column;           /* in the jobs table, or NO_COLUMN */
    int columns_seen;            /* how many the table had when that was looked up */
    char *cell;                  /* scratch for one of its cells */
    size_t cell_capacity;

    size_t outcome_capacity, record_capacity, goodput_capacity, extras_capacity;
    uint32_t arrived; /* the next job to arrive has this submit order */
    usec next_submit; /* its submit time, or TIME_NEVER */
    size_t present;   /* jobs that have arrived and not ended */
    size_t ended;
    double job_time; /* the integral of `present`, in job-microseconds */

    size_t orphans;          /* jobs rejected because one before them did not finish */
    size_t too_wide;         /* jobs rejected because spare nodes leave too few GPUs */
    size_t timeouts;         /* jobs stopped at a wall time limit */
    size_t hopeless;         /* jobs given up because failures undo their work */
    uint32_t first_hopeless; /* the index of the first of those */
};

/* lifecycle.c */
/* Called when the workload has gained jobs. Makes room for their outcomes and records. */
MUST_USE bool take_new_jobs(struct sim *sim);
/* The submit time of the next job to arrive; TIME_NEVER if there is none. */
static inline usec next_arrival(const struct sim *sim)
{
    return sim->dependencies.ready_count ? sim->execution.now : sim->next_submit;
}
/* Each handles all that is due at execution.now. */
MUST_USE bool complete_jobs(struct sim *sim);
MUST_USE bool withdraw_jobs(struct sim *sim);
MUST_USE bool deliver_arrivals(struct sim *sim);
/* Queues a withdrawal for withdraw_jobs. */
MUST_USE bool request_withdrawal(struct sim *sim, uint32_t job, enum job_status status);
/* The hooks of the scheduler set. */
void job_rejected(void *sim, struct job *job);
bool job_failed(void *sim, struct job *job, double work_left);
/* Completes the outcomes of the jobs that have not ended, and warns of them. */
void close_outcomes(struct sim *sim);

/* cancel_times.c */
/* Sets a timer for a job that arrives, if it has a cancel_time. */
MUST_USE bool note_cancel_time(struct sim *sim, uint32_t job, uint32_t submit_order);
/* Queues a withdrawal for each of those timers that is due. */
MUST_USE bool request_due_cancellations(struct sim *sim);
/* Keeps the next cancellation from being one that has no job left, which would still cause a
 * decision. */
void drop_cancellations_of_ended_jobs(struct sim *sim);

#endif
