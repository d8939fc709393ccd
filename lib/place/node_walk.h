/* The pool nodes that have room for a job, one after another in a fixed order. Only one walk or
 * ranking is open at a time.
 *
 * A walk follows the pool's index. That does not tell apart 63 idle GPUs from more, so where this
 * matters it goes on in a ranking (ranking.h) of the same order. */
#ifndef PLACE_NODE_WALK_H
#define PLACE_NODE_WALK_H

#include "place/pool_nodes.h"
#include "resource/node_search.h"

/* Ties go to the cluster's order. */
enum node_order {
    TABLE_ORDER,
    FULLEST_FIRST,  /* by idle GPUs; for a CPU job by free CPUs, to within a factor of 2 */
    ROOMIEST_FIRST, /* by node_room; not for fractions */
};

struct node_walk {
    const struct place_request *request;
    enum node_order order;
    int32_t units;             /* the least room that a pool node must have */
    struct node_search search; /* for one bit of the order at a time */
    uint64_t bits; /* those still to search for: of pool.by_room, or with ROOMIEST_FIRST of rooms */
    int bit;       /* the one that it searches for */
    uint32_t from; /* the position at which that search goes on; NO_LEAF once it has ended */
    uint32_t given; /* pool nodes returned so far */
    bool ranked;    /* it has switched to a ranking */
};

/* Starts a walk over the pool nodes with room for `units` (see demand_units). */
void node_walk_start(struct node_walk *walk, const struct place_request *request,
                     enum node_order order, int32_t units);
/* The next pool node with room for the units, and its room; `pool_node` is NULL at the end. */
struct node_room node_walk_next(struct node_walk *walk);

/* Takes all the room of one pool node after another until the job is whole; false if it is not. */
bool place_in_order(const struct place_request *request, struct placement *placement,
                    enum node_order order);

#endif
