/* best-fit: the node on which the least is left over, GPUs and CPUs weighted equally and each
 * relative to the largest node. Source: the baseline in FGD's simulator, which has steps=100. */
#include "place/scoring.h"

static bool create(void *self, struct placer_setup *setup)
{
    return scoring_init(self, setup);
}

static uint32_t left_over(const void *self, const struct place_request *request,
                          const struct pool_node *pool_node)
{
    struct amounts free = scoring_free(self, request, pool_node),
                   asked = scoring_demand(self, request);
    /* A MIG slice may be a little smaller than what was asked for. */
    double left = (free.gpus - asked.gpus + free.cpus - asked.cpus) / 2;
    return scoring_cost(self, left > 0 ? 1 - left : 1);
}

static bool place(void *self, const struct place_request *request, struct placement *placement)
{
    return scoring_place(self, request, left_over, self, placement);
}

static const struct option_spec options[] = {STEPS_OPTION("none"), STRICT_OPTION, {0}};

const struct placer best_fit_placer = {
    .name = "best-fit",
    .summary = "the node with the fewest GPUs and CPUs left over",
    .options = options,
    .state_bytes = sizeof(struct scoring),
    .ignores_full_nodes = true,
    .create = create,
    .place = place,
};
