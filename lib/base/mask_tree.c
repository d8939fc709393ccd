#include "base/mask_tree.h"

void mask_tree_init(struct mask_tree *tree, size_t leaves, struct arena *arena)
{
    *tree = (struct mask_tree){.leaves = arena_array(arena, uint64_t, leaves)};
    size_t blocks = leaves;
    do {
        blocks = blocks > MASK_BLOCK ? (blocks + MASK_BLOCK - 1) / MASK_BLOCK : 1;
        tree->levels[tree->height++] =
            (struct mask_level){arena_array(arena, struct mask_block, blocks), blocks};
    } while (blocks > 1);
}

uint32_t mask_tree_next(const struct mask_tree *tree, size_t from, uint64_t bits)
{
    int level = from || !tree->height ? 0 : tree->height - 1;
    uint64_t found;
    for (;; from = from / MASK_BLOCK + 1) {
        if (from / MASK_BLOCK >= tree->levels[level].count)
            return NO_LEAF;
        found = mask_block_parts(&tree->levels[level].blocks[from / MASK_BLOCK], bits) &
                bits_from((int)(from % MASK_BLOCK));
        if (found)
            break;
        if (++level == tree->height)
            return NO_LEAF;
    }
    size_t part = from - from % MASK_BLOCK + (size_t)lowest_bit(found);
    while (level--)
        part = part * MASK_BLOCK +
               (size_t)lowest_bit(mask_block_parts(&tree->levels[level].blocks[part], bits));
    return (uint32_t)part;
}
