/* An array of 64-bit masks in which the next one that has any of some bits is found in log time.
 * It suits masks with few bits each. */
#ifndef BASE_MASK_TREE_H
#define BASE_MASK_TREE_H

#include "base/arena.h"

#include <stdint.h>

#define NO_LEAF UINT32_MAX

enum { MASK_BLOCK = 64, MASK_LEVELS = 6 }; /* 64^6 is above NO_LEAF */

/* Up to MASK_BLOCK parts: leaves, or blocks of the level below. */
struct mask_block {
    uint64_t all;          /* the union of their masks */
    uint64_t with_bit[64]; /* by bit: which parts have it */
};

struct mask_tree {
    uint64_t *leaves; /* the masks */
    int height;
    struct mask_level {
        struct mask_block *blocks;
        size_t count;
    } levels[MASK_LEVELS]; /* from the blocks of leaves up to a single block */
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

/* A bit for each part of the block that has one of `bits`. */
static inline uint64_t mask_block_parts(const struct mask_block *block, uint64_t bits)
{
    uint64_t parts = 0;
    for (bits &= block->all; bits; bits &= bits - 1)
        parts |= block->with_bit[lowest_bit(bits)];
    return parts;
}

/* Which of the 64 leaves from 64 * `word` on have one of `bits`. */
static inline uint64_t mask_tree_word(const struct mask_tree *tree, size_t word, uint64_t bits)
{
    return mask_block_parts(&tree->levels[0].blocks[word], bits);
}

static inline void mask_tree_set(struct mask_tree *tree, size_t leaf, uint64_t mask)
{
    uint64_t changed = tree->leaves[leaf] ^ mask;
    tree->leaves[leaf] = mask;
    for (; changed; changed &= changed - 1) {
        int bit = lowest_bit(changed);
        /* 1 while the part has gained or lost the bit. A branch on it would be hard to predict. */
        uint64_t flips = 1;
        size_t part = leaf;
        for (int level = 0; level < tree->height; level++, part /= MASK_BLOCK) {
            struct mask_block *block = &tree->levels[level].blocks[part / MASK_BLOCK];
            uint64_t before = block->with_bit[bit], after = before ^ flips << part % MASK_BLOCK;
            block->with_bit[bit] = after;
            flips = !before != !after;
            block->all ^= flips << bit;
        }
    }
}

static inline uint64_t mask_tree_union(const struct mask_tree *tree)
{
    return tree->levels[tree->height - 1].blocks->all;
}

#endif
