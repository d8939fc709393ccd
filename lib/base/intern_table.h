/* Interning: each distinct byte string gets the next small number, from 0. A key may be text or a
 * struct without padding, and the table keeps a copy of it. A zeroed table is empty. */
#ifndef BASE_INTERN_TABLE_H
#define BASE_INTERN_TABLE_H

#include "base/hash_index.h"

#define NO_NAME UINT32_MAX

struct interned {
    const char *text; /* NUL-terminated, owned by the table, not aligned */
    uint32_t length;
};

struct intern_table {
    struct interned *items; /* by number */
    size_t count, capacity;
    struct hash_index index;
    struct arena arena;
};

/* The key's number, new or old; NO_NAME when out of memory. */
uint32_t intern(struct intern_table *table, const void *key, size_t length);
/* The key's number; NO_NAME if it is absent. */
uint32_t intern_find(const struct intern_table *table, const void *key, size_t length);
/* Starts to fetch what a search for the key will read. In a large table that is most of its time.
 */
void intern_prefetch(const struct intern_table *table, const void *key, size_t length);
/* Fills `copy` with the same keys under the same numbers. Free it whether or not this succeeds. */
MUST_USE bool intern_table_copy(struct intern_table *copy, const struct intern_table *table);
void intern_table_free(struct intern_table *table);

/* The key of that number; "" for NO_NAME. */
static inline const char *interned_text(const struct intern_table *table, uint32_t id)
{
    return id == NO_NAME ? "" : table->items[id].text;
}

#endif
