#include "policy/common/in_service.h"

#include "resource/capacity.h"

void shares_in_service(struct sched *sched, const struct capacity *capacity, bool with_draining,
                       int64_t *by_group)
{
    for (size_t g = 0; g < capacity->cluster->gpu_group_count; g++) {
        const struct node_state *node = &capacity->nodes[capacity->gpu_groups[g].node];
        by_group[g] =
            node->cpu_milli >= 0 && !node->drains ? capacity->gpu_groups[g].free_share : 0;
    }
    for (struct job *job = NULL; (job = sched_next_running(sched, job));) {
        const struct placement *placement = sched_staged_placement(job);
        /* Two jobs on the same GPUs count once. */
        if (!placement || (job->partner && job->partner->submit_order < job->submit_order))
            continue;
        for (int32_t i = 0; i < placement->count; i++) {
            uint32_t group = capacity->group_of[placement->gpus[i]];
            if (with_draining || !capacity->nodes[capacity->gpu_groups[group].node].drains)
                by_group[group] += placement->share;
        }
    }
}
