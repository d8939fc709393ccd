#include "policy/slurm/reserved_nodes.h"

#include "base/order.h"

#include <stdlib.h>
#include <string.h>

static int by_start(const void *left, const void *right)
{
    const struct reserved_set *a = left, *b = right;
    return COMPARE(a->row->start, b->row->start);
}

/* A row's nodes are in rising order. */
static void pack_nodes(struct reserved_set *set, const struct reserved_nodes *reserved,
                       struct arena *arena)
{
    const uint32_t *nodes = reserved->table->ids + set->row->nodes.first;
    size_t count = set->row->nodes.count;
    set->words =
        arena_array(arena, struct reserved_word, count < reserved->words ? count : reserved->words);
    for (size_t i = 0; set->words && i < count; i++) {
        set->word_count += !i || nodes[i] / 64 != nodes[i - 1] / 64;
        set->words[set->word_count - 1].at = nodes[i] / 64;
        set->words[set->word_count - 1].nodes |= node_bit(nodes[i]);
    }
}

bool reserved_nodes_init(struct reserved_nodes *reserved, const struct reservations *table,
                         size_t words, struct arena *arena)
{
    *reserved = (struct reserved_nodes){table, NULL, words, arena_array(arena, node_word, words)};
    struct reserved_set *sets = arena_array(arena, struct reserved_set, table->count);
    for (size_t r = 0; !arena->failed && r < table->count; r++) {
        sets[r].row = &table->rows[r];
        pack_nodes(&sets[r], reserved, arena);
    }
    if (arena->failed)
        return false;
    qsort(sets, table->count, sizeof *sets, by_start);
    for (size_t r = table->count; r--;) {
        sets[r].next = reserved->first;
        reserved->first = &sets[r];
    }
    return true;
}

bool reserved_nodes_drop(struct reserved_nodes *reserved, const struct reservation_rights *rights,
                         usec now, usec start, usec end, node_word *nodes)
{
    bool confined = start < rights->confined_until;
    node_word dropped = 0;
    if (confined)
        memset(reserved->within, 0, reserved->words * sizeof *reserved->within);
    for (struct reserved_set **link = &reserved->first, *set;
         (set = *link) && set->row->start < end;) {
        if (set->row->end <= now) {
            *link = set->next;
            continue;
        }
        link = &set->next;
        if (set->row->end <= start)
            continue;
        bool admits = reservation_admits(reserved->table, rights, set->row);
        bool holds = confined && set->row->name == rights->name && set->row->start <= start;
        for (const struct reserved_word *word = set->words; word < set->words + set->word_count;
             word++)
            if (!admits) {
                dropped |= nodes[word->at] & word->nodes;
                nodes[word->at] &= ~word->nodes;
            } else if (holds) {
                reserved->within[word->at] |= word->nodes;
            }
    }
    for (size_t word = 0; confined && word < reserved->words; word++) {
        dropped |= nodes[word] & ~reserved->within[word];
        nodes[word] &= reserved->within[word];
    }
    return dropped;
}
