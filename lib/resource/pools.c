/* Builds the free-capacity index of an empty cluster. */
#include "resource/pools.h"

#include "place/ranking.h"

struct builder {
    struct capacity *capacity;
    struct arena *arena;
    bool filling; /* the second walk over the nodes; the first only counts */
};

static void want_pool(struct builder *builder, uint32_t partition, int type)
{
    struct capacity *capacity = builder->capacity;
    struct pool **slot = &capacity->pools[pool_slot(capacity->cluster, partition, type)];
    if (*slot)
        return;
    *slot = arena_array(builder->arena, struct pool, 1);
    if (*slot)
        **slot = (struct pool){(uint32_t)capacity->pool_count++, type, .partition = partition};
}

static void want_pools(struct builder *builder, const struct workload *workload)
{
    for (int type = 0; type < workload->cluster->type_count; type++)
        want_pool(builder, NO_NAME, type);
    for (size_t id = 0; id < workload->profile_count; id++) {
        const struct job_profile *profile = &workload->profiles[id];
        if (!profile->demand.gpus)
            want_pool(builder, profile->demand.partition, NO_TYPE);
        for (int i = 0; i < profile->type_count; i++)
            want_pool(builder, profile->demand.partition, profile->fastest_first[i]);
        for (int type = 0; profile->scaling && type < workload->cluster->type_count; type++)
            want_pool(builder, profile->demand.partition, type);
    }
}

static void join(struct builder *builder, uint32_t partition, uint32_t node, uint32_t gpu_group)
{
    struct capacity *capacity = builder->capacity;
    const struct gpu_group *row =
        gpu_group == NO_GROUP ? NULL : &capacity->cluster->gpu_groups[gpu_group];
    struct pool *pool = capacity_pool(capacity, partition, row ? row->type : NO_TYPE);
    if (!pool)
        return;
    struct node_state *state = &capacity->nodes[node];
    if (builder->filling) {
        struct pool_node *pool_node = &pool->pool_nodes[pool->node_count];
        *pool_node = (struct pool_node){node, gpu_group, .first_leaf = (uint32_t)pool->gpus};
        state->members[state->member_count] = (struct membership){pool, pool_node};
        for (int32_t i = 0; row && capacity->used && i < row->gpus; i++)
            pool->leaf_nodes[pool->gpus + i] = pool->node_count;
    }
    state->member_count++;
    pool->node_count++;
    pool->gpus += row ? row->gpus : 0;
}

static void join_all(struct builder *builder)
{
    const struct cluster *cluster = builder->capacity->cluster;
    for (uint32_t n = 0; n < cluster->node_count; n++) {
        const struct node *node = &cluster->nodes[n];
        for (uint32_t p = 0; p <= node->partition_count; p++) {
            uint32_t partition = p ? node->partitions[p - 1] : NO_NAME;
            join(builder, partition, n, NO_GROUP);
            for (uint32_t b = 0; b < node->gpu_group_count; b++)
                join(builder, partition, n, node->first_group + b);
        }
    }
}

/* Turns the counts of the first walk into empty arrays for the second. */
static void make_room(struct builder *builder, size_t slot_count)
{
    struct capacity *capacity = builder->capacity;
    struct arena *arena = builder->arena;
    for (size_t slot = 0; slot < slot_count; slot++) {
        struct pool *pool = capacity->pools[slot];
        if (!pool)
            continue;
        size_t leaves = capacity->used ? (size_t)pool->gpus : 0;
        pool->pool_nodes = arena_array(arena, struct pool_node, pool->node_count);
        pool->leaf_nodes = arena_array(arena, uint32_t, leaves);
        mask_tree_init(&pool->by_room, pool->node_count, arena);
        mask_tree_init(&pool->by_share, leaves, arena);
        pool->node_count = 0;
        pool->gpus = 0;
    }
    for (size_t n = 0; n < capacity->cluster->node_count; n++) {
        struct node_state *node = &capacity->nodes[n];
        node->members = arena_array(arena, struct membership, node->member_count);
        node->member_count = 0;
    }
}

static void set_all_free(struct capacity *capacity)
{
    const struct cluster *cluster = capacity->cluster;
    for (uint32_t b = 0; b < cluster->gpu_group_count; b++) {
        const struct gpu_group *gpu_group = &cluster->gpu_groups[b];
        capacity->gpu_groups[b] =
            (struct group_state){gpu_group->gpus, (int64_t)gpu_group->gpus * WHOLE_GPU, 0};
        for (uint32_t gpu = gpu_group->first_gpu;
             gpu < gpu_group->first_gpu + (uint32_t)gpu_group->gpus; gpu++) {
            capacity->group_of[gpu] = b;
            capacity_mark_idle(capacity, gpu, true);
        }
    }
    list_init(&capacity->recent);
    for (uint32_t n = 0; n < cluster->node_count; n++) {
        capacity->nodes[n].cpu_milli = cluster->nodes[n].cpu_milli;
        capacity->nodes[n].memory_mb = cluster->nodes[n].memory_mb;
        list_append(&capacity->recent, &capacity->nodes[n].recent);
        capacity_reindex(capacity, n);
    }
}

static bool wants_fractions(const struct workload *workload)
{
    for (size_t id = 0; id < workload->profile_count; id++)
        if (workload->profiles[id].demand.types && workload->profiles[id].demand.share < WHOLE_GPU)
            return true;
    return false;
}

bool capacity_init(struct capacity *capacity, const struct workload *workload, struct arena *arena)
{
    const struct cluster *cluster = workload->cluster;
    size_t gpus = (size_t)cluster->gpus, words = gpus / 64 + 1;
    size_t slot_count = pool_slot(cluster, (uint32_t)cluster->partitions.count, NO_TYPE);
    *capacity = (struct capacity){
        .cluster = cluster,
        .nodes = arena_array(arena, struct node_state, cluster->node_count),
        .gpu_groups = arena_array(arena, struct group_state, cluster->gpu_group_count),
        .group_of = arena_array(arena, uint32_t, gpus),
        .idle_bits = arena_array(arena, uint64_t, words),
        .pools = arena_array(arena, struct pool *, slot_count),
        .ranker = ranker_new(workload->demand_count, arena),
    };
    mask_tree_init(&capacity->idle_words, words, arena);
    if (wants_fractions(workload)) {
        capacity->used = arena_array(arena, int32_t, gpus);
        capacity->mig_slots = arena_array(arena, uint8_t, gpus);
    }
    if (arena->failed)
        return false;
    struct builder builder = {capacity, arena, false};
    want_pools(&builder, workload);
    join_all(&builder);
    make_room(&builder, slot_count);
    if (arena->failed)
        return false;
    builder.filling = true;
    join_all(&builder);
    set_all_free(capacity);
    return true;
}
