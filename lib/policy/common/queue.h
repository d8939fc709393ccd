/* The queue of a policy that preempts. Jobs are taken in the order of their keys, and each gets the
 * fastest type that has room once the running jobs behind it are gone. A policy supplies the keys.
 *
 * Waiting jobs stand in a pending queue, and running jobs are preempted from the worst end. A
 * decision costs a pass over the pending queue, plus a logarithm for each job that it starts or
 * stops. A job preempts only jobs of its own partition, but see `first_tier_crosses`. */
#ifndef POLICY_COMMON_QUEUE_H
#define POLICY_COMMON_QUEUE_H

#include "policy/common/victims.h"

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
    struct victim_entry victim;  /* with the job's key, and its place in the pending queue */
    type_set types;              /* as in its queue_key */
    struct queue_entry *stacked; /* the next victim, while room is being made */
    bool changed;                /* it is in queue.changed */
};

struct queue_rules {
    bool preempt; /* a job takes GPUs from those behind it */
    bool move;    /* with preempt: a running job moves to a faster type when that has room */
    /* No key drifts, or gets worse as its job starts. A job's room on a type, which is what is idle
     * and what the jobs behind it hold, then grows only when a job there leaves or gets a new key.
     */
    bool steady_keys;
    /* With preempt: a GPU job of tier 0 also takes GPUs of its partition from the jobs of other
     * partitions. It looks at every running job to find them. */
    bool first_tier_crosses;
};

/* `move`, for the option table of a policy that preempts. */
extern const struct option_spec queue_move_options[];

struct queue {
    struct queue_rules rules;
    struct sched *sched;
    struct diag *diag;
    const struct cluster *cluster;
    struct pending_queue pending; /* waiting jobs, and running ones that would move */
    struct victims victims;       /* running jobs */

    /* With preempt: the jobs that the pass started, moved or preempted, and any that were marked.
     * queue_take_changed hands them over. */
    struct job **changed;
    size_t changed_count, changed_capacity;
    struct job **in_the_way; /* the victims that are left for a job that crosses, the worst last */
    size_t in_the_way_count, in_the_way_capacity;
    uint64_t speed_changes; /* sched_speed_changes at the last queue_follow_speeds */
};

/* The queue must not move afterwards. queue_free also accepts a zeroed queue. */
MUST_USE bool queue_init(struct queue *queue, const struct policy_setup *setup,
                         struct queue_rules rules);
void queue_free(struct queue *queue);

/* Puts the job in the queue, or gives it a new key there. Running jobs belong in it only with
 * `preempt`. If memory runs out, the next queue_schedule_pass says so. */
void queue_set(struct queue *queue, struct job *job, struct queue_key key);
/* Takes the job out of the order. It stays among the changed jobs, if it is one. */
void queue_remove(struct queue *queue, struct job *job);
/* Forgets a job that has completed, or was evicted or cancelled. */
void queue_forget(struct queue *queue, struct job *job);

/* The decision. Without `preempt`, the jobs that it starts leave the queue. */
MUST_USE bool queue_schedule_pass(struct queue *queue);

/* For a policy that keeps its waiting jobs elsewhere: one step of the pass, for a job that is not
 * in the queue, on some of its types. Those that it preempts are among the changed jobs. */
bool queue_take(struct queue *queue, struct job *job, struct queue_key key, type_set types);

/* For the filter of such a policy's pass: false if queue_take would fail for all the jobs, of which
 * none has a better key than `key`. */
bool queue_key_has_a_chance(const struct queue *queue, const struct pending_entry *first,
                            struct queue_key key, type_set types, const double *least);

/* For keys that drift with a job's speed. Calls `enter`, which gives a new key, for each running
 * job whose speed may have changed since it got its own. */
void queue_follow_speeds(struct queue *queue, void (*enter)(void *context, struct job *job),
                         void *context);

/* Has the job handed over after this decision, whatever the pass does with it. */
void queue_mark(struct queue *queue, struct job *job);
/* For `applied`: takes the changed jobs out of the queue and returns how many they are. They are
 * queue->changed[0...], with their keys as of now. The policy must queue_set each again. */
size_t queue_take_changed(struct queue *queue);

/* Sorts jobs by their keys. */
void queue_sort(struct job **jobs, size_t count);

/* The `destroy` hook of a policy whose state begins with its queue. */
void queue_policy_destroy(void *self);

static inline struct queue_entry *queue_entry_of(struct job *job)
{
    return job_state(job);
}

/* The key that the job was last given. */
static inline struct queue_key queue_key_of(struct job *job)
{
    const struct queue_entry *entry = queue_entry_of(job);
    const struct sort_key *key = &entry->victim.pending.key;
    return (struct queue_key){(int32_t)key->tier, key->value, key->order, key->drift, entry->types};
}

/* Gives a key to a job that is out of the order. */
static inline void queue_give_key(struct job *job, struct queue_key key, usec now)
{
    struct queue_entry *entry = queue_entry_of(job);
    entry->victim.pending.key = (struct sort_key){key.tier, key.value, key.order, key.drift};
    entry->victim.pending.keyed_at = now;
    entry->victim.pending.job = job;
    entry->victim.pending.submit_order = job->submit_order;
    entry->types = key.types;
}

/* The types that are faster for a running job than its own. */
static inline type_set faster_types(const struct job *job)
{
    const struct job_profile *profile = job->profile;
    type_set faster = 0;
    for (int i = 0; i < profile->type_count &&
                    profile->packed[profile->fastest_first[i]] > profile->packed[job->type];
         i++)
        faster |= type_bit(profile->fastest_first[i]);
    return faster;
}

#endif
