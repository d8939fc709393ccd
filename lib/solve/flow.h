/* Min-cost flow from sources to a few sinks, by cancelling cycles. It starts from any feasible
 * flow, so a solve after a small change is quick. */
#ifndef SOLVE_FLOW_H
#define SOLVE_FLOW_H

#include "model/cluster.h"

#define MAX_SINKS (MAX_TYPES + 1)

/* A flow. Both arrays are by source and then by sink. Every sink stays as full as it is, so spare
 * room is the flow of a source that costs nothing anywhere. */
struct flow {
    size_t source_count;
    int sink_count;
    const double *costs; /* of one unit; INFINITY where there is no arc */
    int64_t *amounts;    /* the units on each arc */
};

/* Changes the amounts to a flow of least cost. Costs that differ by less than 1e-6 count as equal.
 */
void flow_improve(const struct flow *flow);

#endif
