/* What the placers that score nodes have in common. A job goes to the node with the highest score
 * that holds all of it, ties to the first in the cluster table. If none holds it, it is packed. */
#ifndef PLACE_SCORING_H
#define PLACE_SCORING_H

#include "place/pool_nodes.h"
#include "place/ranking.h"

/* Kubernetes, and so FGD's simulator, rounds scores down to 100 steps. */
#define STEPS_OPTION(fallback)                                                                     \
    {                                                                                              \
        "steps", OPTION_COUNT, fallback, "round scores down to this many steps", .words = "none"   \
    }

struct scoring {
    double steps;
    bool strict;
    double largest_share, largest_cpu_milli; /* of any node; the second is 0 if none states it */
};

/* A node's free GPUs and CPUs, or a job's demand for them, relative to the largest node. */
struct amounts {
    double gpus, cpus;
};

/* Reads the options strict and steps. */
MUST_USE bool scoring_init(struct scoring *scoring, struct placer_setup *setup);
struct amounts scoring_free(const struct scoring *scoring, const struct place_request *request,
                            const struct pool_node *pool_node);
struct amounts scoring_demand(const struct scoring *scoring, const struct place_request *request);

/* For a score from 0 to 1, where higher is better. */
static inline uint32_t scoring_cost(const struct scoring *scoring, double score)
{
    return (uint32_t)scoring->steps - (uint32_t)(scoring->steps * score);
}

/* The pool node of least cost, or NULL. Sets the placement's cost, and adds nothing to it. */
const struct pool_node *scoring_best(const struct place_request *request, node_cost *cost,
                                     const void *context, struct placement *placement);
/* Places the job there, a fraction on the fullest GPU that fits. */
bool scoring_place(const struct scoring *scoring, const struct place_request *request,
                   node_cost *cost, const void *context, struct placement *placement);

#endif
