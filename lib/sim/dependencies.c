#include "sim/dependencies.h"

bool dependencies_init(struct dependencies *dependencies, const struct workload *workload,
                       struct arena *arena)
{
    const struct jobs *jobs = workload->jobs;
    *dependencies = (struct dependencies){.by_submit = workload->by_submit};
    if (!jobs->after)
        return true;
    dependencies->order_of = arena_array(arena, uint32_t, jobs->count);
    dependencies->unmet = arena_array(arena, uint32_t, jobs->count);
    dependencies->ready = arena_array(arena, uint32_t, jobs->count);
    if (arena->failed)
        return false;
    for (uint32_t submit_order = 0; submit_order < jobs->count; submit_order++) {
        const uint32_t *links = &jobs->after_start[workload->by_submit[submit_order]];
        dependencies->order_of[workload->by_submit[submit_order]] = submit_order;
        dependencies->unmet[submit_order] = links[1] - links[0] + 1;
    }
    return successors_list(&dependencies->successors, jobs, arena);
}

bool dependencies_submit(struct dependencies *dependencies, uint32_t submit_order)
{
    return !dependencies->unmet || !--dependencies->unmet[submit_order];
}

void dependencies_end(struct dependencies *dependencies, uint32_t submit_order)
{
    if (!dependencies->unmet)
        return;
    const uint32_t *start = &dependencies->successors.start[dependencies->by_submit[submit_order]];
    for (uint32_t link = start[0]; link < start[1]; link++) {
        uint32_t successor = dependencies->order_of[dependencies->successors.jobs[link]];
        if (!--dependencies->unmet[successor])
            dependencies->ready[dependencies->ready_count++] = successor;
    }
}
