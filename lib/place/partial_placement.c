#include "place/partial_placement.h"

#include "place/node_walk.h"

static int32_t add_candidate(struct partial_placement *partial, const struct pool_node *pool_node,
                             int32_t room)
{
    for (int i = 0; i < partial->count; i++)
        if (partial->candidates[i].pool_node == pool_node)
            return 0;
    partial->candidates[partial->count++] =
        (struct candidate_node){pool_node, pool_node->node, room, 0, 0};
    return room;
}

static int32_t list_candidates(struct partial_placement *partial,
                               const struct place_request *request)
{
    const struct pool *pool = request->pool;
    int32_t room = 0;
    if (pool->node_count <= MAX_CANDIDATES) {
        for (const struct pool_node *pool_node = pool->pool_nodes;
             pool_node < pool->pool_nodes + pool->node_count; pool_node++)
            if (request->capacity->nodes[pool_node->node].cpu_milli >= 0 && /* it is up */
                !request->capacity->nodes[pool_node->node].drains)
                partial->candidates[partial->count++] = (struct candidate_node){
                    pool_node, pool_node->node, node_room(request, pool_node), 0, 0};
        for (int i = 0; i < partial->count; i++)
            room += partial->candidates[i].room;
        return room;
    }
    for (int half = 1; half <= 2; half++) {
        bool emptiest = half == 1 && !wants_fraction(&request->profile->demand);
        struct node_walk walk;
        node_walk_start(&walk, request, emptiest ? ROOMIEST_FIRST : FULLEST_FIRST, 1);
        struct node_room here;
        for (int i = 0; i < MAX_CANDIDATES / 4 && (here = node_walk_next(&walk)).pool_node; i++)
            room += add_candidate(partial, here.pool_node, here.room);
    }
    return room;
}

static bool candidates_hold_shape(const struct partial_placement *partial)
{
    const struct demand *demand = partial->shaped;
    int32_t small = 0, large = 0;
    for (int i = 0; demand && i < partial->count; i++) {
        small += partial->candidates[i].room >= demand->gpus / demand->nodes;
        large += partial->candidates[i].room > demand->gpus / demand->nodes;
    }
    return !demand || (small >= demand->nodes && large >= demand->gpus % demand->nodes);
}

bool partial_open(struct partial_placement *partial, struct interference *interference,
                  const struct place_request *request)
{
    const struct job_profile *profile =
        workload_same_profile(interference->workload, request->profile);
    partial->interference = interference;
    partial->shaped = profile->demand.nodes ? &profile->demand : NULL;
    partial->count = 0;
    partial->workers_left = profile->demand.gpus;
    partial->servers_left = profile_param_servers(interference->workload, profile);
    return profile->demand.gpus && profile->demand.gpus <= MAX_WORKERS &&
           request->profile->demand.gpus == profile->demand.gpus && request->pool->node_count > 1 &&
           list_candidates(partial, request) >= profile->demand.gpus &&
           candidates_hold_shape(partial) &&
           (partial->resident = resident_new(interference, profile, request->pool->type, partial));
}

/* A job with a shape fills one node after another, and keeps its parameter servers on those. */
bool partial_allows(const struct partial_placement *partial, int candidate, bool server)
{
    const struct candidate_node *at = &partial->candidates[candidate];
    const struct demand *demand = partial->shaped;
    if (server)
        return partial->servers_left && (!demand || at->workers);
    if (!demand || !partial->workers_left)
        return partial->workers_left && at->room;
    int32_t node = 0, on_node = demand->gpus - partial->workers_left;
    for (; on_node >= demand_node_gpus(demand, node); node++)
        on_node -= demand_node_gpus(demand, node);
    return at->workers == on_node && at->room >= demand_node_gpus(demand, node) - on_node;
}

void partial_add_task(struct partial_placement *partial, int candidate, bool server, int sign)
{
    struct candidate_node *at = &partial->candidates[candidate];
    *(server ? &at->param_servers : &at->workers) += sign;
    *(server ? &partial->servers_left : &partial->workers_left) -= sign;
    at->room -= server ? 0 : sign;
    resident_change(partial->interference, partial->resident, at->node, server ? 0 : sign,
                    server ? sign : 0);
}

void partial_close(struct partial_placement *partial, const struct place_request *request,
                   struct placement *placement)
{
    int param_servers = 0;
    for (const struct candidate_node *at = partial->candidates;
         at < partial->candidates + partial->count; at++) {
        if (at->workers)
            placement_add(placement, request, at->pool_node, at->workers);
        for (int32_t i = 0; i < at->param_servers; i++)
            placement->param_servers[param_servers++] = at->node;
    }
    placement->has_param_servers = true;
    resident_free(partial->interference, partial->resident);
}

bool placement_unspread(const struct place_request *request, struct placement *placement)
{
    if (!placement_is_spread(placement, request->profile, request->pool->type))
        return true;
    placement_clear(placement);
    return place_unspread(request, placement);
}

/* A placement is known by its array of GPUs. */
void interference_booked(void *self, const struct job_spec *spec, const struct placement *placement,
                         int sign)
{
    struct interference *interference = self;
    if (!placement->count)
        return;
    if (sign > 0) {
        resident_place(interference, workload_profile(interference->workload, spec), placement,
                       placement->gpus);
        return;
    }
    uint32_t node =
        interference->workload->cluster->gpu_groups[interference->group_of[*placement->gpus]].node;
    struct resident_job *resident = resident_find(interference, node, placement->gpus);
    if (resident)
        resident_free(interference, resident);
}
