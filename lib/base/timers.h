/* A priority queue of timers that can be moved and cancelled. Timers live inside their owners'
 * records. A zeroed queue is empty and a zeroed timer is not set. */
#ifndef BASE_TIMERS_H
#define BASE_TIMERS_H

#include "base/arena.h"
#include "base/usec.h"

struct timer {
    uint32_t position; /* in the queue, from 1 */
    uint32_t order;    /* the owner sets it; the lower fires first at one instant */
};

struct timer_entry {
    usec time;
    struct timer *timer;
};

struct timers {
    struct timer_entry *entries; /* a heap, from index 1 */
    size_t count, capacity;
};

/* Makes room for `count` timers, so that setting one cannot fail. */
MUST_USE bool timers_reserve(struct timers *timers, size_t count);
/* TIME_NEVER or later cancels. */
void timers_set(struct timers *timers, struct timer *timer, usec time);
/* Removes and returns the first timer if it is due by `now`, else NULL. */
struct timer *timers_pop(struct timers *timers, usec now);
void timers_free(struct timers *timers);

static inline usec timers_next(const struct timers *timers)
{
    return timers->count ? timers->entries[1].time : TIME_NEVER;
}

#endif
