#include "sim/dependencies.h"

bool dependencies_arrive(struct dependencies *dependencies, const struct jobs *jobs,
                         const struct outcome *outcomes, uint32_t job, uint32_t submit_order,
                         bool *held)
{
    struct arena *arena = dependencies->arena;
    for (uint32_t link = jobs->after_start[job]; link < jobs->after_start[job + 1]; link++) {
        uint32_t before = jobs->after[link];
        if (outcomes[before].stage == JOB_ENDED)
            continue;
        if (!arena_reserve(arena, dependencies->jobs, dependencies->job_capacity, jobs->count) ||
            !arena_reserve(arena, dependencies->ready, dependencies->ready_capacity, jobs->count) ||
            !arena_reserve(arena, dependencies->waiters, dependencies->waiter_capacity,
                           jobs->after_start[jobs->count]))
            return false;
        dependencies->waiters[dependencies->waiter_count++] =
            (struct waiter){job, dependencies->jobs[before].first_waiter};
        dependencies->jobs[before].first_waiter = (uint32_t)dependencies->waiter_count;
        dependencies->jobs[job].submit_order = submit_order;
        dependencies->jobs[job].unmet++;
        *held = true;
    }
    return true;
}

void dependencies_end(struct dependencies *dependencies, uint32_t job)
{
    uint32_t link = job < dependencies->job_capacity ? dependencies->jobs[job].first_waiter : 0;
    for (; link; link = dependencies->waiters[link - 1].next) {
        struct dependency_counts *waiter = &dependencies->jobs[dependencies->waiters[link - 1].job];
        if (!--waiter->unmet)
            dependencies->ready[dependencies->ready_count++] = waiter->submit_order;
    }
}

static int later_first(const void *left, const void *right)
{
    return *(const uint32_t *)left > *(const uint32_t *)right ? -1 : 1;
}

void dependencies_sort_ready(struct dependencies *dependencies)
{
    if (dependencies->ready_count > 1)
        qsort(dependencies->ready, dependencies->ready_count, sizeof(uint32_t), later_first);
}
