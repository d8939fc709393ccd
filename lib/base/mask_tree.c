#include "base/mask_tree.h"

void mask_tree_init(struct mask_tree *tree, size_t leaves, struct arena *arena)
{
    size_t blocks = (leaves + MASK_BLOCK - 1) / MASK_BLOCK;
    for (tree->width = 1; tree->width < blocks;)
        tree->width *= 2;
    tree->leaves = arena_array(arena, uint64_t, leaves);
    tree->with_bit = arena_array(arena, uint64_t, 64 * blocks);
    tree->unions = arena_array(arena, uint64_t, 2 * tree->width);
}

/* A bit for each leaf of the block that has one of `bits`. */
static uint64_t leaves_with(const struct mask_tree *tree, size_t block, uint64_t bits)
{
    uint64_t leaves = 0;
    for (bits &= tree->unions[tree->width + block]; bits; bits &= bits - 1)
        leaves |= tree->with_bit[64 * block + (size_t)lowest_bit(bits)];
    return leaves;
}

/* The first block at or after `from` that has one of `bits`, or else the tree's width. */
static size_t next_block(const struct mask_tree *tree, size_t from, uint64_t bits)
{
    if (from >= tree->width)
        return tree->width;
    size_t at = from ? tree->width + from : 1;
    while (!(tree->unions[at] & bits)) {
        while (at & 1)
            at /= 2;
        if (!at)
            return tree->width;
        at++;
    }
    while (at < tree->width)
        at = 2 * at + !(tree->unions[2 * at] & bits);
    return at - tree->width;
}

uint32_t mask_tree_next(const struct mask_tree *tree, size_t from, uint64_t bits)
{
    size_t block = from / MASK_BLOCK;
    uint64_t found = 0;
    if (from % MASK_BLOCK && block < tree->width) {
        found = leaves_with(tree, block, bits) & bits_from((int)(from % MASK_BLOCK));
        block += !found;
    }
    if (!found) {
        if ((block = next_block(tree, block, bits)) == tree->width)
            return NO_LEAF;
        found = leaves_with(tree, block, bits);
    }
    return (uint32_t)(block * MASK_BLOCK) + (uint32_t)lowest_bit(found);
}
