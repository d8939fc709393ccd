/* The scheduler of a real run, with its workload. Jobs and rates are added to it while it runs.
 * Progress is modelled, as in a simulation: only the end of a command is real.
 *
 * Jobs are named by their numbers in the job store. */
#ifndef DISPATCH_LIVE_SCHED_H
#define DISPATCH_LIVE_SCHED_H

#include "dispatch/binding.h"
#include "model/open_workload.h"

struct driver_settings {
    struct bind_settings bind;
    struct sched_config sched; /* without a workload */
    bool jobs_stay;            /* a job that has started keeps to its GPUs */
};

/* What the scheduler knows of one of the store's jobs. */
struct live_job {
    struct job *job;                /* NULL unless it is present */
    uint32_t index;                 /* in the workload; NO_NAME if it had ended before */
    bool submitted;                 /* it has been given to the scheduler */
    bool was_running;               /* when the scheduler last let go of it */
    struct pinned_placement pinned; /* where its processes are; unset while `only` is false */
    size_t pinned_capacity;
};

/* Zero it and set the first three. It must not move. */
struct live_sched {
    struct job_store *store;
    const struct driver_settings *settings;
    struct diag *diag;

    struct sched *sched;    /* NULL until there is a job */
    struct binding binding; /* the jobs and rates with which it started */
    struct open_workload open;
    struct later_rates *later_rates; /* the tables that replaced the binding's, the last first */
    struct live_job *jobs;
    size_t job_count, job_capacity;
    uint32_t *store_jobs; /* by index in the workload */
    size_t index_capacity;
    bool resuming; /* running jobs are being put back on their GPUs */
    struct arena arena;
};

/* Finds a bad option of the policy or placer before there is a job. */
MUST_USE bool live_sched_check_usage(const struct driver_settings *settings, struct diag *diag);
void live_sched_free(struct live_sched *live);

/* Adds the store's new jobs to the workload. They are not submitted yet. */
MUST_USE bool live_sched_add_jobs(struct live_sched *live);
/* The next two take every job from the scheduler, and put those that were running back on their
 * GPUs with their pasts, in a decision at `now`. The caller must submit the waiting jobs again. */
/* Gives the jobs the rates that have been reported. The policy keeps what it has learned. */
MUST_USE bool live_sched_update_rates(struct live_sched *live, usec now);
/* Starts a new scheduler on all jobs that have not ended. */
MUST_USE bool live_sched_restart(struct live_sched *live, usec now);

/* Submits the job with its past, or records it as rejected if it can never run. */
MUST_USE bool live_sched_submit(struct live_sched *live, uint32_t job);
/* Tells the scheduler that the job has ended, if it has the job. */
MUST_USE bool live_sched_end(struct live_sched *live, uint32_t job);

/* NULL unless the scheduler has the job running. */
static inline const struct job *live_sched_running(const struct live_sched *live, uint32_t job)
{
    const struct job *present = job < live->job_count ? live->jobs[job].job : NULL;
    return present && present->running ? present : NULL;
}

#endif
