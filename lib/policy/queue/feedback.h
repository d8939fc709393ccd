/* Tiresias's feedback queues, which las, gittins and e-las share. A job sinks from queue to queue
 * as its attained service passes each threshold, and may be promoted after a long wait. Inside a
 * queue, jobs go by the policy's score, if it has one, and then by their places. */
#ifndef POLICY_QUEUE_FEEDBACK_H
#define POLICY_QUEUE_FEEDBACK_H

#include "policy/common/queue.h"

extern const struct option_spec feedback_options[];

struct feedback_job {
    struct queue_entry entry;
    usec held_before; /* its time with GPUs at its last promotion */
    usec age_from;    /* its first start since then; TIME_NONE before that */
    bool due;         /* it is in feedback.due */
};

struct feedback {
    struct queue queue;
    double *thresholds; /* GPU-microseconds; none in the continuous form */
    int threshold_count;
    bool by_first_start;
    double promote; /* 0: never */
    usec tick;      /* 0: none */
    int64_t last_running, first_waiting, last_waiting;
    struct job **due;
    size_t due_count, due_capacity;
    /* Sets key->value and key->drift for a job in queue key->tier. NULL: attained service in the
     * continuous form, else nothing. */
    void (*score)(struct feedback *feedback, struct job *job, struct queue_key *key);
};

/* Hooks for a policy whose state begins with a struct feedback, and whose state for a job begins
 * with a struct feedback_job. */
bool feedback_create(void *self, const struct policy_setup *setup);
bool feedback_notify(void *self, struct event event);
bool feedback_decide(void *self);
bool feedback_applied(void *self);
void feedback_destroy(void *self);

/* The first half of feedback_decide: demotes and promotes the jobs that are due. */
void feedback_change_queues(struct feedback *feedback);
/* GPU-microseconds since the job's last promotion. */
double feedback_service(const struct feedback *feedback, struct job *job);
/* Scores the job anew, in its place. */
void feedback_rescore(struct feedback *feedback, struct job *job);

#endif
