#include "resource/node_search.h"

/* The level of a GPU group in by_most_share. A MIG slice may be a little smaller than the fraction
 * that it serves, so such a group has the top level, as does a large one. */
static int most_share_level(const struct capacity *capacity, uint32_t gpu_group)
{
    const struct gpu_group *group = &capacity->cluster->gpu_groups[gpu_group];
    if (group->mig || group->gpus > SMALL_GROUP)
        return LEVEL_COUNT - 1;
    const int32_t *used = capacity->used + group->first_gpu;
    int32_t least = WHOLE_GPU;
    for (int32_t gpu = 0; gpu < group->gpus; gpu++)
        least = used[gpu] && used[gpu] < least ? used[gpu] : least;
    return least < WHOLE_GPU ? fraction_level(WHOLE_GPU - least) : 0;
}

void node_search_catch_up(const struct capacity *capacity)
{
    for (struct link *at = capacity->recent.previous; at != &capacity->recent; at = at->previous) {
        const struct node_state *node = container_of(at, struct node_state, recent);
        if (node->changed < *capacity->levels_clock)
            break;
        int cpus = cpu_level(node->cpu_milli), memory = memory_level(node->memory_mb);
        for (const struct membership *in = node->members; in < node->members + node->member_count;
             in++) {
            size_t position = (size_t)(in->pool_node - in->pool->pool_nodes);
            level_sets_move(&in->pool->by_cpus, position, cpus);
            level_sets_move(&in->pool->by_memory, position, memory);
            if (in->pool->leaf_nodes)
                level_sets_move(&in->pool->by_most_share, position,
                                most_share_level(capacity, in->pool_node->gpu_group));
        }
    }
    *capacity->levels_clock = capacity->clock + 1;
}
