/* The pass that queue policies share: take jobs in the order of their keys, and give each the
 * fastest type that still has room. A policy supplies only the keys.
 *
 * The pass is never done in full. Waiting jobs stand in one heap per demand, which is passed over
 * once its head does not fit, and running jobs are preempted from the worst end. A decision costs
 * the number of distinct demands, plus a logarithm for each job that it starts or stops. Each
 * partition is a queue of its own: its jobs block and preempt only one another. */
#ifndef POLICY_COMMON_QUEUE_H
#define POLICY_COMMON_QUEUE_H

#include "base/heap.h"
#include "policy/actions.h"
#include "policy/policy.h"

/* The lowest goes first, comparing tier, value, order, and last the job's submit order. */
struct queue_key {
    int32_t tier;
    double value;
    int64_t order;
    double drift;   /* what a running job's value gains per microsecond */
    type_set types; /* if not 0, the job runs only on these of its own */
};

/* Must be the first member of the policy's state for a job. */
struct queue_entry {
    struct queue_key key;
    usec keyed_at;
    struct heap_node as_candidate, as_victim;
    struct subqueue *subqueue;   /* where it waits for GPUs, or for faster ones */
    struct victim_group *group;  /* where it may be preempted from */
    struct queue_entry *stacked; /* while room is being made */
    bool changed;
};

struct queue_rules {
    bool preempt; /* a job takes GPUs from those behind it */
    bool move;    /* with preempt: a running job moves to a faster type when that has room */
    bool block;   /* a job that does not fit holds up those behind it */
    /* May be NULL. The pass gave GPUs to a waiting job; the hook may add and remove others. */
    void (*started)(void *context, struct job *job);
    void *context;
};

/* `move`, for the option table of a policy that preempts. */
extern const struct option_spec queue_move_options[];

struct queue {
    struct queue_rules rules;
    struct sched *sched;
    struct diag *diag;
    struct arena *arena;
    const struct cluster *cluster;
    usec now;
    size_t waiting;

    /* With preempt: the jobs that the pass started, moved or preempted, and any that were marked.
     * queue_take_changed hands them over. */
    struct job **changed;
    size_t changed_count, changed_capacity;

    struct intern_table subqueue_ids, group_ids;
    struct subqueue **subqueues, **plain_subqueues; /* all, and a short cut by demand */
    struct victim_group **groups;
    size_t subqueue_capacity, group_capacity;
    struct link active_subqueues;
    struct victim_pool *pools;
    uint64_t pass; /* counts them */
    bool disturbed, failed;
};

MUST_USE bool queue_init(struct queue *queue, const struct policy_setup *setup,
                         struct queue_rules rules);
void queue_free(struct queue *queue);

/* Puts the job in the queue, or gives it a new key there. Running jobs belong in it only with
 * `preempt`. If memory runs out, the next queue_schedule_pass says so. */
void queue_set(struct queue *queue, struct job *job, struct queue_key key);
/* Does nothing to a job that is not in the queue. */
void queue_remove(struct queue *queue, struct job *job);

/* The decision. Without `preempt`, the jobs that it starts leave the queue. */
MUST_USE bool queue_schedule_pass(struct queue *queue);

/* For a policy that keeps its waiting jobs elsewhere: one step of the pass, for a job that is not
 * in the queue, on some of its types. Those that it preempts are among the changed jobs. */
bool queue_take(struct queue *queue, struct job *job, struct queue_key key, type_set types);

/* Has the job handed over after this decision, whatever the pass does with it. */
void queue_mark(struct queue *queue, struct job *job);
/* For `applied`: takes the changed jobs out of the queue and returns how many they are. They are
 * queue->changed[0...], with their keys as of now. The policy must queue_set each again. */
size_t queue_take_changed(struct queue *queue);

/* Sorts jobs by their entries' keys. */
void queue_sort(struct job **jobs, size_t count);

/* Hooks for a policy whose state begins with its queue. */
bool queue_policy_decide(void *self);
void queue_policy_destroy(void *self);

static inline struct queue_entry *queue_entry_of(struct job *job)
{
    return job_state(job);
}

#endif
