/* Private to the index: what building, booking and grouping have in common. */
#ifndef RESOURCE_POOLS_H
#define RESOURCE_POOLS_H

#include "base/random.h"
#include "resource/capacity.h"

/* Brings every pool that has the node up to date with it. */
void capacity_reindex(struct capacity *capacity, uint32_t node);

static inline void capacity_mark_idle(struct capacity *capacity, uint32_t gpu, bool idle)
{
    uint64_t *word = &capacity->idle_bits[gpu / 64], bit = (uint64_t)1 << gpu % 64;
    *word = idle ? *word | bit : *word & ~bit;
    mask_tree_set(&capacity->idle_words, gpu / 64, *word != 0);
}

static inline uint64_t scramble(uint64_t bits)
{
    return rng_next(&(struct rng){bits});
}

#endif
