#include "policy/queue/successor_lists.h"

#include "base/order.h"

#include <stdlib.h>

static int by_submit(const void *left, const void *right)
{
    const struct job_spec *a = *(const struct job_spec *const *)left;
    const struct job_spec *b = *(const struct job_spec *const *)right;
    return a->submit_time != b->submit_time ? COMPARE(a->submit_time, b->submit_time)
                                            : COMPARE(a->index, b->index);
}

static void insert(struct successor_list *list, const struct jobs *jobs, struct successor *item)
{
    item->previous = list->last;
    while (item->previous &&
           jobs->specs[item->previous->job].submit_time > jobs->specs[item->job].submit_time)
        item->previous = item->previous->previous;
    struct successor **before = item->previous ? &item->previous->next : &list->first;
    item->next = *before;
    *before = item;
    *(item->next ? &item->next->previous : &list->last) = item;
}

bool successor_lists_update(struct successor_lists *lists, const struct jobs *jobs,
                            struct arena *arena)
{
    size_t first = lists->job_count, count = jobs->count - first;
    lists->job_count = jobs->count;
    if (!count || !jobs->after)
        return true;
    const struct job_spec **added = arena_array(arena, const struct job_spec *, count);
    struct successor *items = arena_array(
        arena, struct successor, jobs->after_start[jobs->count] - jobs->after_start[first]);
    if (!added || !items || !arena_reserve(arena, lists->of_job, lists->capacity, jobs->count))
        return false;
    for (size_t i = 0; i < count; i++)
        added[i] = &jobs->specs[first + i];
    qsort(added, count, sizeof *added, by_submit);
    for (size_t i = 0; i < count; i++) {
        uint32_t job = added[i]->index;
        for (uint32_t link = jobs->after_start[job]; link < jobs->after_start[job + 1]; link++) {
            items->job = job;
            insert(&lists->of_job[jobs->after[link]], jobs, items++);
        }
    }
    return true;
}
