/* Pollux on a cluster of several GPU types that it cannot tell apart, as Sia's authors ran it
 * (Subramanya et al., SOSP 2023). Sizes are chosen from one pool of all GPUs, up to the size of the
 * smallest type. A job that grows draws its further GPUs from random nodes, and then runs on the
 * type of which it holds most. Its other GPUs stay idle. */
#ifndef POLICY_ELASTIC_MIXED_DRAW_H
#define POLICY_ELASTIC_MIXED_DRAW_H

#include "base/random.h"
#include "policy/elastic/elastic.h"

/* The state of the draws. */
struct mixed_draw {
    struct rng rng;                  /* of the nodes that are drawn */
    int64_t node;                    /* the smallest node's GPUs, in millionths */
    int64_t most;                    /* the smallest type's GPUs, in millionths */
    struct knapsack pool;            /* the problem with all types as one */
    struct knapsack_option *options; /* of that problem */
    size_t item_capacity, option_capacity;
};

/* Starts the zeroed state. */
void mixed_draw_init(struct mixed_draw *draw, const struct policy_setup *setup);
/* Sets `chosen` in each item of elastic->knapsack, from the options' values. */
MUST_USE bool mixed_draw_solve(struct mixed_draw *draw, struct elastic *elastic);
/* Also accepts a zeroed one. */
void mixed_draw_free(struct mixed_draw *draw);

#endif
