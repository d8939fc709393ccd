#include "base/intern_table.h"

#include <string.h>

struct sought_key {
    const struct intern_table *table;
    const void *key;
    size_t length;
};

static bool has_key(const void *context, uint32_t id)
{
    const struct sought_key *sought = context;
    const struct interned *item = &sought->table->items[id];
    return item->length == sought->length && !memcmp(item->text, sought->key, sought->length);
}

uint32_t intern(struct intern_table *table, const void *key, size_t length)
{
    if (!hash_index_reserve(&table->index, table->count + 1))
        return NO_NAME;
    uint32_t hash = (uint32_t)hash_bytes(key, length);
    struct hash_slot *slot =
        hash_index_find(&table->index, hash, has_key, &(struct sought_key){table, key, length});
    if (!slot->item_plus_1) {
        const char *copy = arena_text(&table->arena, key, length);
        if (!copy || !array_reserve(table->items, table->capacity, table->count + 1))
            return NO_NAME;
        table->items[table->count++] = (struct interned){copy, (uint32_t)length};
        *slot = (struct hash_slot){(uint32_t)table->count, hash};
    }
    return slot->item_plus_1 - 1;
}

uint32_t intern_find(const struct intern_table *table, const void *key, size_t length)
{
    if (!table->count)
        return NO_NAME;
    struct sought_key sought = {table, key, length};
    uint32_t hash = (uint32_t)hash_bytes(key, length);
    return hash_index_find(&table->index, hash, has_key, &sought)->item_plus_1 - 1;
}

void intern_prefetch(const struct intern_table *table, const void *key, size_t length)
{
    if (table->count)
        __builtin_prefetch(hash_index_start(&table->index, (uint32_t)hash_bytes(key, length)));
}

bool intern_table_copy(struct intern_table *copy, const struct intern_table *table)
{
    *copy = (struct intern_table){0};
    for (size_t id = 0; id < table->count; id++)
        if (intern(copy, table->items[id].text, table->items[id].length) == NO_NAME)
            return false;
    return true;
}

void intern_table_free(struct intern_table *table)
{
    mem_free(table->items);
    hash_index_free(&table->index);
    arena_free(&table->arena);
    *table = (struct intern_table){0};
}
