#include "place/placer_call.h"

#include "place/pool_nodes.h"
#include "place/shapes.h"

static bool would_stall(const struct place_request *request, const struct placement *placement)
{
    int type = request->pool->type;
    return placement->count && request->profile->demand.packed_only & type_bit(type) &&
           placement_is_spread(placement, request->profile, type);
}

bool placer_place(const struct placer_call *call, const struct place_request *request,
                  struct placement *placement)
{
    const struct placer *placer = call->placer;
    if (request->profile->demand.nodes && !placer->places_shapes)
        return place_node_by_node(call, request, placement);
    if (!placer->place(call->state, request, placement))
        return false;
    if (!would_stall(request, placement))
        return true;
    placement_clear(placement);
    return place_packed(request, placement) && !would_stall(request, placement) &&
           (!placer->allows || placer->allows(call->state, request->spec, placement));
}
