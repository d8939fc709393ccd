#include "place/ranking.h"

#include "place/node_classes.h"
#include "place/pool_nodes.h"

#define NO_ENTRY UINT64_MAX

/* A demand that is rare, or finds the budget spent, borrows the spare tournament and fills it
 * afresh. That bounds the memory when nearly every job has a demand of its own. */
enum { USES_TO_OWN = 3, ENTRY_BUDGET = 1 << 23 };

/* A binary tree from index 1 with a leaf per class. An entry has the cost in its upper half and the
 * pool node's position in the lower, and is the least of its children. */
struct tournament {
    uint64_t *entries;
    size_t width;
    uint64_t clock; /* of the classes, when it last caught up */
};

struct question {
    const struct pool *pool;
    node_cost *cost;
    int32_t units;
};

struct ranking {
    struct question question;
    uint32_t uses;
    struct tournament tournament;
    struct ranking *next; /* of the same demand */
};

struct ranker {
    struct arena *arena;
    size_t entry_count, demand_capacity, pool_capacity;
    struct ranking **by_demand;
    struct node_classes **by_pool; /* NULL until the pool is first asked about */
    uint64_t clock;                /* of the capacity, when the classes last caught up */
    struct tournament spare;

    struct question open;
    const void *context;
    struct node_classes *classes;
    struct tournament *tournament; /* NULL if memory ran out */
    uint32_t *given;               /* the positions that it has returned */
    size_t given_count;
};

struct ranker *ranker_new(struct arena *arena)
{
    struct ranker *ranker = arena_array(arena, struct ranker, 1);
    if (ranker)
        *ranker = (struct ranker){.arena = arena};
    return ranker;
}

static void reclassify(struct ranker *ranker, const struct capacity *capacity)
{
    while (ranker->given_count)
        node_classes_update(ranker->classes, ranker->given[--ranker->given_count]);
    for (struct link *at = capacity->recent.previous; at != &capacity->recent; at = at->previous) {
        const struct node_state *node = container_of(at, struct node_state, recent);
        if (node->changed <= ranker->clock)
            break;
        for (const struct membership *in = node->members; in < node->members + node->member_count;
             in++)
            if (ranker->by_pool[in->pool->id])
                node_classes_update(ranker->by_pool[in->pool->id],
                                    (uint32_t)(in->pool_node - in->pool->pool_nodes));
    }
    ranker->clock = capacity->clock;
}

static uint64_t entry_of(const struct ranker *ranker, const struct place_request *request,
                         const struct node_class *class)
{
    if (!class->members)
        return NO_ENTRY;
    uint32_t position = class_first(ranker->classes, class);
    const struct pool_node *pool_node = &request->pool->pool_nodes[position];
    if (node_room(request, pool_node) < ranker->open.units)
        return NO_ENTRY;
    return (uint64_t)ranker->open.cost(ranker->context, request, pool_node) << 32 | position;
}

static uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void fill(const struct ranker *ranker, const struct place_request *request)
{
    const struct node_classes *classes = ranker->classes;
    uint64_t *entries = ranker->tournament->entries;
    size_t width = ranker->tournament->width;
    for (size_t slot = 0; slot < width; slot++)
        entries[width + slot] = slot < classes->slot_count
                                    ? entry_of(ranker, request, &classes->slots[slot])
                                    : NO_ENTRY;
    for (size_t at = width - 1; at; at--)
        entries[at] = lesser(entries[2 * at], entries[2 * at + 1]);
    ranker->tournament->clock = classes->clock;
}

static void catch_up(const struct ranker *ranker, const struct place_request *request)
{
    const struct node_classes *classes = ranker->classes;
    struct tournament *tournament = ranker->tournament;
    uint64_t *entries = tournament->entries;
    for (struct link *link = classes->recent.previous; link != &classes->recent;
         link = link->previous) {
        const struct node_class *class = container_of(link, struct node_class, recent);
        if (class->changed <= tournament->clock)
            break;
        size_t at = tournament->width + (size_t)(class - classes->slots);
        uint64_t entry = entries[at];
        if (class->born > tournament->clock || !class->members)
            entry = entry_of(ranker, request, class);
        else if (entry != NO_ENTRY)
            entry = entry >> 32 << 32 | class_first(classes, class);
        for (; at && entries[at] != entry; at /= 2) {
            entries[at] = entry;
            entry = lesser(entry, entries[at ^ 1]);
        }
    }
    tournament->clock = classes->clock;
}

/* The demand's record of the open question, or NULL. Racks are too many to keep one for each. */
static struct ranking *find_ranking(struct ranker *ranker, const struct demand *demand)
{
    const struct question *open = &ranker->open;
    if (open->pool->whole || demand->id == NO_NAME ||
        !arena_reserve(ranker->arena, ranker->by_demand, ranker->demand_capacity,
                       (size_t)demand->id + 1))
        return NULL;
    struct ranking **link = &ranker->by_demand[demand->id];
    for (; *link; link = &(*link)->next) {
        const struct question *asked = &(*link)->question;
        if (asked->pool == open->pool && asked->cost == open->cost && asked->units == open->units)
            return *link;
    }
    *link = arena_array(ranker->arena, struct ranking, 1);
    if (*link)
        (*link)->question = *open;
    return *link;
}

/* Returns whether the chosen tournament has to be filled. */
static bool choose_tournament(struct ranker *ranker, const struct demand *demand)
{
    struct ranking *ranking = find_ranking(ranker, demand);
    size_t slots = ranker->classes->slot_count, width = 1;
    if (ranking && ranking->tournament.entries && ranking->tournament.width >= slots) {
        ranker->tournament = &ranking->tournament;
        return false;
    }
    while (width < slots)
        width *= 2;
    uint64_t *entries = NULL;
    if (ranking && ++ranking->uses >= USES_TO_OWN &&
        ranker->entry_count + 2 * width <= ENTRY_BUDGET)
        entries = arena_array(ranker->arena, uint64_t, 2 * width);
    ranker->tournament = entries ? &ranking->tournament : &ranker->spare;
    ranker->tournament->width = width;
    if (entries) {
        ranker->tournament->entries = entries;
        ranker->entry_count += 2 * width;
    }
    return true;
}

void ranking_open(const struct place_request *request, int32_t units, node_cost *cost,
                  const void *context)
{
    const struct capacity *capacity = request->capacity;
    struct ranker *ranker = request->ranker;
    const struct pool *pool = request->pool;
    if (!ranker->given) {
        size_t nodes = capacity->cluster->node_count;
        ranker->given = arena_array(ranker->arena, uint32_t, nodes);
        ranker->spare.entries = arena_array(ranker->arena, uint64_t, 4 * nodes);
    }
    ranker->tournament = NULL;
    if (ranker->arena->failed ||
        !arena_reserve(ranker->arena, ranker->by_pool, ranker->pool_capacity, capacity->pool_count))
        return;
    reclassify(ranker, capacity);
    if (!ranker->by_pool[pool->id])
        ranker->by_pool[pool->id] = node_classes_new(capacity, pool, ranker->arena);
    ranker->classes = ranker->by_pool[pool->id];
    ranker->open = (struct question){pool, cost, units};
    ranker->context = context;
    if (ranker->classes && choose_tournament(ranker, &request->profile->demand))
        fill(ranker, request);
}

const struct pool_node *ranking_next(const struct place_request *request, uint32_t *cost)
{
    struct ranker *ranker = request->ranker;
    if (!ranker->tournament)
        return NULL;
    if (ranker->given_count)
        node_classes_withdraw(ranker->classes, ranker->given[ranker->given_count - 1]);
    catch_up(ranker, request);
    uint64_t best = ranker->tournament->entries[1];
    if (best == NO_ENTRY)
        return NULL;
    if (cost)
        *cost = (uint32_t)(best >> 32);
    ranker->given[ranker->given_count++] = (uint32_t)best;
    return &request->pool->pool_nodes[(uint32_t)best];
}
