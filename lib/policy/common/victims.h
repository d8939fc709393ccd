/* The running jobs that may be preempted, by partition and GPU type, with the worst key first. A
 * job on several types is in the pool of its slowest, and is a victim on the others too. */
#ifndef POLICY_COMMON_VICTIMS_H
#define POLICY_COMMON_VICTIMS_H

#include "policy/common/pending_queue.h"
#include "policy/room_bounds.h"

/* A job's place among the victims. It starts zeroed. */
struct victim_entry {
    struct pending_entry pending; /* holds its key, whether or not it is in a pending queue */
    struct heap_node in_group;
    struct victim_group *group;      /* NULL while it is not among them */
    struct victim_group *last_group; /* the last of victims.groups that it was in, or NULL */
};

/* Running jobs of one pool whose keys drift alike, so that their order never changes. They are all
 * on the same types. */
struct victim_group {
    struct heap_node *jobs;
    struct link link; /* in its pool's `others`, while it has jobs */
    struct victim_pool *pool;
    double drift;              /* of its jobs' keys */
    type_set spanned;          /* the types of their GPUs besides the pool's */
    struct link spanning_link; /* in victims.spanning, while it has jobs and such types */
};

/* The room that there would be with a victim gone, and all those behind it. */
struct room_step {
    const struct pending_entry *victim;
    struct tally_room room;
};

/* Steps from the worst victim on. */
struct step_list {
    struct room_step *items;
    size_t count, capacity;
};

/* The steps of a pool. */
struct room_steps {
    struct step_list for_singles;   /* those that leave a node more than any earlier one */
    struct step_list for_gangs;     /* those that add an idle GPU at a level that has too few */
    int32_t largest_gang;           /* for_gangs tells nothing of larger ones */
    int32_t idle_gpus[LEVEL_COUNT]; /* without any step, on the nodes of each level and above */
    /* They bound the room of claimants from this key on, and ahead of `until` if that is set. */
    const struct pending_entry *from, *until;
    uint64_t epoch;    /* the value of victims.epoch for which they hold */
    int64_t most_room; /* sched_most_room when they were found */
};

/* The running jobs of one partition on one type. */
struct victim_pool {
    struct link others;         /* the groups that have jobs, but for `steady` */
    struct victim_group steady; /* the group without drift that is on this type alone */
    struct victim_entry *worst; /* as last found by victims_worst; NULL once it has left */
    usec worst_at;              /* the time for which that holds */
    struct room_steps steps;    /* from the last failed tally */
};

struct victims {
    struct sched *sched;
    struct arena *arena;
    size_t pools_per_partition;    /* one for CPU jobs, and one for each GPU type */
    struct victim_pool *pools;     /* by partition + 1, then by type + 1 */
    struct intern_table group_ids; /* by pool, drift and spanned types */
    struct victim_group **groups;  /* by those ids */
    size_t group_capacity;
    struct link spanning;        /* the groups that have jobs on several types */
    struct room_step *tallied;   /* all steps of the last tally */
    struct victim_entry **heads; /* during a tally: the next victim of each group */
    size_t tallied_count, tallied_capacity, head_capacity;
    uint64_t epoch; /* grows with the first steps after all were dropped */
    bool in_pass;   /* failed tallies are remembered */
    bool has_steps; /* the steps of this epoch hold */
};

/* The order of a group's heap. */
static inline bool victims_worst_first(const struct heap_node *a, const struct heap_node *b,
                                       const void *now)
{
    return pending_key_before(&container_of(b, struct victim_entry, in_group)->pending,
                              &container_of(a, struct victim_entry, in_group)->pending,
                              *(const usec *)now);
}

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

/* For a claimant that does not fit on the type: false if it would lack room even with all the jobs
 * behind it gone. */
bool victims_may_make_room(struct victims *victims, const struct pending_entry *claimant, int type);

/* During a pass, such a failure is kept as the pool's steps. Meanwhile no key may change, and
 * victims_freed must be told of each job that leaves its GPUs for good. */
static inline void victims_begin_pass(struct victims *victims)
{
    victims->in_pass = true;
}

/* Forgets the steps, after a change that they may not survive. */
static inline void victims_drop_steps(struct victims *victims)
{
    victims->has_steps = false;
}

static inline void victims_end_pass(struct victims *victims)
{
    victims->in_pass = victims->has_steps = false;
}

/* A job has left its GPUs, so the steps now hold only for claimants ahead of it. Call it only with
 * `has_steps`. */
void victims_freed(struct victims *victims, const struct pending_entry *entry);

/* For a filter: whether its jobs have victims on one of `types`, and the steps may leave them room
 * there. Otherwise it drops from `types` those that have no room even now. Call it only with
 * `has_steps`, and not for jobs that span types. */
bool victims_may_leave_room(const struct victims *victims, const struct pending_entry *first,
                            type_set *types, const double *least, struct timed_class timed);

/* The job of the pool that goes last, if it goes after `claimant`; else NULL. */
static inline struct victim_entry *victims_last_behind(const struct victims *victims,
                                                       struct victim_pool *pool,
                                                       const struct pending_entry *claimant)
{
    struct victim_entry *worst = NULL;
    if (!list_empty(&pool->others))
        worst = victims_worst(victims, pool);
    else if (pool->steady.jobs)
        worst = container_of(pool->steady.jobs, struct victim_entry, in_group);
    return worst && pending_key_before(claimant, &worst->pending, sched_now(victims->sched)) ? worst
                                                                                             : NULL;
}

/* Whether the jobs of a group in victims.spanning are of the job's partition, and span to the type.
 */
static inline bool victims_span_to(const struct victim_group *group, const struct job *job,
                                   int type)
{
    const struct job *first = container_of(group->jobs, struct victim_entry, in_group)->pending.job;
    return type != NO_TYPE && group->spanned & type_bit(type) &&
           first->profile->demand.partition == job->profile->demand.partition;
}

/* The last of the jobs that span to the type, if it goes after `claimant` and after `worst`, which
 * may be NULL; else `worst`. */
struct victim_entry *victims_worst_spanning(const struct victims *victims,
                                            const struct pending_entry *claimant, int type,
                                            struct victim_entry *worst);

/* As victims_last_behind, for all jobs of the claimant's partition that are on a type. */
static inline struct victim_entry *
victims_worst_behind(const struct victims *victims, const struct pending_entry *claimant, int type)
{
    struct victim_entry *worst =
        victims_last_behind(victims, victims_pool(victims, claimant->job, type), claimant);
    return list_empty(&victims->spanning) ? worst
                                          : victims_worst_spanning(victims, claimant, type, worst);
}

#endif
