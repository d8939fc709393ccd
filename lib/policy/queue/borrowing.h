/* What priority and antman share. A job may claim GPUs within its quotas, or have idle ones on
 * loan, outside any quota, until a claim needs them. Claims are served first. */
#ifndef POLICY_QUEUE_BORROWING_H
#define POLICY_QUEUE_BORROWING_H

#include "policy/common/queue.h"
#include "policy/queue/quotas.h"

/* Whom a claim preempts, besides jobs on loan. */
enum preemption { PREEMPT_LOWER, PREEMPT_LOWER_CLASS, PREEMPT_NONE };

/* Must be the first member of the policy's state for a job. */
struct borrowing_job {
    struct queue_entry victim_entry; /* among those that can be preempted */
    struct pending_entry claim, loan;
    struct job *next; /* to seat, or to reject */
    /* The policy sets these three before the job arrives here. */
    double class_priority;
    bool may_claim, may_borrow;
    uint32_t tenant;
    bool charged, unlisted;
};

struct borrowing_rules {
    enum preemption preemption;
    bool block;  /* among claims */
    bool guests; /* jobs on loan may run behind others, so their models matter */
    /* May be NULL. The job has lost its GPUs, and waits again. */
    void (*preempted)(void *self, struct job *job);
};

/* Must be the first member of the policy's state. */
struct borrowing {
    struct borrowing_rules rules;
    struct policy_setup setup;
    struct quotas quotas;
    struct pending_queue
        guaranteed; /* also of jobs that run on loan: they would stay where they are */
    struct pending_queue borrowed;
    struct queue victims;
    struct job *unlisted, *too_large;
    size_t rejected;
    const struct job_spec *first_rejected;
};

MUST_USE bool borrowing_init(struct borrowing *borrowing, const struct policy_setup *setup,
                             struct borrowing_rules rules);

MUST_USE bool borrowing_arrive(struct borrowing *borrowing, struct job *job);
void borrowing_complete(struct borrowing *borrowing, struct job *job);

/* Assigns a waiting job that has a claim to one of `types`, preempting if it must. */
bool borrowing_seize(struct borrowing *borrowing, struct job *job, type_set types);
/* The job is staged: by its claim, or on loan. */
void borrowing_start_guaranteed(struct borrowing *borrowing, struct job *job);
void borrowing_start_borrowed(struct borrowing *borrowing, struct job *job);
/* It holds nothing, as staged. */
void borrowing_wait(struct borrowing *borrowing, struct job *job);
/* A job's company has changed: outside a decision, and in one. */
void borrowing_list_victim(struct borrowing *borrowing, struct job *job);
void borrowing_list_victim_later(struct borrowing *borrowing, struct job *job);

/* Hooks. `decide` must call borrowing_reject. */
void borrowing_reject(struct borrowing *borrowing);
bool borrowing_applied(void *self);
void borrowing_finish(void *self);
void borrowing_destroy(void *self);

#endif
