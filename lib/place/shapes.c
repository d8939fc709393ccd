/* Places a job that has a shape: a number of nodes, over which its GPUs are divided evenly. */
#include "place/shapes.h"

#include "place/node_walk.h"
#include "resource/group_span.h"

bool placement_add_shape_nodes(struct placement *placement, const struct place_request *request)
{
    const struct demand *demand = &request->profile->demand;
    int32_t small = demand->gpus / demand->nodes, taken = 0;
    int32_t large_left =
        demand->gpus % demand->nodes - (placement->count - small * placement->node_count);
    int32_t small_left = demand->nodes - placement->node_count - large_left;
    struct node_walk walk;
    node_walk_start(&walk, request, FULLEST_FIRST, small + 1);
    struct node_room here;
    for (; taken < large_left && (here = node_walk_next(&walk)).pool_node; taken++)
        placement_add(placement, request, here.pool_node, small + 1);
    /* Both walks have the same order, so the second meets the nodes that are taken first. */
    node_walk_start(&walk, request, FULLEST_FIRST, small ? small : 1);
    while (small_left && (here = node_walk_next(&walk)).pool_node)
        if (taken && here.room > small) {
            taken--;
        } else {
            placement_add(placement, request, here.pool_node, small);
            small_left--;
        }
    return placement->node_count == demand->nodes;
}

/* Rounded up, so that a node has room for the part exactly if it can serve that much of the job. */
static int64_t amount_on_node(const struct demand *demand, int64_t amount, int32_t gpus)
{
    return gpus ? (int64_t)ceil((double)amount * gpus / demand->gpus)
                : demand_part(demand, amount, 0);
}

static struct demand demand_on_node(const struct demand *demand, int32_t index)
{
    struct demand part = *demand;
    part.gpus = part.gpus_per_node = demand_node_gpus(demand, index);
    part.nodes = 1;
    part.cpu_milli = amount_on_node(demand, demand->cpu_milli, part.gpus);
    part.memory_mb = amount_on_node(demand, demand->memory_mb, part.gpus);
    return part;
}

/* If the placer would split the part over several nodes, it is packed. */
static bool add_next_node(const struct placer_call *call, const struct place_request *request,
                          struct placement *placement)
{
    struct placement part = {.gpus = placement->gpus + placement->count};
    if (!call->placer->place(call->state, request, &part))
        return false;
    if (part.node_count > 1) {
        placement_clear(&part);
        if (!place_packed(request, &part))
            return false;
    }
    uint32_t node = part.count ? capacity_node_of(call->capacity, *part.gpus) : part.node;
    if (!part.count)
        placement->gpus[placement->node_count] = node;
    if (!placement->node_count++)
        placement->node = node;
    placement->count += part.count;
    placement->share = part.share;
    placement->cost += part.cost;
    capacity_drain_node(call->capacity, node, 1); /* keeps the later parts off it */
    return true;
}

bool place_node_by_node(const struct placer_call *call, const struct place_request *request,
                        struct placement *placement)
{
    const struct demand *demand = &request->profile->demand;
    if (!placement_add_shape_nodes(placement, request))
        return false;
    placement_clear(placement);
    struct job_profile part = *request->profile;
    struct place_request part_request = *request;
    part_request.profile = &part;
    do
        part.demand = demand_on_node(demand, placement->node_count);
    while (add_next_node(call, &part_request, placement) && placement->node_count < demand->nodes);
    for (struct group_span at = {0};
         placement->node_count && placement_next_span(call->capacity, placement, &at);)
        capacity_drain_node(call->capacity, at.node, -1);
    return placement->node_count == demand->nodes;
}

bool placement_has_shape(const struct placement *placement, const struct capacity *capacity,
                         const struct demand *demand)
{
    if (!demand->nodes)
        return true;
    for (struct group_span at = {0}; placement_next_span(capacity, placement, &at);)
        if (at.count < demand->gpus / demand->nodes || at.count > demand->gpus_per_node)
            return false;
    return placement->node_count == demand->nodes;
}
