/* The state of the backfill policy, shared by backfill.c and backfill_conservative.c. */
#ifndef POLICY_QUEUE_BACKFILL_H
#define POLICY_QUEUE_BACKFILL_H

#include "policy/common/backfill_pass.h"
#include "policy/common/pending_queue.h"

/* The policy's state for a job. */
struct backfill_waiter {
    struct backfill_job backfill;
    struct pending_entry in_order; /* in backfill.unreserved */
    struct pending_entry by_size;  /* in backfill.by_size */
    bool promised;                 /* it is in backfill.promised */
    usec due;                      /* then the start for which it was last booked */
};

struct backfill {
    struct backfill_pass pass;
    struct sched *sched;
    size_t depth;                    /* the most reservations in one partition */
    struct pending_queue unreserved; /* the waiting jobs that have no reservation */
    struct pending_queue by_size;    /* EASY: all waiting jobs, to find those that could start */

    /* Only for conservative backfilling. */
    struct arena *arena;
    struct backfill_waiter **promised; /* the jobs that hold reservations, the oldest first */
    size_t promised_count, promised_capacity;
    size_t *promised_in;   /* how many of them are in each partition, by partition + 1 */
    bool by_node;          /* whether nodes mattered in the last pass */
    bool job_left;         /* since the last pass */
    bool capacity_changed; /* since the last pass */
};

MUST_USE bool conservative_init(struct backfill *backfill, const struct policy_setup *setup);
/* Call it for each event of a job, before anything else is done about it. */
void conservative_notify(struct backfill *backfill, struct event event);
/* Makes a decision. Jobs that it sets aside in backfill.unreserved must then be restored. */
void conservative_pass(struct backfill *backfill);

static inline struct backfill_waiter *waiter_of(struct job *job)
{
    return job_state(job);
}

#endif
