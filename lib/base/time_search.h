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
    const char *times = (const char *)items + offset;
    size_t low = 0;
    /* The steps do not branch on the times, which no processor could predict. */
    for (; count > 1; count -= count / 2)
        low +=
            *(const usec *)(const void *)(times + (low + count / 2) * size) <= time ? count / 2 : 0;
    return low + (count && *(const usec *)(const void *)(times + low * size) <= time);
}

/* The same, for an array of structs whose time is `member`. */
#define items_up_to(items, count, member, time)                                                    \
    times_up_to(items, count, sizeof *(items), offsetof(__typeof__(*(items)), member), time)

#endif
