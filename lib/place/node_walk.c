#include "place/node_walk.h"

#include "place/ranking.h"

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

/* A bit for each room that a pool node may have. CPUs and memory can leave it any up to its idle
 * GPUs, and none is above the job's size. */
static uint64_t possible_rooms(const struct demand *demand, uint64_t idle_bits)
{
    int most = idle_bit(demand->gpus);
    if (!demand->cpu_milli && !demand->memory_mb)
        return idle_bits >> most ? (idle_bits & ~bits_from(most)) | (uint64_t)1 << most : idle_bits;
    most = highest_bit(idle_bits | 1) < most ? highest_bit(idle_bits | 1) : most;
    return UINT64_MAX >> (63 - most);
}

void node_walk_start(struct node_walk *walk, const struct place_request *request,
                     enum node_order order, int32_t units)
{
    const struct demand *demand = &request->profile->demand;
    uint64_t enough = bits_from(least_room_bit(demand, units));
    uint64_t present = mask_tree_union(&request->pool->by_room);
    bool any_order = request->pool->node_count == 1 || (order == ROOMIEST_FIRST && !demand->gpus);
    *walk = (struct node_walk){request, any_order ? TABLE_ORDER : order, .units = units};
    node_search_start(&walk->search, request->capacity, request->pool, demand, units, enough);
    if (order == TABLE_ORDER && wants_fraction(demand))
        node_search_add_shared(&walk->search, demand->share);
    if (walk->order != TABLE_ORDER) {
        walk->bits = enough & (order == FULLEST_FIRST ? present : possible_rooms(demand, present));
        walk->from = NO_LEAF;
    }
}

static void search_next_bit(struct node_walk *walk)
{
    const struct demand *demand = &walk->request->profile->demand;
    walk->bit = walk->order == FULLEST_FIRST ? lowest_bit(walk->bits) : highest_bit(walk->bits);
    walk->bits ^= walk->search.bits = (uint64_t)1 << walk->bit;
    walk->from = 0;
    if (walk->order == ROOMIEST_FIRST &&
        (demand->cpu_milli || demand->memory_mb || walk->bit == demand->gpus))
        node_search_start(&walk->search, walk->request->capacity, walk->request->pool, demand,
                          walk->bit, bits_from(walk->bit));
}

/* The next position that the index offers, or NO_LEAF. */
static uint32_t next_position(struct node_walk *walk)
{
    for (;; search_next_bit(walk)) {
        uint32_t next =
            walk->from == NO_LEAF ? NO_LEAF : node_search_next(&walk->search, walk->from);
        walk->from = next == NO_LEAF ? NO_LEAF : next + 1;
        if (next != NO_LEAF || !walk->bits)
            return next;
    }
}

static void go_on_ranked(struct node_walk *walk)
{
    ranking_open(walk->request, walk->units,
                 walk->order == FULLEST_FIRST ? emptiness : lack_of_room, NULL);
    for (uint32_t i = 0; i < walk->given; i++)
        ranking_next(walk->request, NULL);
    walk->ranked = true;
}

struct node_room node_walk_next(struct node_walk *walk)
{
    const struct place_request *request = walk->request;
    while (!walk->ranked) {
        uint32_t next = next_position(walk);
        if (next == NO_LEAF)
            return (struct node_room){0};
        const struct pool_node *pool_node = &request->pool->pool_nodes[next];
        struct node_room here = {pool_node, node_room(request, pool_node)};
        if (here.room < walk->units)
            continue;
        if (walk->bit == 63) {
            go_on_ranked(walk);
        } else if (walk->order != ROOMIEST_FIRST || here.room == walk->bit) {
            walk->given++;
            return here;
        }
    }
    const struct pool_node *pool_node = ranking_next(request, NULL);
    return (struct node_room){pool_node, pool_node ? node_room(request, pool_node) : 0};
}

bool place_in_order(const struct place_request *request, struct placement *placement,
                    enum node_order order)
{
    struct node_walk walk;
    node_walk_start(&walk, request, order, 1);
    for (struct node_room here; (here = node_walk_next(&walk)).pool_node;)
        if (placement_fill(placement, request, &here, 1))
            return true;
    return false;
}
