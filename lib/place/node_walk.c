#include "place/node_walk.h"

#include "place/ranking.h"

static uint32_t no_cost(const void *context, const struct place_request *request,
                        const struct pool_node *pool_node)
{
    (void)context, (void)request, (void)pool_node;
    return 0;
}

static uint32_t emptiness(const void *context, const struct place_request *request,
                          const struct pool_node *pool_node)
{
    (void)context;
    return (uint32_t)(pool_node->gpu_group == NO_GROUP
                          ? cpu_bit(request->capacity->nodes[pool_node->node].cpu_milli)
                          : pool_node->idle);
}

static uint32_t lack_of_room(const void *context, const struct place_request *request,
                             const struct pool_node *pool_node)
{
    (void)context;
    return (uint32_t)(MAX_GPUS - node_room(request, pool_node));
}

struct node_walk node_walk(const struct place_request *request, enum node_order order,
                           int32_t units)
{
    const struct demand *demand = &request->profile->demand;
    uint64_t bits = bits_from(demand->gpus ? idle_bit(units)
                                           : cpu_bit(demand_part(demand, demand->cpu_milli, 0)));
    return (struct node_walk){request, order, units,
                              .bits = bits & mask_tree_union(&request->pool->by_room)};
}

static uint32_t next_in_table(const struct node_walk *walk)
{
    const struct pool *pool = walk->request->pool;
    const struct demand *demand = &walk->request->profile->demand;
    uint32_t next = mask_tree_next(&pool->by_room, walk->from, walk->bits);
    if (!wants_fraction(demand) || walk->from >= pool->node_count)
        return next;
    uint32_t leaf = mask_tree_next(&pool->by_share, pool->pool_nodes[walk->from].first_leaf,
                                   bits_from(share_bit(demand->share)));
    return leaf != NO_LEAF && pool->leaf_nodes[leaf] < next ? pool->leaf_nodes[leaf] : next;
}

static uint32_t next_by_bit(struct node_walk *walk)
{
    for (; walk->bits; walk->from = 0) {
        int bit = walk->order == FULLEST_FIRST ? lowest_bit(walk->bits) : highest_bit(walk->bits);
        uint64_t mask = (uint64_t)1 << bit;
        uint32_t next = mask_tree_next(&walk->request->pool->by_room, walk->from, mask);
        if (next != NO_LEAF)
            return next;
        walk->bits ^= mask;
    }
    return NO_LEAF;
}

/* Whether the masks put this pool node, which has room, where the order does. They lump the large
 * ones together. */
static bool masks_agree(const struct node_walk *walk, struct node_room here)
{
    if (walk->order == TABLE_ORDER || walk->request->pool->node_count == 1)
        return true;
    return here.pool_node->idle < 63 &&
           (walk->order == FULLEST_FIRST || here.room == here.pool_node->idle);
}

static void go_on_ranked(struct node_walk *walk)
{
    static node_cost *const costs[] = {
        [TABLE_ORDER] = no_cost, [FULLEST_FIRST] = emptiness, [ROOMIEST_FIRST] = lack_of_room};
    ranking_open(walk->request, walk->units, costs[walk->order], NULL);
    for (uint32_t i = 0; i < walk->given; i++)
        ranking_next(walk->request, NULL);
    walk->ranked = true;
}

struct node_room node_walk_next(struct node_walk *walk)
{
    const struct place_request *request = walk->request;
    while (!walk->ranked) {
        uint32_t next = walk->order == TABLE_ORDER ? next_in_table(walk) : next_by_bit(walk);
        if (next == NO_LEAF)
            return (struct node_room){0};
        walk->from = next + 1;
        const struct pool_node *pool_node = &request->pool->pool_nodes[next];
        struct node_room here = {pool_node, node_room(request, pool_node)};
        if (here.room >= walk->units && masks_agree(walk, here)) {
            walk->given++;
            return here;
        }
        if (here.room >= walk->units || ++walk->misses > MISSES_ALLOWED)
            go_on_ranked(walk);
    }
    const struct pool_node *pool_node = ranking_next(request, NULL);
    return (struct node_room){pool_node, pool_node ? node_room(request, pool_node) : 0};
}

bool place_in_order(const struct place_request *request, struct placement *placement,
                    enum node_order order)
{
    struct node_walk walk = node_walk(request, order, 1);
    for (struct node_room here; (here = node_walk_next(&walk)).pool_node;)
        if (placement_fill(placement, request, &here, 1))
            return true;
    return false;
}
