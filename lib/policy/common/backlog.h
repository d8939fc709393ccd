/* Waiting jobs in order of a key and then of submission, in one lane per demand, so that a pass
 * over them costs no more for a long queue: once a job does not fit, its lane is left alone. */
#ifndef POLICY_COMMON_BACKLOG_H
#define POLICY_COMMON_BACKLOG_H

#include "policy/actions.h"
#include "policy/policy.h"

/* A job's state must begin with a `struct timer`, its place here. */
struct backlog {
    struct lane *lanes; /* by demand */
    size_t lane_count;
    struct timers heads; /* the lanes that have jobs, by their first */
};

enum offer_result { OFFER_TAKEN, OFFER_PASSED, OFFER_STOP };

MUST_USE bool backlog_init(struct backlog *backlog, const struct policy_setup *setup);
void backlog_free(struct backlog *backlog);

MUST_USE bool backlog_add(struct backlog *backlog, struct job *job, usec key);
/* A job that is not in it is left as it is. */
void backlog_remove(struct backlog *backlog, struct job *job);
/* Offers the jobs in order, and removes those that are taken. `offer` must not change it. */
void backlog_offer(struct backlog *backlog, enum offer_result (*offer)(void *, struct job *),
                   void *context);

/* An offer for a backlog of CPU jobs; its context is the scheduler. */
enum offer_result start_cpu_job(void *sched, struct job *job);

static inline bool backlog_empty(const struct backlog *backlog)
{
    return !backlog->heads.count;
}

#endif
