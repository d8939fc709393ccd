#include "place/random_nodes.h"

enum { RANDOM_STREAM = 0x706c6163, TRIES_PER_TURN = 4 };

bool random_nodes_init(struct random_nodes *nodes, const struct placer_setup *setup)
{
    size_t node_count = setup->workload->cluster->node_count;
    *nodes =
        (struct random_nodes){.rng = rng_seeded(setup->seed, RANDOM_STREAM),
                              .listed = arena_array(setup->arena, struct node_room, node_count),
                              .drawn_in = arena_array(setup->arena, uint64_t, node_count)};
    return !setup->arena->failed || fail_memory(setup->diag);
}

void random_nodes_start(struct random_nodes *nodes, const struct place_request *request,
                        int32_t units)
{
    node_walk_start(&nodes->walk, request, TABLE_ORDER, units);
    nodes->listed_count = 0;
    nodes->listed_all = !request->pool->node_count;
    nodes->series++;
    nodes->time = 0;
}

/* Marks a pool node with room as drawn; false if it was already. */
static bool take(struct random_nodes *nodes, struct node_room here)
{
    if (here.room < nodes->walk.units)
        return false;
    uint64_t *drawn_in = &nodes->drawn_in[node_position(nodes->walk.request, here.pool_node)];
    bool fresh = *drawn_in != nodes->series;
    *drawn_in = nodes->series;
    return fresh;
}

struct node_room random_nodes_next(struct random_nodes *nodes)
{
    const struct place_request *request = nodes->walk.request;
    const struct pool *pool = request->pool;
    while (!nodes->listed_all) {
        for (int i = 0; i < TRIES_PER_TURN; i++) {
            const struct pool_node *pool_node =
                &pool->pool_nodes[rng_below(&nodes->rng, pool->node_count)];
            struct node_room here = {pool_node, node_room(request, pool_node)};
            nodes->time += rng_exponential(&nodes->rng, 1.0 / pool->node_count);
            if (take(nodes, here))
                return here;
        }
        struct node_room next = node_walk_next(&nodes->walk);
        nodes->listed_all = !next.pool_node;
        if (next.pool_node)
            nodes->listed[nodes->listed_count++] = next;
    }
    while (nodes->listed_count) {
        nodes->time += rng_exponential(&nodes->rng, 1.0 / nodes->listed_count);
        struct node_room *slot = &nodes->listed[rng_below(&nodes->rng, nodes->listed_count)];
        struct node_room here = *slot;
        *slot = nodes->listed[--nodes->listed_count];
        if (take(nodes, here))
            return here;
    }
    return (struct node_room){0};
}
