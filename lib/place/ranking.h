/* The pool nodes that have room for a job, from the cheapest, under any cost that depends only on
 * the job's demand and on what is free on the pool node. Ties go to the cluster's order.
 *
 * Each demand keeps a tournament over the pool's classes (groups.h), and catches up only when it is
 * asked. A call therefore costs the classes that changed since that demand last asked. */
#ifndef PLACE_RANKING_H
#define PLACE_RANKING_H

#include "place/placer.h"

/* The cost of a pool node that has room for the job. It is below UINT32_MAX. */
typedef uint32_t node_cost(const void *context, const struct place_request *request,
                           const struct pool_node *pool_node);

/* Starts on the pool nodes with room for `units`, and ends the ranking that was open. One `cost`
 * must always come with the same `context`. */
void ranking_open(const struct place_request *request, int32_t units, node_cost *cost,
                  const void *context);
/* The next pool node of the open ranking, or NULL. `cost` may be NULL. */
const struct pool_node *ranking_next(const struct place_request *request, uint32_t *cost);

#endif
