/* random: any node that holds the whole job, each as likely, and for a fraction any of its GPUs
 * that fits. If no node holds it, whatever room the nodes have, in random order. Source: the
 * baseline in FGD's simulator. */
#include "place/random_nodes.h"

struct random_placer {
    struct random_nodes nodes;
    bool strict;
};

static bool create(void *self, struct placer_setup *setup)
{
    struct random_placer *placer = self;
    placer->strict = setup->may_refuse = spec_flag(setup->spec, "strict");
    setup->compares_types = true;
    return random_nodes_init(&placer->nodes, setup);
}

/* The pool node has one that fits. */
static uint32_t any_gpu(struct rng *rng, const struct place_request *request,
                        const struct pool_node *pool_node)
{
    const struct gpu_group *gpu_group =
        &request->capacity->cluster->gpu_groups[pool_node->gpu_group];
    for (;;) {
        uint32_t gpu = gpu_group->first_gpu + rng_below(rng, (uint32_t)gpu_group->gpus);
        if (gpu_has_room(request->capacity, gpu_group, gpu, request->profile->demand.share))
            return gpu;
    }
}

static bool scatter(struct random_nodes *nodes, const struct place_request *request,
                    struct placement *placement)
{
    random_nodes_start(nodes, request, 1);
    for (struct node_room here; (here = random_nodes_next(nodes)).pool_node;)
        if (placement_fill(placement, request, &here, 1)) {
            placement->cost = ACROSS_COST + nodes->time;
            return true;
        }
    return false;
}

static bool place(void *self, const struct place_request *request, struct placement *placement)
{
    struct random_placer *placer = self;
    const struct demand *demand = &request->profile->demand;
    random_nodes_start(&placer->nodes, request, demand_units(demand));
    const struct pool_node *pool_node = random_nodes_next(&placer->nodes).pool_node;
    if (!pool_node)
        return placer->strict ? place_across(request, placement, true)
                              : demand->gpus > 1 && scatter(&placer->nodes, request, placement);
    if (wants_fraction(demand))
        placement_add_share(placement, request, any_gpu(&placer->nodes.rng, request, pool_node));
    else
        placement_add(placement, request, pool_node, demand_units(demand));
    placement->cost = placer->nodes.time;
    return true;
}

static const struct option_spec options[] = {STRICT_OPTION, {0}};

const struct placer random_placer = {
    .name = "random",
    .summary = "any node that holds the job, by --seed",
    .options = options,
    .state_bytes = sizeof(struct random_placer),
    .create = create,
    .place = place,
};
