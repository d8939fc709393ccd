#include "base/hash_index.h"

#include <endian.h>
#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* Fewer than eight bytes as a big-endian number, by reads that may overlap. */
static uint64_t last_word(const unsigned char *bytes, size_t length)
{
    if (!length)
        return 0;
    size_t last = length - 1, middle = length / 2;
    if (length < 4)
        return (uint64_t)bytes[0] << 8 * last | (uint64_t)bytes[middle] << 8 * (last - middle) |
               bytes[last];
    uint32_t head, tail;
    memcpy(&head, bytes, 4);
    memcpy(&tail, bytes + length - 4, 4);
    return (uint64_t)be32toh(head) << 8 * (length - 4) | be32toh(tail);
}

uint64_t hash_bytes(const void *bytes, size_t length)
{
    const unsigned char *next = bytes;
    uint64_t hash = mix(1, length), word;
    for (; length >= 8; next += 8, length -= 8) {
        memcpy(&word, next, 8);
        hash = mix(hash, word);
    }
    return mix(mix(hash, last_word(next, length)), 0);
}

static bool matches_none(const void *sought, uint32_t item)
{
    (void)sought;
    (void)item;
    return false;
}

bool hash_index_grow(struct hash_index *index, size_t count)
{
    size_t doubled = index->slot_count ? 2 * index->slot_count : 64, needed = count + count / 2 + 1;
    struct hash_index grown = {.slot_count = doubled > needed ? doubled : needed};
    if (!(grown.slots = array_zeroed(grown.slot_count, sizeof *grown.slots)))
        return false;
    for (size_t i = 0; i < index->slot_count; i++)
        if (index->slots[i].item_plus_1)
            *hash_index_find(&grown, index->slots[i].hash, matches_none, NULL) = index->slots[i];
    mem_free(index->slots);
    *index = grown;
    return true;
}

/* Moves back each later entry of the run that the gap would hide from a search. */
void hash_index_remove(struct hash_index *index, struct hash_slot *slot)
{
    struct hash_slot *gap = slot, *end = index->slots + index->slot_count;
    while ((slot = slot + 1 == end ? index->slots : slot + 1)->item_plus_1) {
        const struct hash_slot *start = hash_index_start(index, slot->hash);
        bool stays = gap < slot ? gap < start && start <= slot : gap < start || start <= slot;
        if (!stays) {
            *gap = *slot;
            gap = slot;
        }
    }
    gap->item_plus_1 = 0;
}

void hash_index_free(struct hash_index *index)
{
    mem_free(index->slots);
    *index = (struct hash_index){0};
}
