/* first-fit: the first node of the cluster table that holds the whole job. If none does, whatever
 * room the nodes have, in that order. */
#include "place/node_walk.h"

static bool place(void *self, const struct place_request *request, struct placement *placement)
{
    (void)self;
    int32_t units = demand_units(&request->profile->demand);
    struct node_walk walk;
    node_walk_start(&walk, request, TABLE_ORDER, units);
    struct node_room here = node_walk_next(&walk);
    if (here.pool_node)
        return placement_fill(placement, request, &here, 1);
    return units > 1 && place_in_order(request, placement, TABLE_ORDER);
}

const struct placer first_fit_placer = {
    .name = "first-fit",
    .summary = "the first node that holds the job, else nodes in order",
    .ignores_full_nodes = true,
    .place = place,
};
