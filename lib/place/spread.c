/* spread: level the load. Each GPU of a job comes from the node that then has the most idle GPUs,
 * and a fraction takes the emptiest GPU of the emptiest node. With split=no a job stays on one
 * node, the emptiest that holds it, and is packed if none does. */
#include "place/scoring.h"

struct spread {
    bool split;
};

static bool create(void *self, struct placer_setup *setup)
{
    struct spread *spread = self;
    spread->split = spec_flag(setup->spec, "split");
    setup->compares_types = true;
    return true;
}

/* In GPUs, thousandths of a GPU or hundredths of a CPU, by what the job asks for. */
static uint32_t fullness(const void *context, const struct place_request *request,
                         const struct pool_node *pool_node)
{
    (void)context;
    int64_t free = pool_node->idle;
    if (pool_node->gpu_group == NO_GROUP)
        free = request->capacity->nodes[pool_node->node].cpu_milli / 10;
    else if (wants_fraction(&request->profile->demand))
        free = pool_node->free_share / 1000;
    return free < INT32_MAX ? (uint32_t)(INT32_MAX - free) : 0;
}

static uint32_t emptiest_gpu(const struct place_request *request, const struct pool_node *pool_node)
{
    const struct capacity *capacity = request->capacity;
    const struct gpu_group *gpu_group = &capacity->cluster->gpu_groups[pool_node->gpu_group];
    if (pool_node->idle)
        return capacity_next_idle(capacity, gpu_group->first_gpu);
    uint32_t best = NO_GPU;
    for (uint32_t gpu = gpu_group->first_gpu;
         gpu < gpu_group->first_gpu + (uint32_t)gpu_group->gpus; gpu++)
        if (gpu_has_room(capacity, gpu_group, gpu, request->profile->demand.share) &&
            (best == NO_GPU || capacity->used[gpu] < capacity->used[best]))
            best = gpu;
    return best;
}

/* What the pool node gives if none is drawn down below `level` idle GPUs. */
static int32_t part_above(struct node_room here, int32_t level)
{
    int32_t part = here.pool_node->idle - level;
    return part < 0 ? 0 : part < here.room ? part : here.room;
}

static int64_t total_above(const struct node_room *pool_nodes, size_t count, int32_t level)
{
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += part_above(pool_nodes[i], level);
    return total;
}

static bool place_level(const struct place_request *request, struct placement *placement)
{
    struct node_room *pool_nodes = request->scratch;
    int32_t gpus = request->profile->demand.gpus;
    size_t count = 0;
    ranking_open(request, 1, fullness, NULL);
    for (const struct pool_node *pool_node;
         count < (size_t)gpus && (pool_node = ranking_next(request, NULL));)
        pool_nodes[count++] = (struct node_room){pool_node, node_room(request, pool_node)};
    if (total_above(pool_nodes, count, 0) < gpus)
        return false;
    int32_t enough = 0, short_of = pool_nodes[0].pool_node->idle;
    while (short_of - enough > 1) {
        int32_t level = enough + (short_of - enough) / 2;
        *(total_above(pool_nodes, count, level) >= gpus ? &enough : &short_of) = level;
    }
    /* The last GPUs could come from any pool node at the level; first from those that gave none. */
    int64_t rest = gpus - total_above(pool_nodes, count, short_of);
    size_t reach = 0;
    for (int64_t fresh = 0; reach < count && fresh < rest; reach++)
        fresh += pool_nodes[reach].pool_node->idle == short_of;
    for (size_t i = reach; i < count; i++)
        pool_nodes[i].room = part_above(pool_nodes[i], short_of);
    for (size_t i = reach; i--;) {
        int32_t part = part_above(pool_nodes[i], short_of);
        bool more = rest && part_above(pool_nodes[i], enough) > part;
        pool_nodes[i].room = part + more;
        rest -= more;
    }
    for (size_t i = 0; i < count && pool_nodes[i].room; i++)
        placement_add(placement, request, pool_nodes[i].pool_node, pool_nodes[i].room);
    placement->cost = -enough;
    return true;
}

static bool place(void *self, const struct place_request *request, struct placement *placement)
{
    const struct spread *spread = self;
    const struct demand *demand = &request->profile->demand;
    if (spread->split && demand->gpus > 1 && !demand->nodes)
        return place_level(request, placement);
    const struct pool_node *pool_node = scoring_best(request, fullness, NULL, placement);
    if (!pool_node)
        return place_across(request, placement, false);
    if (wants_fraction(demand))
        placement_add_share(placement, request, emptiest_gpu(request, pool_node));
    else
        placement_add(placement, request, pool_node, demand_units(demand));
    return true;
}

static const struct option_spec options[] = {
    {"split", OPTION_FLAG, "yes", .help = "deal a job's GPUs out over the nodes"},
    {0},
};

const struct placer spread_placer = {
    .name = "spread",
    .summary = "each GPU from the emptiest node",
    .options = options,
    .state_bytes = sizeof(struct spread),
    .create = create,
    .place = place,
};
