#include "policy/share/price_tiers.h"

#include <stdlib.h>
#include <string.h>

struct priced_group {
    int type;
    uint32_t gpu_group;
    double price;
};

static int by_type_then_price(const void *left, const void *right)
{
    const struct priced_group *a = left, *b = right;
    if (a->type != b->type)
        return a->type - b->type;
    if (a->price != b->price)
        return a->price < b->price ? -1 : 1;
    return a->gpu_group < b->gpu_group ? -1 : 1;
}

/* Each type may have an equal part of the tiers that are left when its turn comes. */
static void number_tiers(struct price_tiers *tiers, const struct priced_group *groups)
{
    const struct cluster *cluster = tiers->setup->workload->cluster;
    int end = 0;
    double gpus = 0;
    for (const struct priced_group *at = groups; at < groups + cluster->gpu_group_count; at++) {
        bool new_type = at == groups || at->type != at[-1].type;
        if (new_type)
            end = tiers->count + (MAX_TYPES - tiers->count) / (cluster->type_count - at->type);
        if (new_type || (at->price != at[-1].price && tiers->count < end)) {
            tiers->of_type[at->type] |= type_bit(tiers->count);
            tiers->type[tiers->count++] = at->type;
            gpus = 0;
        }
        int tier = tiers->count - 1;
        int32_t more = cluster->gpu_groups[at->gpu_group].gpus;
        gpus += more;
        tiers->price[tier] += (at->price - tiers->price[tier]) * (more / gpus);
        tiers->of_group[at->gpu_group] = (uint8_t)tier;
    }
}

bool price_tiers_init(struct price_tiers *tiers, const struct policy_setup *setup, bool by_energy)
{
    const struct cluster *cluster = setup->workload->cluster;
    tiers->setup = setup;
    tiers->of_group = arena_array(setup->arena, uint8_t, cluster->gpu_group_count);
    struct priced_group *groups =
        arena_array(setup->arena, struct priced_group, cluster->gpu_group_count);
    if (setup->arena->failed)
        return fail_memory(setup->diag);
    for (uint32_t g = 0; g < cluster->gpu_group_count; g++) {
        const struct gpu_group *group = &cluster->gpu_groups[g];
        groups[g] =
            (struct priced_group){group->type, g, by_energy ? group->watts : group->price_per_hour};
        if (isnan(groups[g].price))
            return fail(setup->diag, "policy min-cost needs %s for GPU type %s",
                        by_energy ? "watts" : "a price_per_hour",
                        escaped(cluster->types[group->type].name).text);
    }
    qsort(groups, cluster->gpu_group_count, sizeof *groups, by_type_then_price);
    number_tiers(tiers, groups);
    tiers->split = tiers->count > cluster->type_count;
    if (!tiers->split)
        return true;
    tiers->capacity = sched_watch_capacity(setup->sched);
    return tiers->capacity &&
           (capacity_init(&tiers->empty, cluster, setup->arena) || fail_memory(setup->diag));
}

void price_tiers_free(struct price_tiers *tiers)
{
    mem_free(tiers->speeds);
    mem_free(tiers->beside);
}

/* The GPUs in service, as sched_gpus_up counts them. Any more that the program has, to learn what
 * one more is worth, are of the type's cheapest tier. */
static void count_gpus(const struct price_tiers *tiers, double *gpus)
{
    const struct capacity *capacity = tiers->capacity;
    memset(gpus, 0, (size_t)tiers->count * sizeof *gpus);
    for (size_t g = 0; g < capacity->cluster->gpu_group_count; g++) {
        const struct gpu_group *group = &capacity->cluster->gpu_groups[g];
        const struct node_state *node = &capacity->nodes[group->node];
        if (node->cpu_milli >= 0)
            gpus[tiers->of_group[g]] +=
                group->gpus - (node->drains ? capacity->gpu_groups[g].idle : 0);
    }
    for (int k = 0; k < tiers->by_type.type_count; k++)
        gpus[lowest_bit(tiers->of_type[k])] +=
            tiers->by_type.capacity[k] - sched_gpus_up(tiers->setup->sched, k);
}

static bool expand_pairs(struct price_tiers *tiers, struct program *program)
{
    size_t pairs = program->family_count * program->family_count, count = (size_t)tiers->count;
    if (!array_reserve(tiers->beside, tiers->beside_capacity, pairs * count))
        return false;
    for (size_t pair = 0; pair < pairs; pair++)
        for (size_t t = 0; t < count; t++)
            tiers->beside[pair * count + t] =
                program->beside[pair * (size_t)tiers->by_type.type_count + (size_t)tiers->type[t]];
    program->beside = tiers->beside;
    return true;
}

bool price_tiers_expand(struct price_tiers *tiers, const struct credit_table *credits,
                        struct program *program)
{
    size_t count = (size_t)tiers->count;
    tiers->by_type = *program;
    if (!array_reserve(tiers->speeds, tiers->speed_capacity, program->class_count * count) ||
        (program->beside && !expand_pairs(tiers, program)))
        return false;
    program->type_count = tiers->count;
    count_gpus(tiers, program->capacity);
    for (size_t c = 0; c < program->class_count; c++) {
        struct job_class *class = &program->classes[c];
        double *speed = tiers->speeds + c * count;
        type_set usable = 0;
        for_each_type (t, tiers->least[credits->groups[c]->profile->id]->usable) {
            speed[t] = class->speed[tiers->type[t]];
            if (class->types & type_bit(tiers->type[t]) && program->capacity[t] > 0)
                usable |= type_bit((int)t);
        }
        class->speed = speed;
        class->types = usable;
    }
    return true;
}

static int by_classes_then_type(const void *left, const void *right)
{
    const struct pairing *a = left, *b = right;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    if (a->second != b->second)
        return a->second < b->second ? -1 : 1;
    return a->type - b->type;
}

static type_set fold_pairings(const struct price_tiers *tiers, struct solution *solution)
{
    struct pairing *pairings = solution->pairings;
    type_set used = 0;
    size_t kept = 0;
    if (solution->pairing_count)
        qsort(pairings, solution->pairing_count, sizeof *pairings, by_classes_then_type);
    for (size_t i = 0; i < solution->pairing_count; i++) {
        struct pairing pairing = pairings[i];
        used |= type_bit(pairing.type);
        pairing.type = tiers->type[pairing.type];
        if (kept && !by_classes_then_type(&pairings[kept - 1], &pairing))
            pairings[kept - 1].time += pairing.time;
        else
            pairings[kept++] = pairing;
    }
    solution->pairing_count = kept;
    return used;
}

type_set price_tiers_fold(const struct price_tiers *tiers, struct program *program,
                          struct solution *solution)
{
    size_t types = (size_t)tiers->by_type.type_count, count = (size_t)tiers->count;
    type_set used = fold_pairings(tiers, solution);
    for (size_t c = 0; c < program->class_count; c++) {
        double sums[MAX_TYPES] = {0};
        for (size_t t = 0; t < count; t++) {
            sums[tiers->type[t]] += solution->alone[c * count + t];
            used |= (type_set)(solution->alone[c * count + t] > 0) << t;
        }
        for (size_t k = 0; k < types; k++)
            solution->alone[c * types + k] = sums[k] > 1 - 1e-9 ? 1 : sums[k];
    }
    for (size_t k = 0; k < types; k++)
        solution->price[k] = solution->price[lowest_bit(tiers->of_type[k])];
    *program = tiers->by_type;
    return used;
}
