/* Items that each have a level from 0 to 63, with a bit set of the items at or above each level.
 * Conditions on several levels are then tested for 64 items at a time. */
#ifndef BASE_LEVEL_SETS_H
#define BASE_LEVEL_SETS_H

#include "base/arena.h"

#include <stdint.h>
#include <string.h>

enum { LEVEL_COUNT = 64 };

struct level_sets {
    uint8_t *levels; /* by item */
    uint64_t *sets;  /* by level, then a word for every 64 items */
    size_t words;    /* of one set */
};

/* All items start at level 0. Failure shows in the arena. */
static inline void level_sets_init(struct level_sets *sets, size_t items, struct arena *arena)
{
    sets->words = (items + 63) / 64;
    sets->levels = arena_array(arena, uint8_t, items);
    sets->sets = arena_array(arena, uint64_t, LEVEL_COUNT * sets->words);
    if (sets->sets)
        memset(sets->sets, 0xff, sets->words * sizeof *sets->sets);
}

static inline void level_sets_move(const struct level_sets *sets, size_t item, int level)
{
    int old = sets->levels[item], low = old < level ? old : level, high = old + level - low;
    sets->levels[item] = (uint8_t)level;
    size_t words = sets->words;
    uint64_t *word = sets->sets + (size_t)low * words + item / 64, bit = (uint64_t)1 << item % 64;
    for (int left = high - low; left; left--)
        *(word += words) ^= bit;
}

/* The set of the items at or above a level. That of level 0 also has bits beyond the last item. */
static inline const uint64_t *level_sets_from(const struct level_sets *sets, int level)
{
    return sets->sets + (size_t)level * sets->words;
}

#endif
