/* The running jobs that may be preempted, by partition and GPU type, with the worst key first. */
#ifndef POLICY_COMMON_VICTIMS_H
#define POLICY_COMMON_VICTIMS_H

#include "policy/common/pending_queue.h"

/* A job's place among the victims. It starts zeroed. */
struct victim_entry {
    struct pending_entry pending; /* holds its key, whether or not it is in a pending queue */
    struct heap_node in_group;
    struct victim_group *group;      /* NULL while it is not among them */
    struct victim_group *last_group; /* the last one with drift that it was in, or NULL */
};

/* Running jobs of one pool whose keys drift alike, so that their order never changes. */
struct victim_group {
    struct heap_node *jobs;
    struct link link; /* in its pool's `drifting`, while it has jobs */
    struct victim_pool *pool;
    double drift; /* of its jobs' keys */
};

/* What a failed tally showed: no job from this key on can get more than `room` in the pool. */
struct room_limit {
    struct pending_entry from;
    int64_t room; /* millionths of a GPU */
};

enum { ROOM_LIMITS = 6 };

/* The running jobs of one partition on one type. */
struct victim_pool {
    struct link drifting;       /* the groups with drift that have jobs */
    struct victim_group steady; /* the group without drift */
    struct victim_entry *worst; /* as last found by victims_worst; NULL once it has left */
    usec worst_at;              /* the time for which that holds */
    struct room_limit *limits;  /* up to ROOM_LIMITS, by rising key and falling room */
    size_t limit_count;
    uint64_t limits_in; /* the value of victims.epoch for which they hold */
};

struct victims {
    struct sched *sched;
    struct arena *arena;
    size_t pools_per_partition;    /* one for CPU jobs, and one for each GPU type */
    struct victim_pool *pools;     /* by partition + 1, then by type + 1 */
    struct intern_table group_ids; /* by pool and drift */
    struct victim_group **groups;  /* by those ids */
    size_t group_capacity;
    bool has_partitions;
    uint64_t epoch;  /* grows with the first limit after all were dropped */
    bool in_pass;    /* failed tallies are remembered */
    bool has_limits; /* the limits of this epoch hold */
};

/* victims_free also accepts a zeroed struct. */
MUST_USE bool victims_init(struct victims *victims, const struct policy_setup *setup);
void victims_free(struct victims *victims);

/* Adds a running job, whose key is set. Returns false if memory runs out. */
MUST_USE bool victims_add(struct victims *victims, struct victim_entry *entry);
/* Removes a job. An entry that is not among the victims is left as it is. */
void victims_remove(struct victims *victims, struct victim_entry *entry);

/* The pools of a partition, by type. That of NO_TYPE stands before the first. */
static inline struct victim_pool *victims_pools(const struct victims *victims, uint32_t partition)
{
    return &victims->pools[(uint32_t)(partition + 1) * victims->pools_per_partition + 1];
}

/* The pool of a job's partition on a type. */
static inline struct victim_pool *victims_pool(const struct victims *victims, const struct job *job,
                                               int type)
{
    return victims_pools(victims, job->profile->demand.partition) + type;
}

/* The job of the pool that goes last, or NULL. */
struct victim_entry *victims_worst(const struct victims *victims, struct victim_pool *pool);

/* False if `claimant` would lack room on the type even with all the jobs behind it gone. */
bool victims_may_make_room(struct victims *victims, const struct pending_entry *claimant, int type);

/* During a pass, each failure for want of GPUs is remembered as a limit. Meanwhile no key may
 * change, and victims_freed must be told of each job that leaves its GPUs for good. */
static inline void victims_begin_pass(struct victims *victims)
{
    victims->in_pass = true;
}

static inline void victims_end_pass(struct victims *victims)
{
    victims->in_pass = victims->has_limits = false;
}

/* Drops the limits that counted on a running job to stay. Call it only with `has_limits`. */
void victims_freed(struct victims *victims, const struct pending_entry *entry);

/* Those of `types` on which the limits may leave `share` millionths of a GPU to `first`, or to a
 * job like it that is behind it. Call it only with `has_limits`. */
type_set victims_types_within_limits(const struct victims *victims,
                                     const struct pending_entry *first, type_set types,
                                     int64_t share);

/* The job of the pool that goes last, if it goes after `claimant`; else NULL. */
static inline struct victim_entry *victims_last_behind(const struct victims *victims,
                                                       struct victim_pool *pool,
                                                       const struct pending_entry *claimant)
{
    struct victim_entry *worst = NULL;
    if (!list_empty(&pool->drifting))
        worst = victims_worst(victims, pool);
    else if (pool->steady.jobs)
        worst = container_of(pool->steady.jobs, struct victim_entry, in_group);
    return worst && pending_key_before(claimant, &worst->pending, sched_now(victims->sched)) ? worst
                                                                                             : NULL;
}

/* The same, for the pool of the claimant's partition on a type. */
static inline struct victim_entry *
victims_worst_behind(const struct victims *victims, const struct pending_entry *claimant, int type)
{
    return victims_last_behind(victims, victims_pool(victims, claimant->job, type), claimant);
}

#endif
