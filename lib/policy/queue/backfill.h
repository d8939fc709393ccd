/* The state of the backfill policy, shared by backfill.c and backfill_conservative.c. */
#ifndef POLICY_QUEUE_BACKFILL_H
#define POLICY_QUEUE_BACKFILL_H

#include "policy/common/backfill_queue.h"

/* The policy's state for a job. */
struct backfill_waiter {
    struct backfill_entry entry;
    bool promised; /* it is in backfill.promised */
    usec due;      /* then the start for which it was last booked */
};

struct backfill {
    /* Conservative backfilling has only the jobs without a reservation in it, and only in order. */
    struct backfill_queue queue;
    struct sched *sched;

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
/* Makes a decision. */
void conservative_pass(struct backfill *backfill);

static inline struct backfill_waiter *waiter_of(struct job *job)
{
    return job_state(job);
}

#endif
