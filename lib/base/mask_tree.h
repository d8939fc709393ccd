/* An array of 64-bit masks in which the next one that has any of some bits is found in log time.
 * It suits masks with few bits each. */
#ifndef BASE_MASK_TREE_H
#define BASE_MASK_TREE_H

#include "base/arena.h"

#include <stdint.h>

#define NO_LEAF UINT32_MAX

enum { MASK_BLOCK = 64 }; /* leaves to a block */

struct mask_tree {
    uint64_t *leaves;   /* the masks */
    uint64_t *with_bit; /* by block and then by bit: which of the block's leaves have that bit */
    uint64_t *unions;   /* a binary tree over the blocks, from index 1: the union of their masks */
    size_t width;       /* a power of two, and the index of block 0 in `unions` */
};

/* All masks start as 0. Failure shows in the arena. */
void mask_tree_init(struct mask_tree *tree, size_t leaves, struct arena *arena);
/* The first leaf at or after `from` that has one of `bits`, or NO_LEAF. */
uint32_t mask_tree_next(const struct mask_tree *tree, size_t from, uint64_t bits);

static inline uint64_t bits_from(int lowest)
{
    return UINT64_MAX << lowest;
}

static inline int lowest_bit(uint64_t bits)
{
    return __builtin_ctzll(bits);
}

static inline int highest_bit(uint64_t bits)
{
    return 63 - __builtin_clzll(bits);
}

static inline void mask_tree_set(struct mask_tree *tree, size_t leaf, uint64_t mask)
{
    size_t at = tree->width + leaf / MASK_BLOCK;
    uint64_t *with_bit = tree->with_bit + leaf / MASK_BLOCK * 64, all = tree->unions[at];
    for (uint64_t changed = tree->leaves[leaf] ^ mask; changed; changed &= changed - 1) {
        int bit = lowest_bit(changed);
        with_bit[bit] ^= (uint64_t)1 << leaf % MASK_BLOCK;
        all = (all & ~((uint64_t)1 << bit)) | (uint64_t)(with_bit[bit] != 0) << bit;
    }
    tree->leaves[leaf] = mask;
    for (; at && tree->unions[at] != all; at /= 2) {
        tree->unions[at] = all;
        all |= tree->unions[at ^ 1];
    }
}

static inline uint64_t mask_tree_union(const struct mask_tree *tree)
{
    return tree->unions[1];
}

#endif
