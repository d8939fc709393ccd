#include "place/pool_nodes.h"

#include "base/sort.h"

uint32_t pool_node_shared_gpu(const struct capacity *capacity, const struct pool *pool,
                              const struct pool_node *pool_node, int32_t share)
{
    const struct gpu_group *gpu_group = &capacity->cluster->gpu_groups[pool_node->gpu_group];
    int32_t most = 0;
    uint32_t best = NO_GPU, end = pool_node->first_leaf + (uint32_t)gpu_group->gpus;
    if (gpu_group->gpus <= SMALL_GROUP) {
        for (uint32_t gpu = gpu_group->first_gpu;
             gpu < gpu_group->first_gpu + (uint32_t)gpu_group->gpus; gpu++)
            if (capacity->used[gpu] > most && gpu_has_room(capacity, gpu_group, gpu, share))
                most = capacity->used[best = gpu];
        return best;
    }
    uint64_t bits = bits_from(share_bit(share));
    for (uint32_t leaf = pool_node->first_leaf;
         (leaf = mask_tree_next(&pool->by_share, leaf, bits)) < end; leaf++) {
        uint32_t gpu = gpu_group->first_gpu + leaf - pool_node->first_leaf;
        if (gpu_has_room(capacity, gpu_group, gpu, share)) {
            best = gpu;
            bits &= ~bits_from(share_bit(WHOLE_GPU - capacity->used[gpu]));
        }
    }
    return best;
}

int32_t node_serves(const struct place_request *request, const struct pool_node *pool_node)
{
    const struct node_state *node = &request->capacity->nodes[pool_node->node];
    return node->drains
               ? 0
               : demand_served(&request->profile->demand, node->cpu_milli, node->memory_mb);
}

int32_t node_room(const struct place_request *request, const struct pool_node *pool_node)
{
    int32_t served = node_serves(request, pool_node);
    if (pool_node->gpu_group == NO_GROUP || served <= pool_node->idle)
        return served;
    if (wants_fraction(&request->profile->demand))
        return node_shared_gpu(request, pool_node) != NO_GPU;
    return pool_node->idle;
}

int64_t node_free_share(const struct capacity *capacity, const struct pool_node *pool_node)
{
    int64_t share = 0;
    for (struct group_range at = pool_node_groups(capacity, pool_node); at.first < at.end;
         at.first++)
        share += capacity->gpu_groups[at.first].free_share;
    return share;
}

void placement_add_share(struct placement *placement, const struct place_request *request,
                         uint32_t gpu)
{
    placement->gpus[0] = gpu;
    placement->count = placement->node_count = 1;
    placement->share = request->profile->demand.share;
    if (request->capacity->cluster->gpu_groups[request->capacity->group_of[gpu]].mig) {
        struct mig_slice slice = mig_slice(request->capacity->mig_slots[gpu], placement->share);
        placement->share = slice.share;
        placement->mig_slots = slice.slots;
    }
}

void placement_add(struct placement *placement, const struct place_request *request,
                   const struct pool_node *pool_node, int32_t units)
{
    const struct capacity *capacity = request->capacity;
    if (pool_node->gpu_group == NO_GROUP && request->profile->demand.nodes > 1)
        placement->gpus[placement->node_count] = pool_node->node;
    if (!placement->node_count++)
        placement->node = pool_node->node;
    if (pool_node->gpu_group == NO_GROUP)
        return;
    uint32_t gpu = capacity->gpu_groups[pool_node->gpu_group].first_gpu;
    if (wants_fraction(&request->profile->demand)) {
        uint32_t shared = node_shared_gpu(request, pool_node);
        placement_add_share(placement, request,
                            shared != NO_GPU ? shared : capacity_next_idle(capacity, gpu));
        return;
    }
    placement->share = WHOLE_GPU;
    for (; units; units--, gpu++)
        placement->gpus[placement->count++] = gpu = capacity_next_idle(capacity, gpu);
}

bool placement_fill(struct placement *placement, const struct place_request *request,
                    const struct node_room *pool_nodes, size_t count)
{
    int32_t needed = demand_units(&request->profile->demand) - placement->count;
    for (size_t i = 0; needed && i < count; i++) {
        int32_t units = pool_nodes[i].room < needed ? pool_nodes[i].room : needed;
        placement_add(placement, request, pool_nodes[i].pool_node, units);
        needed -= units;
    }
    return !needed;
}

static int by_number(const void *left, const void *right)
{
    return *(const uint32_t *)left < *(const uint32_t *)right ? -1 : 1;
}

void placement_sort(struct placement *placement, const struct capacity *capacity)
{
    sort_few(placement->gpus, (size_t)placement->count, sizeof *placement->gpus, by_number);
    placement->node_count = 0;
    for (int32_t i = 0; i < placement->count; i++)
        placement->node_count += !i || capacity_node_of(capacity, placement->gpus[i]) !=
                                           capacity_node_of(capacity, placement->gpus[i - 1]);
}

static int roomiest_first(const void *left, const void *right)
{
    const struct node_room *a = left, *b = right;
    if (a->room != b->room)
        return a->room > b->room ? -1 : 1;
    return a->pool_node < b->pool_node ? -1 : 1;
}

void node_rooms_sort(struct node_room *pool_nodes, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (roomiest_first(&pool_nodes[i - 1], &pool_nodes[i]) > 0) {
            sort_few(pool_nodes, count, sizeof *pool_nodes, roomiest_first);
            return;
        }
}
