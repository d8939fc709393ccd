/* Adds a pool per rack to the free-capacity index. Nodes without a rack count as one. */
#include "resource/pools.h"

/* From 0, which is for no rack. */
static uint32_t rack_of(const struct capacity *capacity, const struct pool_node *pool_node)
{
    return capacity->cluster->nodes[pool_node->node].rack + 1;
}

/* Numbers the pool's racks from 1 in `numbers`, and counts their pool nodes and GPUs. */
static bool survey_racks(struct capacity *capacity, struct pool *pool, uint32_t *numbers,
                         struct arena *arena)
{
    const struct pool_node *end = pool->pool_nodes + pool->node_count;
    for (const struct pool_node *pool_node = pool->pool_nodes; pool_node < end; pool_node++)
        numbers[rack_of(capacity, pool_node)] = 0;
    for (const struct pool_node *pool_node = pool->pool_nodes; pool_node < end; pool_node++)
        if (!numbers[rack_of(capacity, pool_node)])
            numbers[rack_of(capacity, pool_node)] = ++pool->rack_count;
    pool->racks = arena_array(arena, struct pool, pool->rack_count);
    mask_tree_init(&pool->by_rack, pool->rack_count, arena);
    for (const struct pool_node *pool_node = pool->pool_nodes; pool->racks && pool_node < end;
         pool_node++) {
        struct pool *rack = &pool->racks[numbers[rack_of(capacity, pool_node)] - 1];
        rack->node_count++;
        rack->gpus += pool_node->idle;
        if (rack->gpus > pool->largest_rack)
            pool->largest_rack = rack->gpus;
    }
    return !arena->failed;
}

static bool divide(struct capacity *capacity, struct pool *pool, uint32_t *numbers,
                   struct arena *arena)
{
    if (!survey_racks(capacity, pool, numbers, arena))
        return false;
    for (struct pool *rack = pool->racks; rack < pool->racks + pool->rack_count; rack++) {
        size_t pool_nodes = rack->node_count;
        *rack = (struct pool){(uint32_t)capacity->pool_count++,
                              pool->type,
                              pool->partition,
                              arena_array(arena, struct pool_node, pool_nodes),
                              .gpus = rack->gpus,
                              .whole = pool};
        mask_tree_init(&rack->by_room, pool_nodes, arena);
    }
    if (arena->failed)
        return false;
    for (const struct pool_node *pool_node = pool->pool_nodes;
         pool_node < pool->pool_nodes + pool->node_count; pool_node++) {
        struct pool *rack = &pool->racks[numbers[rack_of(capacity, pool_node)] - 1];
        struct node_state *node = &capacity->nodes[pool_node->node];
        rack->pool_nodes[rack->node_count] =
            (struct pool_node){.node = pool_node->node, .gpu_group = pool_node->gpu_group};
        node->members[node->member_count++] =
            (struct membership){rack, &rack->pool_nodes[rack->node_count++]};
    }
    return true;
}

bool capacity_add_racks(struct capacity *capacity, struct arena *arena)
{
    const struct cluster *cluster = capacity->cluster;
    uint32_t *numbers = arena_array(arena, uint32_t, cluster->racks.count + 1);
    for (size_t n = 0; n < cluster->node_count; n++) {
        struct node_state *node = &capacity->nodes[n];
        struct membership *members =
            arena_array(arena, struct membership, 2 * (size_t)node->member_count);
        if (arena->failed)
            return false;
        for (uint32_t m = 0; m < node->member_count; m++)
            members[m] = node->members[m];
        node->members = members;
    }
    size_t slot_count = pool_slot(cluster, (uint32_t)cluster->partitions.count, NO_TYPE);
    for (size_t slot = 0; slot < slot_count; slot++) {
        struct pool *pool = capacity->pools[slot];
        if (pool && pool->type != NO_TYPE && !divide(capacity, pool, numbers, arena))
            return false;
    }
    for (uint32_t n = 0; n < cluster->node_count; n++)
        capacity_reindex(capacity, n);
    return true;
}
