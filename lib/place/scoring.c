#include "place/scoring.h"

#define MOST_STEPS 0x1p31

bool scoring_init(struct scoring *scoring, struct placer_setup *setup)
{
    const struct option_value *steps = spec_value(setup->spec, "steps");
    *scoring = (struct scoring){.steps = steps->word < 0 ? steps->number : MOST_STEPS,
                                .strict = spec_flag(setup->spec, "strict"),
                                .largest_share = WHOLE_GPU};
    if (scoring->steps < 1 || scoring->steps > MOST_STEPS)
        return fail_usage(setup->diag, "%s: steps: expected 1 to %.0f or none, got \"%s\"",
                          setup->spec->name, MOST_STEPS, escaped(steps->text).text);
    const struct capacity *capacity = setup->capacity;
    for (uint32_t n = 0; n < capacity->cluster->node_count; n++) {
        int64_t cpu_milli = capacity->cluster->nodes[n].cpu_milli;
        int64_t share =
            node_free_share(capacity, &(struct pool_node){.node = n, .gpu_group = NO_GROUP});
        scoring->largest_share = fmax(scoring->largest_share, (double)share);
        if (cpu_milli < UNLIMITED)
            scoring->largest_cpu_milli = fmax(scoring->largest_cpu_milli, (double)cpu_milli);
    }
    setup->may_refuse = scoring->strict;
    setup->compares_types = true;
    return true;
}

/* A node that states no CPUs counts as the largest. */
static double relative_cpus(const struct scoring *scoring, int64_t cpu_milli)
{
    double largest = scoring->largest_cpu_milli;
    return (double)cpu_milli < largest ? (double)cpu_milli / largest : largest > 0;
}

struct amounts scoring_free(const struct scoring *scoring, const struct place_request *request,
                            const struct pool_node *pool_node)
{
    const struct capacity *capacity = request->capacity;
    int64_t share = pool_node->gpu_group == NO_GROUP ? node_free_share(capacity, pool_node)
                                                     : pool_node->free_share;
    return (struct amounts){(double)share / scoring->largest_share,
                            relative_cpus(scoring, capacity->nodes[pool_node->node].cpu_milli)};
}

struct amounts scoring_demand(const struct scoring *scoring, const struct place_request *request)
{
    const struct demand *demand = &request->profile->demand;
    return (struct amounts){(double)demand->gpus * demand->share / scoring->largest_share,
                            relative_cpus(scoring, demand->cpu_milli)};
}

const struct pool_node *scoring_best(const struct place_request *request, node_cost *cost,
                                     const void *context, struct placement *placement)
{
    uint32_t least;
    ranking_open(request, demand_units(&request->profile->demand), cost, context);
    const struct pool_node *pool_node = ranking_next(request, &least);
    if (pool_node) /* The fraction settles ties between types as within one. */
        placement->cost = least + pool_node->node / (double)request->capacity->cluster->node_count;
    return pool_node;
}

bool scoring_place(const struct scoring *scoring, const struct place_request *request,
                   node_cost *cost, const void *context, struct placement *placement)
{
    const struct pool_node *pool_node = scoring_best(request, cost, context, placement);
    if (!pool_node)
        return place_across(request, placement, scoring->strict);
    placement_add(placement, request, pool_node, demand_units(&request->profile->demand));
    return true;
}
