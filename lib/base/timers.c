#include "base/timers.h"

#include <stdlib.h>

static bool fires_before(const struct timer_entry *a, const struct timer_entry *b)
{
    return a->time != b->time ? a->time < b->time : a->timer->order < b->timer->order;
}

static void put(struct timers *timers, size_t position, struct timer_entry entry)
{
    timers->entries[position] = entry;
    entry.timer->position = (uint32_t)position;
}

/* Fills the hole at `position` with `entry`, moving it up or down to where it belongs. */
static void settle(struct timers *timers, size_t position, struct timer_entry entry)
{
    struct timer_entry *entries = timers->entries;
    for (; position > 1 && fires_before(&entry, &entries[position / 2]); position /= 2)
        put(timers, position, entries[position / 2]);
    for (size_t child; (child = position * 2) <= timers->count; position = child) {
        child += child < timers->count && fires_before(&entries[child + 1], &entries[child]);
        if (!fires_before(&entries[child], &entry))
            break;
        put(timers, position, entries[child]);
    }
    put(timers, position, entry);
}

bool timers_reserve(struct timers *timers, size_t count)
{
    return array_reserve(timers->entries, timers->capacity, count + 1);
}

void timers_set(struct timers *timers, struct timer *timer, usec time)
{
    size_t position = timer->position;
    if (time < TIME_NEVER) {
        settle(timers, position ? position : ++timers->count, (struct timer_entry){time, timer});
    } else if (position) {
        timer->position = 0;
        struct timer_entry last = timers->entries[timers->count--];
        if (last.timer != timer)
            settle(timers, position, last);
    }
}

struct timer *timers_pop(struct timers *timers, usec now)
{
    if (!timers->count || timers->entries[1].time > now)
        return NULL;
    struct timer *timer = timers->entries[1].timer;
    timers_set(timers, timer, TIME_NEVER);
    return timer;
}

void timers_free(struct timers *timers)
{
    mem_free(timers->entries);
    *timers = (struct timers){0};
}
