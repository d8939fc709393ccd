/* Placing jobs that have a shape (demand.nodes). */
#ifndef PLACE_SHAPES_H
#define PLACE_SHAPES_H

#include "place/placer_call.h"

/* Adds as many of the shape's missing nodes as the request's pool has room for, the fullest first.
 * The placement has no node of that pool yet. Returns whether the job is now whole. */
bool placement_add_shape_nodes(struct placement *placement, const struct place_request *request);

/* Asks a placer that knows nothing of shapes for one node after another. */
bool place_node_by_node(const struct placer_call *call, const struct place_request *request,
                        struct placement *placement);

/* Whether a placement of the demand's GPUs has the demand's shape. True if it has none. */
bool placement_has_shape(const struct placement *placement, const struct capacity *capacity,
                         const struct demand *demand);

#endif
