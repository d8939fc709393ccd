#include "place/draft.h"

#include "place/node_walk.h"

static int32_t add_candidate(struct draft *draft, const struct pool_node *pool_node, int32_t room)
{
    for (int i = 0; i < draft->count; i++)
        if (draft->candidates[i].pool_node == pool_node)
            return 0;
    draft->candidates[draft->count++] = (struct candidate){pool_node, pool_node->node, room, 0, 0};
    return room;
}

static int32_t list_candidates(struct draft *draft, const struct place_request *request)
{
    const struct pool *pool = request->pool;
    int32_t room = 0;
    if (pool->node_count <= MAX_CANDIDATES) {
        for (const struct pool_node *pool_node = pool->pool_nodes;
             pool_node < pool->pool_nodes + pool->node_count; pool_node++)
            if (request->capacity->nodes[pool_node->node].cpu_milli >= 0 && /* it is up */
                !request->capacity->nodes[pool_node->node].drains)
                draft->candidates[draft->count++] = (struct candidate){
                    pool_node, pool_node->node, node_room(request, pool_node), 0, 0};
        for (int i = 0; i < draft->count; i++)
            room += draft->candidates[i].room;
        return room;
    }
    for (int half = 1; half <= 2; half++) {
        bool emptiest = half == 1 && !wants_fraction(&request->profile->demand);
        struct node_walk walk = node_walk(request, emptiest ? ROOMIEST_FIRST : FULLEST_FIRST, 1);
        struct node_room here;
        for (int i = 0; i < MAX_CANDIDATES / 4 && (here = node_walk_next(&walk)).pool_node; i++)
            room += add_candidate(draft, here.pool_node, here.room);
    }
    return room;
}

bool draft_open(struct draft *draft, struct interference *interference,
                const struct place_request *request)
{
    const struct job_profile *profile =
        workload_same_profile(interference->workload, request->profile);
    draft->interference = interference;
    draft->count = 0;
    draft->workers_left = profile->demand.gpus;
    draft->servers_left = profile_param_servers(interference->workload, profile);
    return profile->demand.gpus && profile->demand.gpus <= MAX_WORKERS &&
           request->pool->node_count > 1 &&
           list_candidates(draft, request) >= profile->demand.gpus &&
           (draft->resident = resident_new(interference, profile, request->pool->type, draft));
}

void draft_task(struct draft *draft, int candidate, bool server, int sign)
{
    struct candidate *at = &draft->candidates[candidate];
    *(server ? &at->param_servers : &at->workers) += sign;
    *(server ? &draft->servers_left : &draft->workers_left) -= sign;
    at->room -= server ? 0 : sign;
    resident_change(draft->interference, draft->resident, at->node, server ? 0 : sign,
                    server ? sign : 0);
}

void draft_close(struct draft *draft, const struct place_request *request,
                 struct placement *placement)
{
    int param_servers = 0;
    for (const struct candidate *at = draft->candidates; at < draft->candidates + draft->count;
         at++) {
        if (at->workers)
            placement_add(placement, request, at->pool_node, at->workers);
        for (int32_t i = 0; i < at->param_servers; i++)
            placement->param_servers[param_servers++] = at->node;
    }
    placement->has_param_servers = true;
    resident_free(draft->interference, draft->resident);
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
