/* sample: the power of d choices, with Sparrow's batch sampling (Ousterhout et al., SOSP 2013). A
 * job that needs m nodes probes d × m at random, and takes the least loaded of them.
 *
 * Departures: jobs wait in the policy's queue, not at nodes, so there is no late binding, only
 * nodes with room are probed, and probing goes on until they have enough. */
#include "place/random_nodes.h"

struct sample {
    struct random_nodes nodes;
    double probes;
};

static bool create(void *self, struct placer_setup *setup)
{
    struct sample *sample = self;
    sample->probes = spec_value(setup->spec, "d")->number;
    if (sample->probes < 1)
        return fail_usage(setup->diag, "sample: d: expected at least 1, got 0");
    return random_nodes_init(&sample->nodes, setup);
}

static int64_t spare(const struct place_request *request, const struct pool_node *pool_node)
{
    return pool_node->gpu_group == NO_GROUP ? request->capacity->nodes[pool_node->node].cpu_milli
                                            : pool_node->free_share;
}

static bool place_whole(struct sample *sample, const struct place_request *request,
                        struct placement *placement)
{
    random_nodes_start(&sample->nodes, request, demand_units(&request->profile->demand));
    struct node_room best = {0}, here;
    for (int64_t i = 0;
         (double)i < sample->probes && (here = random_nodes_next(&sample->nodes)).pool_node; i++)
        if (!best.pool_node || spare(request, here.pool_node) > spare(request, best.pool_node))
            best = here;
    return best.pool_node && placement_fill(placement, request, &best, 1);
}

static bool place_batch(struct sample *sample, const struct place_request *request,
                        struct placement *placement)
{
    int32_t fewest = request->profile->fewest_nodes[request->pool->type];
    double probes = sample->probes * (fewest > 2 ? fewest : 2);
    int64_t lacking = request->profile->demand.gpus;
    size_t count = 0;
    random_nodes_start(&sample->nodes, request, 1);
    for (struct node_room here; ((double)count < probes || lacking > 0) &&
                                (here = random_nodes_next(&sample->nodes)).pool_node;) {
        request->scratch[count++] = here;
        lacking -= here.room;
    }
    node_rooms_sort(request->scratch, count);
    return placement_fill(placement, request, request->scratch, count);
}

static bool place(void *self, const struct place_request *request, struct placement *placement)
{
    return place_whole(self, request, placement) ||
           (request->profile->demand.gpus > 1 && place_batch(self, request, placement));
}

static const struct option_spec options[] = {
    {"d", OPTION_COUNT, "2", .help = "nodes to probe for each that the job needs"},
    {0},
};

const struct placer sample_placer = {
    .name = "sample",
    .summary = "the least loaded of d random nodes",
    .options = options,
    .state_bytes = sizeof(struct sample),
    .create = create,
    .place = place,
};
