/* The running jobs that may be preempted, by partition and GPU type, with the worst key first. */
#ifndef POLICY_COMMON_VICTIMS_H
#define POLICY_COMMON_VICTIMS_H

#include "policy/common/pending_queue.h"

/* A job's place among the victims. It starts zeroed. */
struct victim_entry {
    struct pending_entry pending; /* holds its key, whether or not it is in a pending queue */
    struct heap_node in_group;
    struct victim_group *group; /* NULL while it is not among them */
};

/* Running jobs of one pool whose keys drift alike, so that their order never changes. */
struct victim_group {
    struct heap_node *jobs;
    struct link link; /* in its pool's `groups`, while it has jobs */
};

/* The running jobs of one partition on one type. */
struct victim_pool {
    struct link groups;         /* those that have jobs */
    struct victim_group steady; /* the group without drift */
};

struct victims {
    struct sched *sched;
    struct arena *arena;
    size_t pools_per_partition;    /* one for CPU jobs, and one for each GPU type */
    struct victim_pool *pools;     /* by partition + 1, then by type + 1 */
    struct intern_table group_ids; /* by pool and drift */
    struct victim_group **groups;  /* by those ids */
    size_t group_capacity;
};

/* victims_free also accepts a zeroed struct. */
MUST_USE bool victims_init(struct victims *victims, const struct policy_setup *setup);
void victims_free(struct victims *victims);

/* Adds a running job, whose key is set. Returns false if memory runs out. */
MUST_USE bool victims_add(struct victims *victims, struct victim_entry *entry);
/* Removes a job. An entry that is not among the victims is left as it is. */
void victims_remove(struct victims *victims, struct victim_entry *entry);
/* The running job on `type` that goes last in the partition of `claimant`, if it goes after
 * `claimant`; else NULL. */
struct victim_entry *victims_worst_behind(const struct victims *victims,
                                          const struct pending_entry *claimant, int type);

#endif
