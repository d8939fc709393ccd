/* Packing, which is pack's rule and what the others fall back on. */
#include "place/node_walk.h"
#include "place/shapes.h"

#include <limits.h>

/* After this many GPUs whose nodes lack CPUs or memory, the other nodes are fewer to look at. */
enum { MISSES_ALLOWED = 24 };

/* The search of fullest_shared_gpu, node by node. */
static uint32_t fullest_on_served_nodes(const struct place_request *request)
{
    const struct demand *demand = &request->profile->demand;
    struct node_search search;
    node_search_start(&search, request->capacity, request->pool, demand, 1, 0);
    node_search_add_shared(&search, demand->share);
    uint32_t best = NO_GPU;
    int least = INT_MAX;
    for (uint32_t at = 0; (at = node_search_next(&search, at)) != NO_LEAF; at++) {
        const struct pool_node *pool_node = &request->pool->pool_nodes[at];
        uint32_t gpu =
            node_serves(request, pool_node) ? node_shared_gpu(request, pool_node) : NO_GPU;
        int bit = gpu == NO_GPU ? INT_MAX : share_bit(WHOLE_GPU - request->capacity->used[gpu]);
        if (bit < least) {
            least = bit;
            best = gpu;
        }
    }
    return best;
}

/* The fullest partly used GPU of the pool that fits, to within a 64th of a GPU. */
static uint32_t fullest_shared_gpu(const struct place_request *request)
{
    const struct pool *pool = request->pool;
    int32_t share = request->profile->demand.share, misses = 0;
    for (uint64_t bits = mask_tree_union(&pool->by_share) & bits_from(share_bit(share)); bits;
         bits &= bits - 1)
        for (uint32_t leaf = 0;
             (leaf = mask_tree_next(&pool->by_share, leaf, bits & -bits)) != NO_LEAF; leaf++) {
            const struct pool_node *pool_node = &pool->pool_nodes[pool->leaf_nodes[leaf]];
            const struct gpu_group *gpu_group =
                &request->capacity->cluster->gpu_groups[pool_node->gpu_group];
            uint32_t gpu = gpu_group->first_gpu + leaf - pool_node->first_leaf;
            if (gpu_has_room(request->capacity, gpu_group, gpu, share) &&
                node_serves(request, pool_node))
                return gpu;
            if (++misses > MISSES_ALLOWED)
                return fullest_on_served_nodes(request);
        }
    return NO_GPU;
}

/* The fullest pool node with room for `units` that comes after `taken` in roomiest-first order. */
static const struct pool_node *fullest_node_after(const struct place_request *request,
                                                  int32_t units, struct node_room taken)
{
    struct node_walk walk;
    node_walk_start(&walk, request, FULLEST_FIRST, units);
    struct node_room here;
    do
        here = node_walk_next(&walk);
    while (here.pool_node && (here.room > taken.room ||
                              (here.room == taken.room && here.pool_node <= taken.pool_node)));
    return here.pool_node;
}

/* Takes the roomiest pool nodes whole, and the rest from the fullest pool node that has it. */
static bool place_gang(const struct place_request *request, struct placement *placement)
{
    struct node_walk walk;
    node_walk_start(&walk, request, ROOMIEST_FIRST, 1);
    int32_t needed = request->profile->demand.gpus;
    struct node_room taken = {0}, here;
    while ((here = node_walk_next(&walk)).pool_node && here.room < needed) {
        placement_add(placement, request, here.pool_node, here.room);
        needed -= here.room;
        taken = here;
    }
    const struct pool_node *last =
        here.pool_node ? fullest_node_after(request, needed, taken) : NULL;
    if (last)
        placement_add(placement, request, last, needed);
    return last;
}

bool place_packed(const struct place_request *request, struct placement *placement)
{
    const struct demand *demand = &request->profile->demand;
    if (demand->nodes)
        return placement_add_shape_nodes(placement, request);
    uint32_t gpu = wants_fraction(demand) ? fullest_shared_gpu(request) : NO_GPU;
    if (gpu != NO_GPU) {
        placement_add_share(placement, request, gpu);
        return true;
    }
    struct node_walk walk;
    node_walk_start(&walk, request, FULLEST_FIRST, demand_units(demand));
    struct node_room here = node_walk_next(&walk);
    if (here.pool_node)
        return placement_fill(placement, request, &here, 1);
    return demand->gpus > 1 && place_gang(request, placement);
}

bool place_unspread(const struct place_request *request, struct placement *placement)
{
    return place_packed(request, placement) &&
           !placement_is_spread(placement, request->profile, request->pool->type);
}

bool place_across(const struct place_request *request, struct placement *placement, bool strict)
{
    bool placed = request->profile->demand.gpus > 1 &&
                  (strict ? place_unspread(request, placement) : place_gang(request, placement));
    placement->cost = ACROSS_COST + placement->node_count;
    return placed;
}
