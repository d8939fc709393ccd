/* topology: one node if one holds the job, as pack chooses it. Else the fullest rack that holds it
 * on as few nodes as pack would use; else the fullest rack that holds it at all; else the racks
 * with the most idle GPUs, one after another. */
#include "place/node_walk.h"
#include "place/shapes.h"

static bool create(void *self, struct placer_setup *setup)
{
    (void)self;
    setup->compares_types = setup->workload->cluster->racks.count;
    return capacity_add_racks(setup->capacity) || fail_memory(setup->diag);
}

static struct place_request within_rack(const struct place_request *request, uint32_t rack)
{
    struct place_request within = *request;
    within.pool = &request->pool->racks[rack];
    return within;
}

/* Racks are indexed by idle GPUs alone. So that none of these searches visits them all, it gives up
 * on a level of fullness after this many that cannot take the job. */
enum { RACKS_TRIED = 8 };

static bool place_in_one_rack(const struct place_request *request, struct placement *placement,
                              int32_t most_nodes)
{
    const struct pool *pool = request->pool;
    int32_t gpus = request->profile->demand.gpus;
    if (gpus > pool->largest_rack)
        return false;
    for (uint64_t bits = mask_tree_union(&pool->by_rack) & bits_from(rack_bit(pool, gpus)); bits;
         bits &= bits - 1)
        for (uint32_t rack = 0, tried = 0;
             tried < RACKS_TRIED &&
             (rack = mask_tree_next(&pool->by_rack, rack, bits & -bits)) != NO_LEAF;
             rack++, tried++) {
            struct place_request within = within_rack(request, rack);
            placement_clear(placement);
            if (place_packed(&within, placement) && placement->node_count <= most_nodes)
                return true;
        }
    return false;
}

/* Returns how many racks that took, or 0. */
static int place_in_idlest_racks(const struct place_request *request, struct placement *placement)
{
    const struct pool *pool = request->pool;
    int racks = 0;
    placement_clear(placement);
    for (uint64_t bits = mask_tree_union(&pool->by_rack) & bits_from(1), bit; bits; bits ^= bit) {
        bit = (uint64_t)1 << highest_bit(bits);
        for (uint32_t rack = 0, tried = 0;
             tried < RACKS_TRIED && (rack = mask_tree_next(&pool->by_rack, rack, bit)) != NO_LEAF;
             rack++) {
            struct place_request within = within_rack(request, rack);
            int32_t before = placement->count;
            if (request->profile->demand.nodes ? placement_add_shape_nodes(placement, &within)
                                               : place_in_order(&within, placement, ROOMIEST_FIRST))
                return racks + 1;
            racks += placement->count > before;
            tried += placement->count == before;
        }
    }
    return 0;
}

static bool place(void *self, const struct place_request *request, struct placement *placement)
{
    (void)self;
    if (!place_packed(request, placement))
        return false;
    int32_t nodes = placement->node_count;
    int racks = 1;
    if (nodes > 1 && request->pool->rack_count > 1 &&
        !place_in_one_rack(request, placement, nodes) &&
        !place_in_one_rack(request, placement, INT32_MAX))
        racks = place_in_idlest_racks(request, placement);
    if (!racks) {
        placement_clear(placement);
        place_packed(request, placement);
        racks = nodes;
    }
    placement->cost = racks * ACROSS_COST + placement->node_count;
    return true;
}

const struct placer topology_placer = {
    .name = "topology",
    .summary = "one node, else one rack, else the fewest racks",
    .places_shapes = true,
    .create = create,
    .place = place,
};
