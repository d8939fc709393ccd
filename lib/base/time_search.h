/* Binary search in an array that is sorted by a time. */
#ifndef BASE_TIME_SEARCH_H
#define BASE_TIME_SEARCH_H

#include "base/usec.h"

#include <stddef.h>

/* How many of `count` items have a time of at most `time`. An item has `size` bytes, and its time
 * is `offset` bytes into it. */
static inline size_t times_up_to(const void *items, size_t count, size_t size, size_t offset,
                                 usec time)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (*(const usec *)(const void *)((const char *)items + middle * size + offset) <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The same, for an array of structs whose time is `member`. */
#define items_up_to(items, count, member, time)                                                    \
    times_up_to(items, count, sizeof *(items), offsetof(__typeof__(*(items)), member), time)

#endif
