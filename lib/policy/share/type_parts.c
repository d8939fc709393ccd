#include "policy/share/type_parts.h"

#include "policy/common/in_service.h"
#include "resource/capacity.h"

#include <stdlib.h>
#include <string.h>

static void add_part(struct type_parts *parts, int type, int tier)
{
    parts->type[parts->count] = type;
    parts->tier[parts->count] = tier;
    parts->of_type[type] |= type_bit(parts->count++);
}

bool type_parts_init(struct type_parts *parts, const struct policy_setup *setup)
{
    const struct cluster *cluster = setup->workload->cluster;
    *parts = (struct type_parts){
        setup, .tier_count = cluster->type_count,
        .of_group = arena_array(setup->arena, uint8_t, cluster->gpu_group_count),
        .in_service = arena_array(setup->arena, int64_t, cluster->gpu_group_count),
        .of_partition = arena_array(setup->arena, type_set, cluster->partitions.count)};
    if (setup->arena->failed)
        return fail_memory(setup->diag);
    for (int type = 0; type < cluster->type_count; type++)
        add_part(parts, type, parts->best[type] = type);
    for (size_t g = 0; g < cluster->gpu_group_count; g++)
        parts->of_group[g] = (uint8_t)cluster->gpu_groups[g].type;
    return true;
}

void type_parts_free(struct type_parts *parts)
{
    mem_free(parts->speeds);
    mem_free(parts->beside);
}

bool type_parts_set_tiers(struct type_parts *parts, const uint8_t *tier_of_group, int count)
{
    const struct cluster *cluster = parts->setup->workload->cluster;
    memset(parts->of_type, 0, sizeof parts->of_type);
    for (size_t g = 0; g < cluster->gpu_group_count; g++)
        parts->type[parts->of_group[g] = tier_of_group[g]] = cluster->gpu_groups[g].type;
    parts->count = 0;
    parts->tier_count = count;
    for (int tier = 0; tier < count; tier++)
        add_part(parts, parts->type[tier], tier);
    for (int type = 0; type < cluster->type_count; type++)
        parts->best[type] = lowest_bit(parts->of_type[type]);
    return (parts->capacity = sched_watch_capacity(parts->setup->sched));
}

static bool group_is_in(const struct cluster *cluster, size_t g, uint32_t partition)
{
    return node_in_partition(&cluster->nodes[cluster->gpu_groups[g].node], partition);
}

/* Moves the part's GPUs that are outside the partition to a new part. */
static void split_part(struct type_parts *parts, int part, uint32_t partition)
{
    const struct cluster *cluster = parts->setup->workload->cluster;
    for (size_t g = 0; g < cluster->gpu_group_count; g++)
        if (parts->of_group[g] == part && !group_is_in(cluster, g, partition))
            parts->of_group[g] = (uint8_t)parts->count;
    for (uint32_t other = 0; other < cluster->partitions.count; other++)
        parts->of_partition[other] |= (parts->of_partition[other] >> part & 1) << parts->count;
    add_part(parts, parts->type[part], parts->tier[part]);
}

bool type_parts_admit(struct type_parts *parts, const struct job *job)
{
    const struct cluster *cluster = parts->setup->workload->cluster;
    uint32_t partition = job->profile->demand.partition;
    if (partition == NO_NAME || parts->of_partition[partition])
        return true;
    type_set inside = 0, outside = 0;
    for (size_t g = 0; g < cluster->gpu_group_count; g++)
        *(group_is_in(cluster, g, partition) ? &inside : &outside) |= type_bit(parts->of_group[g]);
    for_each_type (part, inside & outside)
        if (parts->count < MAX_TYPES)
            split_part(parts, (int)part, partition);
    parts->of_partition[partition] = inside;
    return parts->count == cluster->type_count ||
           (parts->capacity = sched_watch_capacity(parts->setup->sched));
}

/* The GPUs in service. Any more that the program has, to learn what one more is worth, are of the
 * type's best part. */
static void count_gpus(const struct type_parts *parts, double *gpus)
{
    int64_t shares[MAX_TYPES] = {0};
    shares_in_service(parts->setup->sched, parts->capacity, true, parts->in_service);
    for (size_t g = 0; g < parts->capacity->cluster->gpu_group_count; g++)
        shares[parts->of_group[g]] += parts->in_service[g];
    for (int part = 0; part < parts->count; part++)
        gpus[part] = ceil((double)shares[part] / WHOLE_GPU);
    for (int k = 0; k < parts->by_type.type_count; k++)
        gpus[parts->best[k]] += parts->by_type.capacity[k] - sched_gpus_up(parts->setup->sched, k);
}

static bool expand_pairs(struct type_parts *parts, struct program *program)
{
    size_t pairs = program->family_count * program->family_count, count = (size_t)parts->count;
    if (!array_reserve(parts->beside, parts->beside_capacity, pairs * count))
        return false;
    for (size_t pair = 0; pair < pairs; pair++)
        for (size_t p = 0; p < count; p++)
            parts->beside[pair * count + p] =
                program->beside[pair * (size_t)parts->by_type.type_count + (size_t)parts->type[p]];
    program->beside = parts->beside;
    return true;
}

/* The parts of the type that are in the job's partition, if they have enough GPUs in service. */
static type_set usable_parts(const struct type_parts *parts, const struct program *program,
                             const struct job_profile *profile, int type)
{
    uint32_t partition = profile->demand.partition;
    type_set usable = 0;
    double gpus = 0;
    for_each_type (part,
                   parts->of_type[type] &
                       (partition == NO_NAME ? ~(type_set)0 : parts->of_partition[partition])) {
        usable |= (type_set)(program->capacity[part] > 0) << part;
        gpus += program->capacity[part];
    }
    return gpus >= profile->demand.gpus || profile->too_small & type_bit(type) ? usable : 0;
}

bool type_parts_expand(struct type_parts *parts, const struct credit_table *credits,
                       struct program *program)
{
    size_t count = (size_t)parts->count;
    parts->by_type = *program;
    if (!array_reserve(parts->speeds, parts->speed_capacity, program->class_count * count) ||
        (program->beside && !expand_pairs(parts, program)))
        return fail_memory(parts->setup->diag);
    program->type_count = parts->count;
    count_gpus(parts, program->capacity);
    for (size_t c = 0; c < program->class_count; c++) {
        struct job_class *class = &program->classes[c];
        double *speed = parts->speeds + c * count;
        type_set usable = 0;
        for (size_t part = 0; part < count; part++)
            speed[part] = class->speed[parts->type[part]];
        for_each_type (k, class->types)
            usable |= usable_parts(parts, program, credits->groups[c]->profile, (int)k);
        class->speed = speed;
        class->types = usable;
    }
    return true;
}

void type_parts_restore_speeds(const struct type_parts *parts, struct program *program)
{
    for (size_t c = 0; c < program->class_count; c++)
        program->classes[c].speed = parts->speeds + c * (size_t)parts->count;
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

static void fold_pairings(struct type_parts *parts, struct solution *solution)
{
    struct pairing *pairings = solution->pairings;
    size_t kept = 0;
    for (size_t i = 0; i < solution->pairing_count; i++) {
        parts->used_tiers |= type_bit(parts->tier[pairings[i].type]);
        pairings[i].type = parts->type[pairings[i].type];
    }
    if (solution->pairing_count)
        qsort(pairings, solution->pairing_count, sizeof *pairings, by_classes_then_type);
    for (size_t i = 0; i < solution->pairing_count; i++) {
        if (kept && !by_classes_then_type(&pairings[kept - 1], &pairings[i]))
            pairings[kept - 1].time += pairings[i].time;
        else
            pairings[kept++] = pairings[i];
    }
    solution->pairing_count = kept;
}

/* One more GPU of a type would be of its cheapest tier, and go where it is worth most. */
static void fold_prices(struct type_parts *parts, struct solution *solution)
{
    double prices[MAX_TYPES];
    bool has_more = false;
    for (int k = 0; k < parts->by_type.type_count; k++)
        has_more |= parts->by_type.capacity[k] > sched_gpus_up(parts->setup->sched, k);
    memcpy(prices, solution->price, sizeof prices);
    for (int k = 0; k < parts->by_type.type_count; k++) {
        for_each_type (part, has_more ? 0 : parts->of_type[k])
            if (parts->tier[part] == parts->tier[parts->best[k]] &&
                prices[part] > prices[parts->best[k]])
                parts->best[k] = (int)part;
        solution->price[k] = prices[parts->best[k]];
    }
}

void type_parts_fold(struct type_parts *parts, struct program *program, struct solution *solution)
{
    size_t types = (size_t)parts->by_type.type_count, count = (size_t)parts->count;
    parts->used_tiers = 0;
    fold_pairings(parts, solution);
    for (size_t c = 0; c < program->class_count; c++) {
        double sums[MAX_TYPES];
        memset(sums, 0, types * sizeof *sums);
        for (size_t p = 0; p < count; p++) {
            sums[parts->type[p]] += solution->alone[c * count + p];
            parts->used_tiers |= (type_set)(solution->alone[c * count + p] > 0) << parts->tier[p];
        }
        for (size_t k = 0; k < types; k++)
            solution->alone[c * types + k] = sums[k] > 1 - 1e-9 ? 1 : sums[k];
    }
    if (program->wants_prices)
        fold_prices(parts, solution);
    *program = parts->by_type;
}
