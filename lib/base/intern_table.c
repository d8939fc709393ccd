#include "base/intern_table.h"

#include <stdlib.h>
#include <string.h>

static uint64_t stir(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

uint64_t hash_bytes(const void *bytes, size_t length)
{
    const unsigned char *next = bytes;
    uint64_t hash = stir(1, length), word;
    for (; length >= 8; next += 8, length -= 8) {
        memcpy(&word, next, 8);
        hash = stir(hash, word);
    }
    for (word = 0; length; length--)
        word = word << 8 | *next++;
    return stir(stir(hash, word), 0);
}

static uint32_t *slot_of(const struct intern_table *names, const void *key, size_t length,
                         uint32_t hash)
{
    for (size_t at = hash;; at++) {
        uint32_t *slot = &names->slots[at & (names->slot_count - 1)];
        if (!*slot)
            return slot;
        const struct interned *item = &names->items[*slot - 1];
        if (item->hash == hash && item->length == length && !memcmp(item->text, key, length))
            return slot;
    }
}

static bool widen(struct intern_table *names)
{
    size_t slot_count = names->slot_count ? names->slot_count * 2 : 64;
    uint32_t *slots = array_zeroed(slot_count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t id = 0; id < names->count; id++) {
        size_t at = names->items[id].hash;
        while (slots[at & (slot_count - 1)])
            at++;
        slots[at & (slot_count - 1)] = (uint32_t)id + 1;
    }
    mem_free(names->slots);
    names->slots = slots;
    names->slot_count = slot_count;
    return true;
}

uint32_t intern(struct intern_table *names, const void *key, size_t length)
{
    if (names->count * 2 >= names->slot_count && !widen(names))
        return NO_NAME;
    uint32_t hash = (uint32_t)hash_bytes(key, length);
    uint32_t *slot = slot_of(names, key, length, hash);
    if (!*slot) {
        const char *copy = arena_text(&names->arena, key, length);
        if (!copy || !array_reserve(names->items, names->capacity, names->count + 1))
            return NO_NAME;
        names->items[names->count++] = (struct interned){copy, (uint32_t)length, hash};
        *slot = (uint32_t)names->count;
    }
    return *slot - 1;
}

uint32_t intern_find(const struct intern_table *names, const void *key, size_t length)
{
    if (!names->count)
        return NO_NAME;
    return *slot_of(names, key, length, (uint32_t)hash_bytes(key, length)) - 1;
}

void intern_table_free(struct intern_table *names)
{
    mem_free(names->items);
    mem_free(names->slots);
    arena_free(&names->arena);
    *names = (struct intern_table){0};
}
