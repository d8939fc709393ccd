/* Tiresias's feedback queues, which las, gittins and e-las share. A job sinks from queue to queue
 * as its attained service passes each threshold, and may be promoted after a long wait. Inside a
 * queue, jobs go by the policy's score, if it has one, and then by their places. */
#ifndef POLICY_QUEUE_FEEDBACK_QUEUES_H
#define POLICY_QUEUE_FEEDBACK_QUEUES_H

#include "policy/common/queue.h"

/* The options that the three policies share. */
extern const struct option_spec feedback_options[];

/* The values of the option `order`. */
enum feedback_order { ORDER_QUEUE, ORDER_START, ORDER_ENTRY, ORDER_SUBMIT };

/* Must be the first member of the policy's state for a job. */
struct feedback_job {
    struct queue_entry entry; /* the key's tier is the job's queue, and its order the job's place */
    usec held_before;         /* its time with GPUs at its last promotion */
    usec age_from;            /* its first start since that promotion; TIME_NONE until it starts */
    bool due;                 /* it is in feedback.due */
};

/* Must be the first member of the policy's state. */
struct feedback {
    struct queue queue;
    double *thresholds;        /* of attained service, in GPU-microseconds */
    int threshold_count;       /* 0 in the continuous form, which has one queue */
    enum feedback_order order; /* of the jobs inside a queue */
    double promote;        /* how many times its run time a job waits for promotion; 0 for never */
    usec tick;             /* demotions wait for its multiples; 0 if they do not wait */
    int64_t last_running;  /* the last place given to a running job */
    int64_t first_waiting; /* the place at the front of the waiting jobs */
    int64_t last_waiting;  /* the place at their back */
    struct job **due;      /* the jobs that the next decision demotes or promotes */
    size_t due_count, due_capacity;
    usec *held_at_promotion; /* by job: its held_before, kept over an eviction */
    size_t promoted_capacity;
    struct arena *arena;
    /* Sets key->value and key->drift for a job in queue key->tier. If it is NULL, the continuous
     * form goes by attained service, and the other by places alone. */
    void (*score)(struct feedback *feedback, struct job *job, struct queue_key *key);
};

/* The hooks of such a policy. */
bool feedback_create(void *self, const struct policy_setup *setup);
bool feedback_notify(void *self, struct event event);
bool feedback_decide(void *self);
bool feedback_applied(void *self);
void feedback_destroy(void *self);

/* Demotes and promotes the jobs that are due. feedback_decide begins with this. */
void feedback_change_queues(struct feedback *feedback);
/* The job's attained service since its last promotion, in GPU-microseconds. */
double feedback_service(const struct feedback *feedback, struct job *job);
/* Calls `score` again for a job, which keeps its queue and its place. */
void feedback_rescore(struct feedback *feedback, struct job *job);

#endif
