/* HiveD's buddy allocation. A cell of level k is 2^k GPUs of one node, at a multiple of its size.
 * Cells are promised first and bound to GPUs later, and no binding may break another promise. */
#ifndef PLACE_BUDDY_H
#define PLACE_BUDDY_H

#include "resource/capacity.h"

enum { CELL_LEVELS = 24 }; /* 2^24 is above MAX_GPUS */

/* One for each GPU. It describes the unbound block of GPUs that begins there, if any. */
struct buddy_block {
    struct link link; /* in buddy_type.unbound */
    int level;        /* -1 if no unbound block begins here */
};

struct buddy_type {
    struct link unbound[CELL_LEVELS]; /* the unbound blocks, by level */
    int64_t spare[CELL_LEVELS];       /* by level: unbound blocks less promised cells */
};

struct buddy {
    const struct capacity *capacity;
    struct buddy_block *blocks; /* by GPU */
    struct buddy_type *types;   /* by GPU type */
};

/* Starts with all GPUs unbound and nothing promised. False when out of memory. */
MUST_USE bool buddy_init(struct buddy *buddy, const struct capacity *capacity, struct arena *arena);
/* Promises a cell. False, with nothing changed, if the earlier promises leave no such cell. */
bool buddy_promise(struct buddy *buddy, int type, int level);

/* The next place after `gpu` at which a promised cell may be bound, those that split the least
 * first. NO_GPU begins and ends the walk. */
uint32_t buddy_next(const struct buddy *buddy, int type, int level, uint32_t gpu);
/* Whether a promised cell can be bound at `gpu` without breaking another promise. */
bool buddy_may_bind(const struct buddy *buddy, int level, uint32_t gpu);
/* Binds a promised cell to the GPUs from `gpu` on. */
void buddy_bind(struct buddy *buddy, int level, uint32_t gpu);
/* Frees the GPUs of a bound cell, which stays promised. */
void buddy_unbind(struct buddy *buddy, int level, uint32_t gpu);

#endif
