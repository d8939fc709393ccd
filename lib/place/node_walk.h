/* The pool nodes that have room for a job, one after another in a fixed order. Only one walk or
 * ranking is open at a time.
 *
 * A walk follows the pool's masks, which know of GPUs alone. Where they keep pointing at pool nodes
 * that lack CPUs or memory, it goes on in a ranking (ranking.h) of the same order. */
#ifndef PLACE_NODE_WALK_H
#define PLACE_NODE_WALK_H

#include "place/pool_nodes.h"

enum { MISSES_ALLOWED = 24 }; /* before a search by masks switches to a ranking */

/* Ties go to the cluster's order. */
enum node_order {
    TABLE_ORDER,
    FULLEST_FIRST,  /* by idle GPUs; for a CPU job by free CPUs, to within a factor of 2 */
    ROOMIEST_FIRST, /* by node_room; for whole GPUs, where no pool node holds the job */
};

struct node_walk {
    const struct place_request *request;
    enum node_order order;
    int32_t units;   /* the least room that a pool node must have */
    uint64_t bits;   /* of pool.by_room that are still to visit */
    uint32_t from;   /* the position at which the search goes on */
    uint32_t given;  /* pool nodes returned so far */
    uint32_t misses; /* pool nodes that the masks offered in vain */
    bool ranked;     /* it has switched to a ranking */
};

/* Starts a walk over the pool nodes with room for `units` (see demand_units). */
struct node_walk node_walk(const struct place_request *request, enum node_order order,
                           int32_t units);
/* The next pool node with room for the units, and its room; `pool_node` is NULL at the end. */
struct node_room node_walk_next(struct node_walk *walk);

/* Takes all the room of one pool node after another until the job is whole; false if it is not. */
bool place_in_order(const struct place_request *request, struct placement *placement,
                    enum node_order order);

#endif
