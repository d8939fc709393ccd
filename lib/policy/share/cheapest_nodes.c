/* Places a job on the cheapest free GPUs of a type whose nodes differ in price. */
#include "policy/share/price_tiers.h"

#include "place/pool_nodes.h"

#include <stdlib.h>

struct priced_node {
    const struct pool_node *pool_node;
    int32_t room;
    int tier;
};

/* One job, and the nodes that have room for any of it. */
struct search {
    const struct price_tiers *tiers;
    struct place_request request;
    struct priced_node *nodes;
    size_t count;
};

static struct search find_nodes(const struct price_tiers *tiers, const struct capacity *capacity,
                                const struct job *job, int type, int top_tier)
{
    const struct pool *pool = capacity_pool(capacity, job->profile->demand.partition, type);
    struct search search = {
        tiers,
        {.capacity = capacity, .spec = job->spec, .profile = job->profile, .pool = pool},
        tiers->nodes,
        0};
    for (const struct pool_node *at = pool->pool_nodes; at < pool->pool_nodes + pool->node_count;
         at++) {
        int tier = tiers->of_group[at->gpu_group];
        int32_t room = tier <= top_tier && at->free_share ? node_room(&search.request, at) : 0;
        if (room > 0)
            search.nodes[search.count++] = (struct priced_node){at, room, tier};
    }
    return search;
}

static int tier_of_gpu(const struct price_tiers *tiers, uint32_t gpu)
{
    return tiers->of_group[tiers->empty.group_of[gpu]];
}

static type_set tiers_of(const struct price_tiers *tiers, const struct placement *placement)
{
    type_set set = 0;
    for (int32_t i = 0; i < placement->count; i++)
        set |= type_bit(tier_of_gpu(tiers, placement->gpus[i]));
    return set;
}

static double mean_price(const struct price_tiers *tiers, const struct placement *placement)
{
    double sum = 0;
    for (int32_t i = 0; i < placement->count; i++)
        sum += tiers->price[tier_of_gpu(tiers, placement->gpus[i])];
    return sum / placement->count;
}

/* The price of a unit of work there; INFINITY where the job would make no progress. */
static double cost_at(const struct price_tiers *tiers, const struct job_profile *profile, int type,
                      const struct placement *placement)
{
    double speed =
        (placement_is_spread(placement, profile, type) ? profile->spread : profile->packed)[type];
    return speed > 0 ? mean_price(tiers, placement) / speed : INFINITY;
}

static bool is_cheaper(double cost, double than)
{
    return cost < than * (1 - 1e-9);
}

static int roomiest_first(const void *left, const void *right)
{
    const struct priced_node *a = left, *b = right;
    if (a->room != b->room)
        return b->room - a->room;
    if (a->tier != b->tier)
        return a->tier - b->tier;
    return a->pool_node < b->pool_node ? -1 : 1;
}

static int cheapest_first(const void *left, const void *right)
{
    const struct priced_node *a = left, *b = right;
    return a->tier != b->tier ? a->tier - b->tier : roomiest_first(left, right);
}

/* The GPUs to take next from a node with this much room. A job with a shape has the same number on
 * each of its nodes, and one more on as many as the remainder needs. */
static int32_t gpus_to_take(const struct demand *demand, const struct placement *placement,
                            int32_t room)
{
    int32_t needed = demand->gpus - placement->count;
    if (!demand->nodes || !needed)
        return room < needed ? room : needed;
    int32_t each = demand->gpus / demand->nodes, nodes_left = demand->nodes - placement->node_count;
    int32_t larger_left = needed - each * nodes_left;
    if (larger_left && room > each)
        return each + 1;
    return larger_left < nodes_left && room >= each ? each : 0;
}

/* Takes the nodes in their order, leaving out those above a tier. Returns the cost of the result.
 */
static double fill(const struct search *search, int top_tier, struct placement *placement)
{
    const struct job_profile *profile = search->request.profile;
    placement_clear(placement);
    for (const struct priced_node *at = search->nodes; at < search->nodes + search->count; at++) {
        int32_t gpus = gpus_to_take(&profile->demand, placement, at->room);
        if (gpus && at->tier <= top_tier)
            placement_add(placement, &search->request, at->pool_node, gpus);
    }
    return placement->count == profile->demand.gpus
               ? cost_at(search->tiers, profile, search->request.pool->type, placement)
               : INFINITY;
}

/* The fullest node that holds the whole job in the cheapest tier with any room, or NULL. */
static const struct priced_node *single_node(const struct search *search)
{
    const struct priced_node *best = NULL;
    int least = MAX_TYPES;
    for (const struct priced_node *at = search->nodes; at < search->nodes + search->count; at++) {
        if (at->tier < least) {
            least = at->tier;
            best = NULL;
        }
        if (at->tier == least && at->room >= search->request.profile->demand.gpus &&
            (!best || at->pool_node->free_share < best->pool_node->free_share))
            best = at;
    }
    return best;
}

/* The cheapest GPUs may leave a gang spread, and so slow that fewer, dearer nodes cost less. */
static double place_gang(const struct search *search, struct placement *placement)
{
    const struct place_request *request = &search->request;
    int type = request->pool->type, best_tier = -1;
    qsort(search->nodes, search->count, sizeof *search->nodes, cheapest_first);
    double least = fill(search, MAX_TYPES, placement);
    if (placement->count < request->profile->demand.gpus ||
        !placement_is_spread(placement, request->profile, type))
        return least;
    qsort(search->nodes, search->count, sizeof *search->nodes, roomiest_first);
    for_each_type (tier, search->tiers->of_type[type]) {
        double cost = fill(search, (int)tier, placement);
        if (is_cheaper(cost, least)) {
            least = cost;
            best_tier = (int)tier;
        }
    }
    if (best_tier < 0)
        qsort(search->nodes, search->count, sizeof *search->nodes, cheapest_first);
    return fill(search, best_tier < 0 ? MAX_TYPES : best_tier, placement);
}

/* Returns the cost of the placement, or INFINITY if the job does not fit. */
static double place_cheapest(const struct search *search, struct placement *placement)
{
    const struct job_profile *profile = search->request.profile;
    const struct priced_node *node = profile->demand.nodes > 1 ? NULL : single_node(search);
    *placement = (struct placement){.gpus = search->tiers->gpus};
    if (!node)
        return place_gang(search, placement);
    placement_add(placement, &search->request, node->pool_node, profile->demand.gpus);
    return cost_at(search->tiers, profile, search->request.pool->type, placement);
}

/* A job for which this file finds no place even here is left to the placer, on any tier. */
static void find_least_cost(const struct price_tiers *tiers, const struct job *job, int type,
                            struct least_cost *least)
{
    struct search search = find_nodes(tiers, &tiers->empty, job, type, MAX_TYPES);
    struct placement placement;
    for (size_t i = 0; i < search.count; i++)
        least->usable |= type_bit(search.nodes[i].tier);
    if (place_cheapest(&search, &placement) < INFINITY) {
        least->cheapest |= tiers_of(tiers, &placement);
        least->price[type] = mean_price(tiers, &placement);
        return;
    }
    least->usable |= tiers->of_type[type];
    least->cheapest |= tiers->of_type[type];
    least->by_placer |= type_bit(type);
    least->price[type] = tiers->price[highest_bit(tiers->of_type[type])];
}

bool price_tiers_admit(struct price_tiers *tiers, const struct job *job)
{
    const struct cluster *cluster = tiers->empty.cluster;
    const struct job_profile *profile = job->profile;
    struct arena *arena = tiers->setup->arena;
    if (!arena_reserve(arena, tiers->least, tiers->least_capacity, profile->id + 1))
        return false;
    if (tiers->least[profile->id])
        return true;
    struct least_cost *least =
        arena_alloc(arena, 1, sizeof *least + (size_t)cluster->type_count * sizeof(double));
    if (!least || !capacity_admit(&tiers->empty, profile) ||
        !arena_reserve(arena, tiers->nodes, tiers->node_capacity, cluster->node_count) ||
        !arena_reserve(arena, tiers->gpus, tiers->gpu_capacity, profile->demand.gpus))
        return false;
    for_each_type (k, profile->demand.types)
        find_least_cost(tiers, job, (int)k, least);
    tiers->least[profile->id] = least;
    return true;
}

struct tier_limit {
    const struct price_tiers *tiers;
    int top_tier;
};

/* A job that spans types may take any GPUs of the other types. */
static int32_t gpus_within_tier(void *context, uint32_t node, uint32_t gpu_group)
{
    const struct tier_limit *limit = context;
    (void)node;
    int tier = limit->tiers->of_group[gpu_group];
    bool other_type = limit->tiers->type[tier] != limit->tiers->type[limit->top_tier];
    return other_type || tier <= limit->top_tier ? INT32_MAX : 0;
}

/* Offers the placer one more tier at a time. */
static bool assign_by_placer(const struct price_tiers *tiers, struct job *job, int type)
{
    for_each_type (tier, tiers->of_type[type])
        if (sched_assign_where(tiers->setup->sched, job, type, gpus_within_tier,
                               &(struct tier_limit){tiers, (int)tier}))
            return true;
    return false;
}

bool price_tiers_assign(struct price_tiers *tiers, struct job *job, int type, type_set allowed)
{
    struct sched *sched = tiers->setup->sched;
    const struct least_cost *least = tiers->least[job->profile->id];
    type_set own = tiers->of_type[type];
    if (!(own & (own - 1)))
        return sched_assign(sched, job, type);
    if (least->by_placer & type_bit(type))
        return assign_by_placer(tiers, job, type);
    int top_tier = highest_bit((allowed | least->cheapest) & own);
    const struct placement *last = job->type == type ? sched_last_placement(job) : NULL;
    if (last && highest_bit(tiers_of(tiers, last)) > top_tier)
        last = NULL;
    if (last && !is_cheaper(least->price[type], mean_price(tiers, last)) &&
        sched_assign_back(sched, job))
        return true;
    struct search search = find_nodes(tiers, tiers->capacity, job, type, top_tier);
    struct placement placement;
    double cost = place_cheapest(&search, &placement);
    if (last && !is_cheaper(cost, cost_at(tiers, job->profile, type, last)) &&
        sched_assign_back(sched, job))
        return true;
    /* A reservation, a pin or the placer's own rules may keep the job from the cheap GPUs. */
    return cost < INFINITY &&
           (sched_assign_at(sched, job, type, &placement) || assign_by_placer(tiers, job, type));
}
