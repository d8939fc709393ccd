/* A sort for hot paths, whose items are mostly few or nearly in order. qsort is slow on those. */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include <stdalign.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum { SORT_ITEM_BYTES = 32 };

/* As qsort. Small items are sorted by insertion, with the comparison built in, for as long as that
 * takes few moves. It always does for up to 16 items. */
static inline __attribute__((always_inline)) void
sort_few(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    size_t moves = 0, sorted = 1;
    for (; sorted < count && moves <= 64 + 4 * sorted && size <= SORT_ITEM_BYTES; sorted++) {
        char *at = (char *)items + sorted * size;
        alignas(max_align_t) char item[SORT_ITEM_BYTES];
        memcpy(item, at, size);
        for (; at != items && compare(item, at - size) < 0; at -= size, moves++)
            memcpy(at, at - size, size);
        memcpy(at, item, size);
    }
    if (sorted < count)
        qsort(items, count, size, compare);
}

#endif
