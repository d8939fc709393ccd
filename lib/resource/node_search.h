/* Finds the pool nodes that may have the GPUs, CPUs and memory for a part of a job, 64 at a time.
 * Amounts are compared by their levels, so the caller must check each pool node that is found. */
#ifndef RESOURCE_NODE_SEARCH_H
#define RESOURCE_NODE_SEARCH_H

#include "resource/capacity.h"

/* In a pool of up to this many nodes, a look at each that has idle GPUs costs less than finding the
 * levels. A fraction has far more nodes to look at. */
enum { FEW_POOL_NODES = 16 };

struct node_search {
    const struct capacity *capacity;
    const struct pool *pool;
    uint64_t bits;                 /* a pool node must have one of these in pool.by_room ... */
    const uint64_t *shares;        /* ... or be in this set, unless it is NULL */
    const uint64_t *cpus, *memory; /* it must be in both sets; NULL if they are not used */
};

/* The level of a free share of a GPU. Level 0 is left for pool nodes that offer none. */
static inline int fraction_level(int32_t free_share)
{
    return 1 + (int)((int64_t)free_share * (LEVEL_COUNT - 1) / WHOLE_GPU);
}

/* A level that rises by four whenever the count doubles. Counts up to 8 each have their own. */
static inline int count_level(int64_t count)
{
    if (count < 8)
        return count > 0 ? (int)count : 0;
    int shift = highest_bit((uint64_t)count) - 2, level = 4 * shift + (int)(count >> shift);
    return level < LEVEL_COUNT ? level : LEVEL_COUNT - 1;
}

/* The level of CPUs, in quarters. An amount that is one below a round one has its level. */
static inline int cpu_level(int64_t cpu_milli)
{
    return count_level((cpu_milli + 1) / 250);
}

/* The level of memory, in 64 MB, with the same rounding. */
static inline int memory_level(int64_t memory_mb)
{
    return count_level((memory_mb + 1) / 64);
}

/* Brings the levels of all pools up to date. Booking leaves that to the next search, since a job
 * that is released often gets its GPUs back first. */
void node_search_catch_up(const struct capacity *capacity);

/* The lowest bit in pool.by_room of a pool node with room for `units` of the demand. */
static inline int least_room_bit(const struct demand *demand, int32_t units)
{
    return demand->gpus ? idle_bit(units) : cpu_bit(demand_part(demand, demand->cpu_milli, 0));
}

/* Starts to look for pool nodes that have one of `bits`, and CPUs and memory for `units` of the
 * demand. */
static inline void node_search_start(struct node_search *search, const struct capacity *capacity,
                                     const struct pool *pool, const struct demand *demand,
                                     int32_t units, uint64_t bits)
{
    *search = (struct node_search){capacity, pool, .bits = bits};
    if ((demand->cpu_milli || demand->memory_mb) &&
        (pool->node_count > FEW_POOL_NODES || demand->share < WHOLE_GPU)) {
        if (*capacity->levels_clock <= capacity->clock)
            node_search_catch_up(capacity);
        int32_t gpus = demand->gpus ? units : 0;
        int64_t cpu_milli = demand_part(demand, demand->cpu_milli, gpus);
        int64_t memory_mb = demand_part(demand, demand->memory_mb, gpus);
        /* A gang's parts are rounded, which may leave a node one below its share. */
        search->cpus = level_sets_from(&pool->by_cpus, cpu_level(cpu_milli - 1));
        search->memory = level_sets_from(&pool->by_memory, memory_level(memory_mb - 1));
    }
}

/* Lets the search also find pool nodes on which a partly used GPU may hold the fraction. */
static inline void node_search_add_shared(struct node_search *search, int32_t share)
{
    if (*search->capacity->levels_clock <= search->capacity->clock)
        node_search_catch_up(search->capacity);
    search->shares = level_sets_from(&search->pool->by_most_share, fraction_level(share));
}

/* The position of the first such pool node at or after `from`, or NO_LEAF. */
static inline uint32_t node_search_next(const struct node_search *search, uint32_t from)
{
    const struct pool *pool = search->pool;
    if (!search->cpus && !search->shares)
        return mask_tree_next(&pool->by_room, from, search->bits);
    /* A pool often begins with a long run of full nodes, which the tree skips. */
    if (!from && !search->shares && pool->by_cpus.words > 1)
        from = mask_tree_next(&pool->by_room, 0, search->bits);
    uint64_t found = bits_from((int)(from % 64));
    for (uint32_t word = from / 64; word < pool->by_cpus.words; word++, found = UINT64_MAX) {
        if (search->cpus && !(found &= search->cpus[word] & search->memory[word]))
            continue;
        found &= mask_tree_word(&pool->by_room, word, search->bits) |
                 (search->shares ? search->shares[word] : 0);
        if (found)
            return 64 * word + (uint32_t)lowest_bit(found);
    }
    return NO_LEAF;
}

#endif
