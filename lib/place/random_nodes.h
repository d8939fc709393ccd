/* The pool nodes that have room for a job, in a uniformly random order.
 *
 * Random probes find one quickly when many have room, and a list of them is short when few do. The
 * two methods take turns, so a draw takes at worst about the square root of the pool's size. */
#ifndef PLACE_RANDOM_NODES_H
#define PLACE_RANDOM_NODES_H

#include "base/random.h"
#include "place/node_walk.h"

struct random_nodes {
    struct rng rng;
    struct node_walk walk;    /* lists the pool nodes that have room */
    struct node_room *listed; /* what the walk has found, less what was drawn from the list */
    uint32_t listed_count;
    bool listed_all;    /* the walk has ended */
    uint64_t *drawn_in; /* by position: the last series that returned it */
    uint64_t series;    /* the number of the current series */
    /* If each pool node with room were drawn at rate 1: when the series would have got this far.
     * The earliest first draw of several pools is therefore uniform over all their pool nodes. */
    double time;
};

/* Seeds the generator from the setup, and allocates in its arena. */
MUST_USE bool random_nodes_init(struct random_nodes *nodes, const struct placer_setup *setup);
/* Starts a series over the pool nodes with room for `units`. It counts as the open walk. */
void random_nodes_start(struct random_nodes *nodes, const struct place_request *request,
                        int32_t units);
/* Draws a pool node that this series has not returned yet; `pool_node` is NULL at the end. */
struct node_room random_nodes_next(struct random_nodes *nodes);

#endif
