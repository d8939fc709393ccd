#include "policy/plan/gpu_pools.h"

#include "policy/common/in_service.h"

#include <string.h>

/* The place of a partition and type in of_partition. */
static size_t cell_of(const struct cluster *cluster, uint32_t partition, int type)
{
    return partition * (size_t)cluster->type_count + (size_t)type;
}

/* `gpus` is zeroed scratch, in the form of of_partition. */
static void list_pools(struct gpu_pools *pools, int32_t *gpus)
{
    const struct cluster *cluster = pools->workload->cluster;
    for (size_t g = 0; g < cluster->gpu_group_count; g++) {
        const struct gpu_group *group = &cluster->gpu_groups[g];
        const struct node *node = &cluster->nodes[group->node];
        for (uint32_t p = 0; p < node->partition_count; p++)
            gpus[cell_of(cluster, node->partitions[p], group->type)] += group->gpus;
    }
    for (int type = 0; type < cluster->type_count; type++) {
        int32_t all = cluster->types[type].gpus;
        pools->items[pools->count++] = (struct gpu_pool){NO_NAME, .gpus = all};
        for (uint32_t partition = 0; partition < cluster->partitions.count; partition++) {
            size_t cell = cell_of(cluster, partition, type);
            bool is_part = gpus[cell] && gpus[cell] < all;
            pools->of_partition[cell] = is_part ? pools->count : pools->first[type];
            if (is_part)
                pools->items[pools->count++] = (struct gpu_pool){partition, .gpus = gpus[cell]};
        }
        pools->first[type + 1] = pools->count;
    }
}

/* Lists the pools that have the GPU group, the whole type first. Returns how many they are. */
static uint32_t pools_with(const struct gpu_pools *pools, const struct gpu_group *group,
                           uint32_t *list)
{
    const struct cluster *cluster = pools->workload->cluster;
    const struct node *node = &cluster->nodes[group->node];
    uint32_t count = 1;
    *list = pools->first[group->type];
    for (uint32_t p = 0; p < node->partition_count; p++) {
        uint32_t pool = pools->of_partition[cell_of(cluster, node->partitions[p], group->type)];
        if (pool != *list)
            list[count++] = pool;
    }
    return count;
}

/* A pool is within those that have each of its GPU groups. `scratch` has two zeroed items for each
 * pool. */
static bool nest_pools(struct gpu_pools *pools, struct arena *arena, uint32_t *scratch)
{
    const struct cluster *cluster = pools->workload->cluster;
    uint32_t *list = scratch, *last_group = scratch + pools->count;
    for (uint32_t g = 0; g < cluster->gpu_group_count; g++) {
        uint32_t count = pools_with(pools, &cluster->gpu_groups[g], list);
        pools->overlapping |= count > 2 ? type_bit(cluster->gpu_groups[g].type) : 0;
        for (uint32_t i = 0; i < count; i++)
            last_group[list[i]] = g;
        for (uint32_t i = 0; i < count; i++) {
            struct gpu_pool *pool = &pools->items[list[i]];
            if (!pool->within) {
                if (!(pool->within = arena_array(arena, uint32_t, count)))
                    return false;
                memcpy(pool->within, list, (pool->within_count = count) * sizeof *list);
            }
            uint32_t kept = 0;
            for (uint32_t w = 0; w < pool->within_count; w++)
                if (last_group[pool->within[w]] == g)
                    pool->within[kept++] = pool->within[w];
            pool->within_count = kept;
        }
    }
    return true;
}

bool gpu_pools_init(struct gpu_pools *pools, const struct policy_setup *setup)
{
    const struct cluster *cluster = setup->workload->cluster;
    size_t cells = cluster->partitions.count * (size_t)cluster->type_count;
    size_t most = cells + (size_t)cluster->type_count;
    *pools = (struct gpu_pools){setup->workload,
                                setup->sched,
                                arena_array(setup->arena, struct gpu_pool, most),
                                .of_partition = arena_array(setup->arena, uint32_t, cells),
                                .shares = arena_array(setup->arena, int64_t, most),
                                .in_service =
                                    arena_array(setup->arena, int64_t, cluster->gpu_group_count)};
    int32_t *gpus = arena_array(setup->arena, int32_t, cells);
    uint32_t *scratch = arena_array(setup->arena, uint32_t, 2 * most);
    if (setup->arena->failed)
        return false;
    list_pools(pools, gpus);
    return nest_pools(pools, setup->arena, scratch);
}

/* Fills in `shares` for the pools of partitions. */
static void sum_by_pool(const struct gpu_pools *pools, const struct capacity *capacity,
                        bool with_draining)
{
    const struct cluster *cluster = pools->workload->cluster;
    shares_in_service(pools->sched, capacity, with_draining, pools->in_service);
    memset(pools->shares, 0, pools->count * sizeof *pools->shares);
    for (size_t g = 0; g < cluster->gpu_group_count; g++) {
        const struct gpu_group *group = &cluster->gpu_groups[g];
        const struct node *node = &cluster->nodes[group->node];
        for (uint32_t p = 0; p < node->partition_count; p++)
            pools
                ->shares[pools->of_partition[cell_of(cluster, node->partitions[p], group->type)]] +=
                pools->in_service[g];
    }
}

void gpu_pools_count(const struct gpu_pools *pools, const int32_t *draining, int32_t *gpus)
{
    /* While counts suffice, no job has named a partition. */
    bool by_node = !sched_counts_suffice(pools->sched);
    const struct capacity *capacity = NULL;
    for (int type = 0; type < pools->workload->cluster->type_count; type++) {
        uint32_t whole = pools->first[type];
        gpus[whole] = sched_gpus_up(pools->sched, type) - (draining ? draining[type] : 0);
        bool has_lost = by_node && gpus[whole] < pools->items[whole].gpus;
        for (uint32_t pool = whole + 1; pool < pools->first[type + 1]; pool++) {
            if (has_lost && !capacity && (capacity = sched_watch_capacity(pools->sched)))
                sum_by_pool(pools, capacity, !draining);
            gpus[pool] = has_lost && capacity
                             ? (int32_t)((pools->shares[pool] + WHOLE_GPU - 1) / WHOLE_GPU)
                             : pools->items[pool].gpus;
        }
    }
}
