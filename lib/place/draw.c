#include "place/draw.h"

enum { RANDOM_STREAM = 0x706c6163, TRIES_PER_TURN = 4 };

bool draw_init(struct draw *draw, const struct placer_setup *setup)
{
    size_t nodes = setup->workload->cluster->node_count;
    *draw = (struct draw){.rng = rng_seeded(setup->seed, RANDOM_STREAM),
                          .listed = arena_array(setup->arena, struct node_room, nodes),
                          .drawn_in = arena_array(setup->arena, uint64_t, nodes)};
    return !setup->arena->failed || fail_memory(setup->diag);
}

void draw_start(struct draw *draw, const struct place_request *request, int32_t units)
{
    draw->walk = node_walk(request, TABLE_ORDER, units);
    draw->listed_count = 0;
    draw->listed_all = !request->pool->node_count;
    draw->series++;
    draw->time = 0;
}

/* Marks a pool node with room as drawn; false if it was already. */
static bool take(struct draw *draw, struct node_room here)
{
    if (here.room < draw->walk.units)
        return false;
    uint64_t *drawn_in = &draw->drawn_in[node_position(draw->walk.request, here.pool_node)];
    bool fresh = *drawn_in != draw->series;
    *drawn_in = draw->series;
    return fresh;
}

struct node_room draw_next(struct draw *draw)
{
    const struct place_request *request = draw->walk.request;
    const struct pool *pool = request->pool;
    while (!draw->listed_all) {
        for (int i = 0; i < TRIES_PER_TURN; i++) {
            const struct pool_node *pool_node =
                &pool->pool_nodes[rng_below(&draw->rng, pool->node_count)];
            struct node_room here = {pool_node, node_room(request, pool_node)};
            draw->time += rng_exponential(&draw->rng, 1.0 / pool->node_count);
            if (take(draw, here))
                return here;
        }
        struct node_room next = node_walk_next(&draw->walk);
        draw->listed_all = !next.pool_node;
        if (next.pool_node)
            draw->listed[draw->listed_count++] = next;
    }
    while (draw->listed_count) {
        draw->time += rng_exponential(&draw->rng, 1.0 / draw->listed_count);
        struct node_room *slot = &draw->listed[rng_below(&draw->rng, draw->listed_count)];
        struct node_room here = *slot;
        *slot = draw->listed[--draw->listed_count];
        if (take(draw, here))
            return here;
    }
    return (struct node_room){0};
}
