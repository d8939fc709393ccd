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
    double steps;             /* scores are rounded down to this many */
    bool strict;              /* a job waits rather than run spread */
    double largest_share;     /* the most millionths of a GPU that a node has */
    double largest_cpu_milli; /* the most CPUs that a node states, or 0 */
};

/* A node's free GPUs and CPUs, or a job's demand for them, relative to the largest node. */
struct amounts {
    double gpus, cpus;
};

/* Reads the options strict and steps. */
MUST_USE bool scoring_init(struct scoring *scoring, struct placer_setup *setup);
/* What is free on a pool node. */
struct amounts scoring_free(const struct scoring *scoring, const struct place_request *request,
                            const struct pool_node *pool_node);
/* What the job asks for. */
struct amounts scoring_demand(const struct scoring *scoring, const struct place_request *request);

/* The cost of a score from 0 to 1, where higher is better. */
static inline uint32_t scoring_cost(const struct scoring *scoring, double score)
{
    return (uint32_t)scoring->steps - (uint32_t)(scoring->steps * score);
}

/* The pool node of least cost, or NULL. Sets the placement's cost, and adds nothing to it. */
const struct pool_node *scoring_best(const struct place_request *request, node_cost *cost,
                                     const void *context, struct placement *placement);
/* Places the job on the pool node of least cost, and a fraction on the fullest GPU that fits. */
bool scoring_place(const struct scoring *scoring, const struct place_request *request,
                   node_cost *cost, const void *context, struct placement *placement);

#endif
