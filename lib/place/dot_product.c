/* dot-product: by the dot product of the job's demand and the node's free GPUs and CPUs, each
 * relative to the largest node. The baseline in FGD's simulator takes the node with the least, in
 * 100 steps, and so do we; prefer=most takes the greatest, which is Tetris's alignment score. */
#include "place/scoring.h"

struct dot_product {
    struct scoring scoring;
    bool most;
};

static bool create(void *self, struct placer_setup *setup)
{
    struct dot_product *placer = self;
    placer->most = spec_value(setup->spec, "prefer")->word == 1;
    return scoring_init(&placer->scoring, setup);
}

static uint32_t alignment(const void *self, const struct place_request *request,
                          const struct pool_node *pool_node)
{
    const struct dot_product *placer = self;
    struct amounts free = scoring_free(&placer->scoring, request, pool_node);
    struct amounts asked = scoring_demand(&placer->scoring, request);
    double product = (free.gpus * asked.gpus + free.cpus * asked.cpus) / 2;
    return scoring_cost(&placer->scoring, placer->most ? product : 1 - product);
}

static bool place(void *self, const struct place_request *request, struct placement *placement)
{
    const struct dot_product *placer = self;
    return scoring_place(&placer->scoring, request, alignment, self, placement);
}

static const struct option_spec options[] = {
    {"prefer", OPTION_CHOICE, "least", "the dot product that wins", .words = "least|most"},
    STEPS_OPTION("100"),
    STRICT_OPTION,
    {0},
};

const struct placer dot_product_placer = {
    .name = "dot-product",
    .summary = "by the dot product of demand and free GPUs and CPUs",
    .options = options,
    .state_bytes = sizeof(struct dot_product),
    .ignores_full_nodes = true,
    .create = create,
    .place = place,
};
