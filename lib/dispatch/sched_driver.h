/* Keeps the live scheduler in step with the job store and the clock: submits each job when its time
 * and its dependencies allow, reports ends, and asks for decisions.
 *
 * A policy or placer that needs the whole trace cannot take changes to it. When jobs are added,
 * changed or withdrawn, or rates change, it gets a new scheduler with the remaining jobs. */
#ifndef DISPATCH_SCHED_DRIVER_H
#define DISPATCH_SCHED_DRIVER_H

#include "dispatch/live_sched.h"

struct dispatch_driver {
    struct live_sched live;
    struct diag *diag;            /* the store's */
    struct diag sched_diag;       /* the scheduler's, which passes each warning on once */
    struct intern_table warnings; /* those that were passed on */
    usec now;                     /* of the last instant */
    uint32_t next_order;          /* the submit order of the next job to arrive */
    uint32_t *blocked;            /* jobs that have arrived and wait for those before them */
    size_t blocked_count, blocked_capacity;
    /* How many of the store's ends, rate reports and edits have been taken in. */
    size_t ends_seen, rates_seen, edits_seen;
    size_t unfit_seen; /* live.unfit_count when the workload was last brought up to date */
    bool changed;      /* a job has come or gone since the last decision */
};

/* Sets up a driver, which must not move afterwards. */
void driver_init(struct dispatch_driver *driver, struct job_store *store,
                 const struct driver_settings *settings);
void driver_free(struct dispatch_driver *driver);

/* Takes in the store's new records, and decides at each instant that is due by `now`. */
MUST_USE bool driver_step(struct dispatch_driver *driver, usec now);
/* When the next step is due even without further records; TIME_NEVER for never. */
usec driver_next(const struct dispatch_driver *driver);
/* Whether no job can start unless a user submits or changes one. */
bool driver_is_stalled(const struct dispatch_driver *driver);

#endif
