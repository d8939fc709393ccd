#include "policy/elastic/mixed_draw.h"

#include <string.h>

enum { RANDOM_STREAM = 0x6d69 };

void mixed_draw_init(struct mixed_draw *draw, const struct policy_setup *setup)
{
    const struct cluster *cluster = setup->workload->cluster;
    int32_t node = cluster->gpus, most = cluster->gpus;
    for (size_t g = 0; g < cluster->gpu_group_count; g++) {
        const struct gpu_group *group = &cluster->gpu_groups[g];
        node = group->gpus < node ? group->gpus : node;
        most = cluster->types[group->type].gpus < most ? cluster->types[group->type].gpus : most;
    }
    draw->rng = rng_seeded(setup->seed, RANDOM_STREAM);
    draw->node = (int64_t)node * WHOLE_GPU;
    draw->most = (int64_t)most * WHOLE_GPU;
    draw->pool.type_count = 1;
}

void mixed_draw_free(struct mixed_draw *draw)
{
    knapsack_free(&draw->pool);
    mem_free(draw->pool.items);
    mem_free(draw->options);
}

/* A job's sizes in the pool are those on its present type, or else on its first. */
static bool fill_pool(struct mixed_draw *draw, const struct elastic *elastic)
{
    const struct knapsack *knapsack = &elastic->knapsack;
    struct knapsack *pool = &draw->pool;
    size_t options = (size_t)knapsack->items[knapsack->item_count - 1].end;
    if (!array_reserve(pool->items, draw->item_capacity, knapsack->item_count) ||
        !array_reserve(draw->options, draw->option_capacity, options))
        return false;
    pool->options = draw->options;
    pool->item_count = knapsack->item_count;
    pool->room[0] = 0;
    for (int type = 0; type < knapsack->type_count; type++)
        pool->room[0] += knapsack->room[type];
    int32_t end = 0;
    for (size_t i = 0; i < knapsack->item_count; i++) {
        const struct knapsack_item *selection = &knapsack->items[i];
        int32_t first = end, current = elastic->items[i].current;
        int type = elastic->options[current == NO_OPTION ? selection->first : current].type;
        for (int32_t o = selection->first; o < selection->end; o++) {
            struct knapsack_option option = elastic->options[o];
            if (option.type == type && (end == first || option.need <= draw->most || o == current))
                draw->options[end++] = (struct knapsack_option){0, option.need, option.value};
        }
        pool->items[i] = (struct knapsack_item){first, end, NO_OPTION};
    }
    return true;
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The GPUs that the pool gives an item. */
static int64_t granted(const struct mixed_draw *draw, size_t item)
{
    int32_t chosen = draw->pool.items[item].chosen;
    return chosen == NO_OPTION ? 0 : draw->options[chosen].need;
}

/* The part of those that it has already. */
static struct knapsack_option kept(const struct mixed_draw *draw, const struct elastic *elastic,
                                   size_t item)
{
    int32_t current = elastic->items[item].current;
    if (current == NO_OPTION)
        return (struct knapsack_option){.type = NO_TYPE};
    return (struct knapsack_option){elastic->options[current].type,
                                    smaller(elastic->options[current].need, granted(draw, item)),
                                    0};
}

/* The type of a random free GPU among `types`; NO_TYPE if there is none. */
static int random_type(struct rng *rng, const int64_t *room, type_set types)
{
    int64_t all = 0;
    for (type_set rest = types; rest; rest &= rest - 1)
        all += room[lowest_bit(rest)];
    int64_t at = (int64_t)(rng_uniform(rng) * (double)all);
    for (type_set rest = types; rest; rest &= rest - 1)
        if ((at -= room[lowest_bit(rest)]) < 0)
            return lowest_bit(rest);
    return NO_TYPE;
}

/* Takes the rest of the item's GPUs from `room`, a node at a time. Returns its largest option on
 * the type of which it then holds most. */
static int32_t draw_gpus(struct mixed_draw *draw, const struct elastic *elastic, size_t item,
                         int64_t *room)
{
    const struct knapsack_item *selection = &elastic->knapsack.items[item];
    struct knapsack_option has = kept(draw, elastic, item);
    int64_t held[MAX_TYPES] = {0};
    type_set types = 0;
    for (int32_t o = selection->first; o < selection->end; o++)
        types |= type_bit(elastic->options[o].type);
    int majority = has.type;
    if (majority != NO_TYPE)
        held[majority] = has.need;
    for (int64_t left = granted(draw, item) - has.need; left > 0;) {
        int type = random_type(&draw->rng, room, types);
        if (type == NO_TYPE)
            break;
        int64_t part = smaller(smaller(left, room[type]), draw->node);
        room[type] -= part;
        held[type] += part;
        left -= part;
        if (majority == NO_TYPE || held[type] > held[majority])
            majority = type;
    }
    int32_t largest = NO_OPTION;
    for (int32_t o = selection->first; o < selection->end; o++)
        if (elastic->options[o].type == majority && elastic->options[o].need <= held[majority])
            largest = o;
    return largest;
}

bool mixed_draw_solve(struct mixed_draw *draw, struct elastic *elastic)
{
    struct knapsack *knapsack = &elastic->knapsack;
    if (!fill_pool(draw, elastic))
        return fail_memory(elastic->setup.diag);
    if (!elastic_solve(elastic, &draw->pool))
        return false;
    int64_t room[MAX_TYPES];
    memcpy(room, knapsack->room, sizeof room);
    for (size_t i = 0; i < knapsack->item_count; i++) {
        struct knapsack_option has = kept(draw, elastic, i);
        if (has.type != NO_TYPE)
            room[has.type] -= has.need;
    }
    for (int type = 0; type < knapsack->type_count; type++)
        room[type] = room[type] > 0 ? room[type] : 0; /* running jobs may be on draining nodes */
    for (size_t i = 0; i < knapsack->item_count; i++)
        knapsack_set(knapsack, &knapsack->items[i], draw_gpus(draw, elastic, i, room));
    return true;
}
