#include "report/repeated_ids.h"

#include "base/arena.h"

#include <string.h>

bool id_list_add(struct id_list *list, const char *id, size_t length, uint64_t hash)
{
    if (!array_reserve(list->hashes, list->capacity, list->count + 1))
        return false;
    list->hashes[list->count++] = hash;
    list->unordered = list->unordered || length > sizeof list->last || length < list->last_length ||
                      (length == list->last_length && memcmp(id, list->last, length) <= 0);
    if (!list->unordered)
        memcpy(list->last, id, list->last_length = length);
    return true;
}

bool id_list_count_repeats(const struct id_list *list, size_t *repeats)
{
    if (!list->unordered)
        return true;
    size_t size = 2 * list->count;
    uint64_t *slots = array_zeroed(size, sizeof *slots); /* open addressing; 0 is a free slot */
    if (!slots)
        return false;
    for (size_t i = 0; i < list->count; i++) {
        uint64_t hash = list->hashes[i] | 1;
        size_t slot = (hash >> 1) % size;
        while (slots[slot] && slots[slot] != hash)
            slot = slot + 1 < size ? slot + 1 : 0;
        *repeats += slots[slot] == hash;
        slots[slot] = hash;
    }
    mem_free(slots);
    return true;
}

void id_list_free(struct id_list *list)
{
    mem_free(list->hashes);
    *list = (struct id_list){0};
}
