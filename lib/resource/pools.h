/* Private to lib/resource: the steps that keep the pools of the free-capacity index up to date. */
#ifndef RESOURCE_POOLS_H
#define RESOURCE_POOLS_H

#include "resource/capacity.h"

/* Makes an empty pool with room for `node_count` pool nodes. Failure shows in the arena. */
void pool_init(struct capacity *capacity, struct pool *pool, uint32_t partition, int type,
               uint32_t node_count);
/* Appends a GPU group to the pool, or with NO_GROUP a whole node, in its present state. */
void pool_join(struct capacity *capacity, struct pool *pool, uint32_t node, uint32_t gpu_group);
/* Divides a partition's pools, one for each GPU type, into racks. */
MUST_USE bool pools_add_racks(struct capacity *capacity, struct pool *pools);

/* Copies a node's present state into one of its pools. */
static inline void membership_update(const struct capacity *capacity, const struct node_state *node,
                                     const struct membership *member)
{
    struct pool *pool = member->pool;
    struct pool_node *pool_node = member->pool_node;
    int bit = 0;
    if (pool_node->gpu_group != NO_GROUP) {
        const struct group_state *group = &capacity->gpu_groups[pool_node->gpu_group];
        int32_t idle = node->drains ? 0 : group->idle;
        int64_t free_share = node->drains ? 0 : group->free_share;
        pool->idle += idle - pool_node->idle;
        pool->free_share += free_share - pool_node->free_share;
        pool_node->idle = idle;
        pool_node->free_share = free_share;
        bit = idle_bit(idle);
    } else if (!node->drains) {
        bit = cpu_bit(node->cpu_milli);
    }
    mask_tree_set(&pool->by_room, (size_t)(pool_node - pool->pool_nodes), (uint64_t)1 << bit);
    if (pool->whole)
        mask_tree_set(&pool->whole->by_rack, (size_t)(pool - pool->whole->racks),
                      (uint64_t)1 << rack_bit(pool->whole, pool->idle));
}

/* Copies the free share of one GPU of the member's pool node into its pool's by_share. */
static inline void share_update(const struct capacity *capacity, const struct membership *member,
                                uint32_t gpu)
{
    const struct pool_node *pool_node = member->pool_node;
    uint32_t first_gpu = capacity->cluster->gpu_groups[pool_node->gpu_group].first_gpu;
    int32_t used = capacity->used[gpu];
    bool offered = used && used < WHOLE_GPU && !capacity->nodes[pool_node->node].drains;
    mask_tree_set(&member->pool->by_share, pool_node->first_leaf + gpu - first_gpu,
                  offered ? (uint64_t)1 << share_bit(WHOLE_GPU - used) : 0);
}

/* Records whether a GPU has nothing on it. */
static inline void capacity_mark_idle(struct capacity *capacity, uint32_t gpu, bool idle)
{
    uint64_t *word = &capacity->idle_bits[gpu / 64], bit = (uint64_t)1 << gpu % 64;
    *word = idle ? *word | bit : *word & ~bit;
    uint64_t *summary = &capacity->idle_words[gpu / 64 / 64];
    *summary = (*summary & ~((uint64_t)1 << gpu / 64 % 64)) | (uint64_t)(*word != 0)
                                                                  << gpu / 64 % 64;
}

#endif
