/* Keeps a scheduler in step with the job store and the clock.
 *
 * A scheduler's jobs and rates are fixed. When the job store's change, a new one is given all the
 * cues of the old, so that the policy remembers what it knew. If it then disagrees on who runs
 * where, or a job has ended that was waiting, a new one starts afresh: with each job's past, and
 * the running jobs where they are, but with nothing of the jobs that have ended. */
#ifndef DISPATCH_SCHED_DRIVER_H
#define DISPATCH_SCHED_DRIVER_H

#include "dispatch/stage.h"

/* Zeroed but for the first four. */
struct decider {
    struct job_store *store;
    const struct driver_settings *settings;
    struct diag *diag;
    usec now; /* of the last instant; at first, earlier than any */

    struct stage *stage;
    struct cue *cues;
    bool *left_out; /* by job: it had ended at the last fresh start */
    size_t cue_count, cue_capacity, left_out_capacity;
    struct arena homes; /* of the cues */

    uint32_t next_rank;
    uint32_t *blocked; /* submitted, and waiting for the jobs before them */
    size_t blocked_count, blocked_capacity;
    size_t ends_seen, rates_seen;
    struct intern_table warnings; /* each is given once */
};

/* Takes in the job store's replies, and decides at each instant that is due by `now`. */
MUST_USE bool decider_step(struct decider *decider, usec now);
/* When it is due even without replies; TIME_NEVER for never. */
usec decider_next(const struct decider *decider);
void decider_free(struct decider *decider);

#endif
