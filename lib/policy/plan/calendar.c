#include "policy/plan/calendar.h"

#include <stdlib.h>
#include <string.h>

bool calendar_reset(struct calendar *calendar, usec from, int64_t whole)
{
    if (!array_reserve(calendar->steps, calendar->capacity, 1))
        return false;
    calendar->steps[0] = (struct calendar_step){from, calendar->whole = whole};
    calendar->count = 1;
    return true;
}

void calendar_free(struct calendar *calendar)
{
    mem_free(calendar->steps);
}

size_t calendar_step_at(const struct calendar *calendar, usec time)
{
    size_t low = 0;
    for (size_t high = calendar->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(calendar->steps[middle].time <= time ? &low : &high) = middle;
    }
    return low;
}

static void shift_tail(struct calendar *calendar, size_t from, size_t to)
{
    memmove(calendar->steps + to, calendar->steps + from,
            (calendar->count - from) * sizeof *calendar->steps);
    calendar->count = calendar->count + to - from;
}

static size_t split_at(struct calendar *calendar, usec time)
{
    size_t step = calendar_step_at(calendar, time);
    if (calendar->steps[step].time >= time)
        return step;
    shift_tail(calendar, step, step + 1);
    calendar->steps[step + 1].time = time;
    return step + 1;
}

static void merge_at(struct calendar *calendar, size_t step)
{
    if (step && calendar->steps[step].free == calendar->steps[step - 1].free)
        shift_tail(calendar, step + 1, step);
}

bool calendar_book(struct calendar *calendar, usec from, usec to, int64_t amount)
{
    if (!array_reserve(calendar->steps, calendar->capacity, calendar->count + 2))
        return false;
    if (to <= usec_max(from, calendar->steps->time))
        return true;
    size_t first = split_at(calendar, from), end = split_at(calendar, to);
    for (size_t step = first; step < end; step++)
        calendar->steps[step].free -= amount;
    merge_at(calendar, end);
    merge_at(calendar, first);
    return true;
}

void calendar_forget(struct calendar *calendar, usec time)
{
    size_t step = calendar_step_at(calendar, time);
    if (step)
        shift_tail(calendar, step, 0);
    calendar->steps->time = usec_max(calendar->steps->time, time);
}

usec calendar_earliest(const struct calendar *calendar, usec from, int64_t need, usec length)
{
    usec start = usec_max(from, calendar->steps->time);
    for (size_t step = calendar_step_at(calendar, start); step < calendar->count; step++) {
        usec end = calendar_step_end(calendar, step);
        if (calendar->steps[step].free < need)
            start = end;
        else if (end - start >= length)
            return start;
    }
    return TIME_NEVER;
}

int64_t calendar_least(const struct calendar *calendar, usec from, usec to)
{
    size_t step = calendar_step_at(calendar, from);
    int64_t least = calendar->steps[step].free;
    while (++step < calendar->count && calendar->steps[step].time < to)
        least = calendar->steps[step].free < least ? calendar->steps[step].free : least;
    return least;
}
