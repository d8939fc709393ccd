/* The pool nodes of a pool, grouped by what is free on them. Pool nodes of one class suit any job
 * equally, so one of them answers for all. */
#ifndef PLACE_NODE_CLASSES_H
#define PLACE_NODE_CLASSES_H

#include "base/heap.h"
#include "resource/capacity.h"

struct free_state {
    int64_t cpu_milli, memory_mb;
    uint64_t gpus; /* a 64-bit fingerprint of what is free on each */
};

struct node_class {
    struct free_state state;
    struct heap_node *members; /* the first in the cluster's order on top; NULL if unused */
    struct node_class *next;   /* in its hash bucket, or among the unused */
    uint64_t born, changed;    /* by classes.clock: when it got its state, and its first member */
    struct link recent;
};

struct class_member {
    struct heap_node in_class;
    struct node_class *class; /* NULL for a pool node that is full, or withdrawn */
};

struct node_classes {
    const struct capacity *capacity;
    const struct pool *pool;
    struct class_member *members; /* by pool node */
    struct node_class *slots, *unused;
    uint32_t slot_count; /* that were ever used */
    struct node_class **buckets;
    size_t bucket_count;
    uint64_t clock;
    struct link recent; /* those slots, the last changed last */
};

/* NULL when the arena fails. */
struct node_classes *node_classes_new(const struct capacity *capacity, const struct pool *pool,
                                      struct arena *arena);
/* Puts the pool node in the class of its present state. */
void node_classes_update(struct node_classes *classes, uint32_t position);
/* Takes it out of its class until its next update. */
void node_classes_withdraw(struct node_classes *classes, uint32_t position);

/* The position of the first pool node of a class that is in use. */
static inline uint32_t class_first(const struct node_classes *classes,
                                   const struct node_class *class)
{
    return (uint32_t)(container_of(class->members, struct class_member, in_class) -
                      classes->members);
}

#endif
