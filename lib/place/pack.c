/* pack: the fewest nodes that have the room, and among those the fullest. With strict=yes a job
 * waits while it cannot have as few nodes as it could on an empty cluster. */
#include "place/pool_nodes.h"

struct pack {
    bool strict;
};

static bool create(void *self, struct placer_setup *setup)
{
    struct pack *pack = self;
    pack->strict = setup->may_refuse = spec_flag(setup->spec, "strict");
    return true;
}

static bool place(void *self, const struct place_request *request, struct placement *placement)
{
    const struct pack *pack = self;
    return pack->strict ? place_unspread(request, placement) : place_packed(request, placement);
}

static const struct option_spec options[] = {
    STRICT_OPTION,
    {0},
};

const struct placer pack_placer = {
    .name = "pack",
    .summary = "the fewest nodes, and among those the fullest",
    .options = options,
    .state_bytes = sizeof(struct pack),
    .places_shapes = true,
    .ignores_full_nodes = true,
    .create = create,
    .place = place,
};
