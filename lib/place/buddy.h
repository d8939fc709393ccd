/* HiveD's buddy allocation. A cell of level k is 2^k GPUs of one node, at a multiple of its size.
 * Cells are promised first and bound to GPUs later, and no binding may break another promise. */
#ifndef PLACE_BUDDY_H
#define PLACE_BUDDY_H

#include "resource/capacity.h"

enum { CELL_LEVELS = 24 }; /* 2^24 is above MAX_GPUS */

/* By GPU. It is in a list while an unbound cell begins there. */
struct buddy_block {
    struct link link;
    int level; /* -1 otherwise */
};

struct buddy_type {
    struct link unbound[CELL_LEVELS];
    int64_t spare[CELL_LEVELS]; /* unbound cells of just that level, less those promised */
};

struct buddy {
    const struct capacity *capacity;
    struct buddy_block *blocks;
    struct buddy_type *types;
};

MUST_USE bool buddy_init(struct buddy *buddy, const struct capacity *capacity, struct arena *arena);
/* False, with nothing changed, if the earlier promises leave no such cell. */
bool buddy_promise(struct buddy *buddy, int type, int level);

/* The next place after `gpu` at which a promised cell may be bound, those that split the least
 * first. NO_GPU begins and ends the walk. */
uint32_t buddy_next(const struct buddy *buddy, int type, int level, uint32_t gpu);
bool buddy_may_bind(const struct buddy *buddy, int level, uint32_t gpu);
void buddy_bind(struct buddy *buddy, int level, uint32_t gpu);
void buddy_unbind(struct buddy *buddy, int level, uint32_t gpu);

#endif
