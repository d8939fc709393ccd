/* The hash table: it finds an item's number by the item's key. The caller stores the items and
 * their keys, and supplies the comparison. A zeroed index is empty. */
#ifndef BASE_HASH_INDEX_H
#define BASE_HASH_INDEX_H

#include "base/arena.h"

#include <stdint.h>

struct hash_slot {
    uint32_t item_plus_1; /* 0 in an empty slot */
    uint32_t hash;
};

struct hash_index {
    struct hash_slot *slots; /* open addressing, at most two thirds full */
    size_t slot_count;
};

uint64_t hash_bytes(const void *bytes, size_t length);

MUST_USE bool hash_index_grow(struct hash_index *index, size_t count);
/* Empties a slot that is in use. Other slots may move. */
void hash_index_remove(struct hash_index *index, struct hash_slot *slot);
void hash_index_free(struct hash_index *index);

/* Makes room for `count` items in all. Slots move. False when out of memory. */
MUST_USE static inline bool hash_index_reserve(struct hash_index *index, size_t count)
{
    return count + count / 2 < index->slot_count || hash_index_grow(index, count);
}

/* The slot where the search for a hash begins. */
static inline struct hash_slot *hash_index_start(const struct hash_index *index, uint32_t hash)
{
    return &index->slots[(uint64_t)hash * index->slot_count >> 32];
}

/* Whether the item has the key that is sought. */
typedef bool hash_match(const void *sought, uint32_t item);

/* The slot of the item that matches, else the empty slot that the caller may fill to add one.
 * Room must have been reserved. */
static inline struct hash_slot *hash_index_find(const struct hash_index *index, uint32_t hash,
                                                hash_match *matches, const void *sought)
{
    struct hash_slot *slot = hash_index_start(index, hash);
    while (slot->item_plus_1 && (slot->hash != hash || !matches(sought, slot->item_plus_1 - 1)))
        if (++slot == index->slots + index->slot_count)
            slot = index->slots;
    return slot;
}

#endif
