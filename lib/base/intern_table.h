/* Interning: each distinct byte string gets the next small number, from 0. A key may be text or a
 * struct without padding. A zeroed table is empty and ready. */
#ifndef BASE_INTERN_TABLE_H
#define BASE_INTERN_TABLE_H

#include "base/arena.h"

#include <stdint.h>

#define NO_NAME UINT32_MAX

struct interned {
    const char *text; /* NUL-terminated, owned by the table, not aligned */
    uint32_t length, hash;
};

struct intern_table {
    struct interned *items;
    size_t count, capacity;
    uint32_t *slots; /* item + 1; 0 is empty */
    size_t slot_count;
    struct arena arena;
};

/* The key's number, new or old; NO_NAME when out of memory. */
uint32_t intern(struct intern_table *names, const void *key, size_t length);
/* NO_NAME if absent. */
uint32_t intern_find(const struct intern_table *names, const void *key, size_t length);
void intern_table_free(struct intern_table *names);

static inline const char *interned_text(const struct intern_table *names, uint32_t id)
{
    return id == NO_NAME ? "" : names->items[id].text;
}

uint64_t hash_bytes(const void *bytes, size_t length);

#endif
