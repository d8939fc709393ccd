/* The pool nodes of a pool, grouped by what is free on them. Pool nodes of one group suit any job
 * equally, so one of them answers for all. */
#ifndef PLACE_GROUPS_H
#define PLACE_GROUPS_H

#include "base/heap.h"
#include "resource/capacity.h"

struct free_state {
    int64_t cpu_milli, memory_mb;
    uint64_t gpus; /* a 64-bit fingerprint of what is free on each */
};

struct group {
    struct free_state state;
    struct heap_node *members; /* the first in the cluster's order on top; NULL if unused */
    struct group *next;        /* in its hash bucket, or among the unused */
    uint64_t born, changed;    /* by groups.clock: when it got its state, and its first member */
    struct link recent;
};

struct group_member {
    struct heap_node in_group;
    struct group *group; /* NULL for a pool node that is full, or withdrawn */
};

struct groups {
    const struct capacity *capacity;
    const struct pool *pool;
    struct group_member *members; /* by pool node */
    struct group *slots, *unused;
    uint32_t slot_count; /* that were ever used */
    struct group **buckets;
    size_t bucket_count;
    uint64_t clock;
    struct link recent; /* those slots, the last changed last */
};

/* NULL when the arena fails. */
struct groups *groups_new(const struct capacity *capacity, const struct pool *pool,
                          struct arena *arena);
/* Puts the pool node in the group of its present state. */
void groups_update(struct groups *groups, uint32_t position);
/* Takes it out of its group until its next update. */
void groups_withdraw(struct groups *groups, uint32_t position);

/* The position of the first pool node of a group that is in use. */
static inline uint32_t group_first(const struct groups *groups, const struct group *group)
{
    return (uint32_t)(container_of(group->members, struct group_member, in_group) -
                      groups->members);
}

#endif
