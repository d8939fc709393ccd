/* The pool nodes of a pool, grouped by what is free on them. Pool nodes of one class suit any job
 * equally, so one of them answers for all. */
#ifndef PLACE_NODE_CLASSES_H
#define PLACE_NODE_CLASSES_H

#include "base/hash_index.h"
#include "base/heap.h"
#include "resource/capacity.h"

/* What is free on a pool node. */
struct free_state {
    int64_t cpu_milli, memory_mb;
    uint64_t gpus; /* a fingerprint of the free share of each GPU */
};

struct node_class {
    struct free_state state;
    struct heap_node *members;      /* the first in the cluster's order on top; NULL if unused */
    struct node_class *next_unused; /* in node_classes.unused */
    uint64_t born;                  /* node_classes.clock when it got its state */
    uint64_t changed;               /* node_classes.clock when its first member last changed */
    struct link recent;             /* in node_classes.recent */
};

struct node_class_member {
    struct heap_node in_class;
    struct node_class *class; /* NULL for a pool node that is full, or withdrawn */
};

struct node_classes {
    const struct capacity *capacity;
    const struct pool *pool;
    struct node_class_member *members; /* by pool node */
    struct node_class *slots;          /* room for a class per pool node */
    uint32_t slot_count;               /* of slots that were ever used */
    struct node_class *unused;         /* slots that have lost all their members */
    struct hash_index by_state;        /* the slots in use; of fixed size, in the arena */
    uint64_t clock;                    /* counts changes */
    struct link recent;                /* all slots that were ever used, the last changed last */
};

/* Classifies a pool's nodes as they are now. NULL when the arena fails. */
struct node_classes *node_classes_new(const struct capacity *capacity, const struct pool *pool,
                                      struct arena *arena);
/* Moves a pool node to the class of its present state. */
void node_classes_update(struct node_classes *classes, uint32_t position);
/* Takes a pool node out of its class until its next update. */
void node_classes_withdraw(struct node_classes *classes, uint32_t position);

/* The position of the first pool node of a class that is in use. */
static inline uint32_t class_first(const struct node_classes *classes,
                                   const struct node_class *class)
{
    return (uint32_t)(container_of(class->members, struct node_class_member, in_class) -
                      classes->members);
}

#endif
