/* A set of nodes: an array of words with a bit for each node of the cluster. */
#ifndef POLICY_SLURM_NODE_SET_H
#define POLICY_SLURM_NODE_SET_H

#include "base/mask_tree.h"

typedef uint64_t node_word;

/* The node's bit in its word. */
static inline node_word node_bit(uint32_t node)
{
    return (node_word)1 << node % 64;
}

static inline bool node_set_has(const node_word *set, uint32_t node)
{
    return set[node / 64] >> node % 64 & 1;
}

static inline void node_set_put(node_word *set, uint32_t node, bool member)
{
    set[node / 64] = (set[node / 64] & ~node_bit(node)) | (node_word)member << node % 64;
}

static inline bool node_set_is_empty(const node_word *set, size_t words)
{
    while (words && !set[words - 1])
        words--;
    return !words;
}

/* The first node of a word that is not 0. */
static inline uint32_t node_of_word(size_t word, node_word bits)
{
    return (uint32_t)(word * 64) + (uint32_t)lowest_bit(bits);
}

#endif
