#include "report/repeated_ids.h"

#include "base/hash_index.h"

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

struct sought_hash {
    const uint64_t *hashes;
    uint64_t hash;
};

static bool has_hash(const void *sought, uint32_t item)
{
    const struct sought_hash *wanted = sought;
    return wanted->hashes[item] == wanted->hash;
}

bool id_list_count_repeats(const struct id_list *list, size_t *repeats)
{
    if (!list->unordered)
        return true;
    struct hash_index index = {0};
    if (!hash_index_reserve(&index, list->count))
        return false;
    for (size_t i = 0; i < list->count; i++) {
        struct sought_hash sought = {list->hashes, list->hashes[i]};
        struct hash_slot *slot = hash_index_find(&index, (uint32_t)sought.hash, has_hash, &sought);
        *repeats += slot->item_plus_1 != 0;
        *slot = (struct hash_slot){(uint32_t)i + 1, (uint32_t)sought.hash};
    }
    hash_index_free(&index);
    return true;
}

void id_list_free(struct id_list *list)
{
    mem_free(list->hashes);
    *list = (struct id_list){0};
}
