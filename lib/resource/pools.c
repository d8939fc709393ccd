/* Builds the free-capacity index, and adds pools to it as jobs arrive. */
#include "resource/pools.h"

static uint32_t partition_size(const struct capacity *capacity, uint32_t partition)
{
    return capacity->partitions[(uint32_t)(partition + 1)].node_count;
}

static uint32_t partition_node(const struct capacity *capacity, uint32_t partition, uint32_t i)
{
    return partition == NO_NAME ? i : capacity->partitions[partition + 1].nodes[i];
}

void pool_join(struct capacity *capacity, struct pool *pool, uint32_t node, uint32_t gpu_group)
{
    struct node_state *state = &capacity->nodes[node];
    struct pool_node *pool_node = &pool->pool_nodes[pool->node_count++];
    *pool_node = (struct pool_node){node, gpu_group, .first_leaf = (uint32_t)pool->gpus};
    if (gpu_group != NO_GROUP)
        pool->gpus += capacity->cluster->gpu_groups[gpu_group].gpus;
    state->members[state->member_count] = (struct membership){pool, pool_node};
    membership_update(capacity, state, &state->members[state->member_count++]);
}

void pool_init(struct capacity *capacity, struct pool *pool, uint32_t partition, int type,
               uint32_t node_count)
{
    *pool = (struct pool){(uint32_t)capacity->pool_count++, type, partition,
                          .pool_nodes = arena_array(capacity->arena, struct pool_node, node_count)};
    mask_tree_init(&pool->by_room, node_count, capacity->arena);
    level_sets_init(&pool->by_cpus, node_count, capacity->arena);
    level_sets_init(&pool->by_memory, node_count, capacity->arena);
    *capacity->levels_clock = 0;
}

static bool add_cpu_pool(struct capacity *capacity, uint32_t partition)
{
    uint32_t node_count = partition_size(capacity, partition);
    struct pool *pool = arena_array(capacity->arena, struct pool, 1);
    if (pool)
        pool_init(capacity, pool, partition, NO_TYPE, node_count);
    if (!pool || capacity->arena->failed)
        return false;
    for (uint32_t i = 0; i < node_count; i++)
        pool_join(capacity, pool, partition_node(capacity, partition, i), NO_GROUP);
    capacity->partitions[(uint32_t)(partition + 1)].cpu_pool = pool;
    return true;
}

static bool add_gpu_pools(struct capacity *capacity, uint32_t partition)
{
    const struct cluster *cluster = capacity->cluster;
    uint32_t node_count = partition_size(capacity, partition), group_counts[MAX_TYPES] = {0};
    for (uint32_t i = 0; i < node_count; i++) {
        const struct node *node = &cluster->nodes[partition_node(capacity, partition, i)];
        for (uint32_t g = node->first_group; g < node->first_group + node->gpu_group_count; g++)
            group_counts[cluster->gpu_groups[g].type]++;
    }
    struct pool *pools = arena_array(capacity->arena, struct pool, (size_t)cluster->type_count);
    for (int type = 0; pools && type < cluster->type_count; type++)
        pool_init(capacity, &pools[type], partition, type, group_counts[type]);
    if (!pools || capacity->arena->failed)
        return false;
    for (uint32_t i = 0; i < node_count; i++) {
        uint32_t n = partition_node(capacity, partition, i);
        const struct node *node = &cluster->nodes[n];
        for (uint32_t g = node->first_group; g < node->first_group + node->gpu_group_count; g++)
            pool_join(capacity, &pools[cluster->gpu_groups[g].type], n, g);
    }
    capacity->partitions[(uint32_t)(partition + 1)].gpu_pools = pools;
    return !capacity->rack_numbers || pools_add_racks(capacity, pools);
}

static bool index_shares(struct capacity *capacity, struct pool *pool)
{
    mask_tree_init(&pool->by_share, (size_t)pool->gpus, capacity->arena);
    level_sets_init(&pool->by_most_share, pool->node_count, capacity->arena);
    uint32_t *leaf_nodes = arena_array(capacity->arena, uint32_t, (size_t)pool->gpus);
    if (!leaf_nodes || capacity->arena->failed)
        return false;
    pool->leaf_nodes = leaf_nodes;
    *capacity->levels_clock = 0;
    for (uint32_t position = 0; position < pool->node_count; position++) {
        struct pool_node *pool_node = &pool->pool_nodes[position];
        const struct gpu_group *group = &capacity->cluster->gpu_groups[pool_node->gpu_group];
        for (uint32_t i = 0; i < (uint32_t)group->gpus; i++) {
            leaf_nodes[pool_node->first_leaf + i] = position;
            share_update(capacity, &(struct membership){pool, pool_node}, group->first_gpu + i);
        }
    }
    return true;
}

bool capacity_add_pools(struct capacity *capacity, const struct demand *demand)
{
    struct partition_state *state = &capacity->partitions[(uint32_t)(demand->partition + 1)];
    if (!state->gpu_pools && (!add_gpu_pools(capacity, demand->partition) || !state->gpu_pools))
        return false;
    if (!demand->gpus)
        return state->cpu_pool || add_cpu_pool(capacity, demand->partition);
    if (demand->share == WHOLE_GPU || state->shares_indexed)
        return true;
    for (int type = 0; type < capacity->cluster->type_count; type++)
        if (!index_shares(capacity, &state->gpu_pools[type]))
            return false;
    return state->shares_indexed = true;
}

int32_t capacity_partition_gpus(const struct capacity *capacity, uint32_t partition, int type)
{
    if (capacity->partitions[(uint32_t)(partition + 1)].gpu_pools)
        return capacity_pool(capacity, partition, type)->gpus;
    const struct cluster *cluster = capacity->cluster;
    int32_t gpus = 0;
    for (uint32_t i = 0; i < partition_size(capacity, partition); i++) {
        const struct node *node = &cluster->nodes[partition_node(capacity, partition, i)];
        for (uint32_t g = node->first_group; g < node->first_group + node->gpu_group_count; g++)
            gpus += cluster->gpu_groups[g].type == type ? cluster->gpu_groups[g].gpus : 0;
    }
    return gpus;
}

static bool list_partition_nodes(struct capacity *capacity)
{
    const struct cluster *cluster = capacity->cluster;
    struct partition_state *named = capacity->partitions + 1;
    capacity->partitions[0].node_count = (uint32_t)cluster->node_count;
    for (uint32_t n = 0; n < cluster->node_count; n++)
        for (uint32_t p = 0; p < cluster->nodes[n].partition_count; p++)
            named[cluster->nodes[n].partitions[p]].node_count++;
    for (size_t p = 0; p < cluster->partitions.count; p++) {
        named[p].nodes = arena_array(capacity->arena, uint32_t, named[p].node_count);
        named[p].node_count = 0;
    }
    if (capacity->arena->failed)
        return false;
    for (uint32_t n = 0; n < cluster->node_count; n++)
        for (uint32_t p = 0; p < cluster->nodes[n].partition_count; p++) {
            struct partition_state *partition = &named[cluster->nodes[n].partitions[p]];
            partition->nodes[partition->node_count++] = n;
        }
    return true;
}

/* For the whole cluster and for each of its partitions, a node joins the pool for CPU jobs, and
 * each of its GPU groups joins a pool and, if the cluster has racks or domains, a rack. */
static size_t most_memberships(const struct cluster *cluster, const struct node *node)
{
    size_t per_group = cluster->racks.count || cluster->domains.count ? 2 : 1;
    return (1 + (size_t)node->partition_count) * (1 + per_group * node->gpu_group_count);
}

static bool free_all_nodes(struct capacity *capacity)
{
    const struct cluster *cluster = capacity->cluster;
    size_t total = 0;
    for (uint32_t n = 0; n < cluster->node_count; n++)
        total += most_memberships(cluster, &cluster->nodes[n]);
    struct membership *members = arena_array(capacity->arena, struct membership, total);
    if (!members)
        return false;
    list_init(&capacity->recent);
    for (uint32_t n = 0; n < cluster->node_count; n++) {
        const struct node *node = &cluster->nodes[n];
        capacity->nodes[n] =
            (struct node_state){node->cpu_milli, node->memory_mb, .members = members};
        list_append(&capacity->recent, &capacity->nodes[n].recent);
        members += most_memberships(cluster, node);
    }
    return true;
}

static void free_all_gpus(struct capacity *capacity)
{
    for (uint32_t g = 0; g < capacity->cluster->gpu_group_count; g++) {
        const struct gpu_group *group = &capacity->cluster->gpu_groups[g];
        capacity->gpu_groups[g] = (struct group_state){group->gpus,
                                                       group->node,
                                                       group->first_gpu,
                                                       group->first_gpu + (uint32_t)group->gpus,
                                                       (int64_t)group->gpus * WHOLE_GPU,
                                                       0};
        for (uint32_t i = 0; i < (uint32_t)group->gpus; i++) {
            capacity->group_of[group->first_gpu + i] = g;
            capacity_mark_idle(capacity, group->first_gpu + i, true);
        }
    }
}

bool capacity_init(struct capacity *capacity, const struct cluster *cluster, struct arena *arena)
{
    size_t gpus = (size_t)cluster->gpus, words = gpus / 64 + 1;
    *capacity = (struct capacity){
        .cluster = cluster,
        .arena = arena,
        .nodes = arena_array(arena, struct node_state, cluster->node_count),
        .gpu_groups = arena_array(arena, struct group_state, cluster->gpu_group_count),
        .partitions = arena_array(arena, struct partition_state, cluster->partitions.count + 1),
        .group_of = arena_array(arena, uint32_t, gpus),
        .used = arena_array(arena, int32_t, gpus),
        .mig_slots = arena_array(arena, uint8_t, gpus),
        .idle_bits = arena_array(arena, uint64_t, words),
        .idle_words = arena_array(arena, uint64_t, words / 64 + 1),
        .levels_clock = arena_array(arena, uint64_t, 1),
    };
    if (arena->failed || !list_partition_nodes(capacity) || !free_all_nodes(capacity))
        return false;
    free_all_gpus(capacity);
    return add_gpu_pools(capacity, NO_NAME);
}
