/* Finds the pool nodes that may have the GPUs, CPUs and memory for a part of a job, 64 at a time.
 * Amounts are compared by their levels, so the caller must check each pool node that is found. */
#ifndef RESOURCE_NODE_SEARCH_H
#define RESOURCE_NODE_SEARCH_H

#include "resource/capacity.h"

struct node_search {
    const struct pool *pool;
    uint64_t bits;                 /* a pool node must have one of these in pool.by_room ... */
    const uint64_t *shares;        /* ... or be in this set, unless it is NULL */
    const uint64_t *cpus, *memory; /* it must be in both sets; NULL if the job needs neither */
};

/* The lowest bit in pool.by_room of a pool node with room for `units` of the demand. */
static inline int least_room_bit(const struct demand *demand, int32_t units)
{
    return demand->gpus ? idle_bit(units) : cpu_bit(demand_part(demand, demand->cpu_milli, 0));
}

/* Looks for pool nodes that have one of `bits`, and CPUs and memory for `units` of the demand. */
static inline struct node_search node_search(const struct pool *pool, const struct demand *demand,
                                             int32_t units, uint64_t bits)
{
    struct node_search search = {pool, .bits = bits};
    if (demand->cpu_milli || demand->memory_mb) {
        /* A gang's parts are rounded, which may leave a node one below its share. */
        int64_t cpu_milli = demand_part(demand, demand->cpu_milli, units);
        int64_t memory_mb = demand_part(demand, demand->memory_mb, units);
        search.cpus = level_sets_from(&pool->by_cpus, cpu_level(cpu_milli - 1));
        search.memory = level_sets_from(&pool->by_memory, memory_level(memory_mb - 1));
    }
    return search;
}

/* Lets the search also find pool nodes on which a partly used GPU may hold the fraction. */
static inline void node_search_add_shared(struct node_search *search, int32_t share)
{
    search->shares = level_sets_from(&search->pool->by_most_share, fraction_level(share));
}

/* The position of the first such pool node at or after `from`, or NO_LEAF. */
static inline uint32_t node_search_next(const struct node_search *search, uint32_t from)
{
    const struct pool *pool = search->pool;
    if (!search->cpus && !search->shares)
        return mask_tree_next(&pool->by_room, from, search->bits);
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
