/* A type's nodes hold only so many packed gangs of a size at once. When more than that are present
 * and would fit, the excess runs spread, and as the gangs take turns each does for that part of its
 * time. Gangs of other sizes are not counted against it. */
#include "policy/share/class_speeds.h"

#include <stdlib.h>

#define MOST_FAMILIES 1024

struct gang_size {
    int32_t gpus;
    double present;
    double *packable; /* by type */
};

static int largest_group_first(const void *left, const void *right)
{
    const struct gpu_group *a = left, *b = right;
    return a->type != b->type ? a->type - b->type : b->gpus - a->gpus;
}

/* Lays gangs along the GPU groups of one type, largest first. A gang begins in what the last one
 * left of a GPU group, unless it would then need a node too many. */
static double count_packable(const struct gpu_group *gpu_groups, size_t count, int32_t gpus)
{
    size_t fewest = 0;
    for (int32_t held = 0; held < gpus && fewest < count; fewest++)
        held += gpu_groups[fewest].gpus;
    double packed = 0;
    int32_t used = 0; /* of GPU groups[first] */
    for (size_t first = 0; first < count;) {
        size_t last = first;
        int32_t held = gpu_groups[first].gpus - used;
        while (held < gpus && last + 1 < count && last + 1 - first < fewest)
            held += gpu_groups[++last].gpus;
        packed += held >= gpus;
        used = held >= gpus ? gpu_groups[last].gpus - (held - gpus) : 0;
        first = held >= gpus ? last : first + 1;
    }
    return packed;
}

static bool measure_sizes(struct class_speeds *class_speeds, struct arena *arena)
{
    const struct cluster *cluster = class_speeds->workload->cluster;
    struct gpu_group *gpu_groups = arena_array(arena, struct gpu_group, cluster->gpu_group_count);
    if (!gpu_groups)
        return false;
    for (size_t i = 0; i < cluster->gpu_group_count; i++)
        gpu_groups[i] = cluster->gpu_groups[i];
    qsort(gpu_groups, cluster->gpu_group_count, sizeof *gpu_groups, largest_group_first);
    for (struct gang_size *size = class_speeds->sizes;
         size < class_speeds->sizes + class_speeds->size_count; size++) {
        size->packable = arena_array(arena, double, cluster->type_count);
        if (!size->packable)
            return false;
        for (size_t first = 0, end = 0; first < cluster->gpu_group_count; first = end) {
            while (end < cluster->gpu_group_count && gpu_groups[end].type == gpu_groups[first].type)
                end++;
            size->packable[gpu_groups[first].type] =
                count_packable(gpu_groups + first, end - first, size->gpus);
        }
    }
    return true;
}

static bool spreading_slows(const struct workload *workload, const struct job_profile *profile)
{
    const struct cluster *cluster = workload->cluster;
    if (profile->demand.gpus < 2 || cluster->gpu_group_count == (size_t)cluster->type_count)
        return false;
    for_each_type (k, profile->demand.types)
        if (profile->spread[k] != profile->packed[k])
            return true;
    return false;
}

static bool find_sizes(struct class_speeds *class_speeds, struct arena *arena)
{
    const struct workload *workload = class_speeds->workload;
    size_t gangs = 0;
    for (size_t id = 0; id < workload->profile_count; id++)
        gangs += workload->profiles[id].demand.gpus > 1;
    class_speeds->size_of = arena_array(arena, uint32_t, workload->profile_count);
    class_speeds->sizes = arena_array(arena, struct gang_size, gangs);
    if (arena->failed)
        return false;
    for (size_t id = 0; id < workload->profile_count; id++) {
        const struct job_profile *profile = &workload->profiles[id];
        class_speeds->size_of[id] = NO_NAME;
        if (profile->reject_reason != REJECT_NONE || !spreading_slows(workload, profile))
            continue;
        uint32_t at = 0;
        while (at < class_speeds->size_count &&
               class_speeds->sizes[at].gpus != profile->demand.gpus)
            at++;
        class_speeds->size_count += at == class_speeds->size_count;
        class_speeds->sizes[at].gpus = profile->demand.gpus;
        class_speeds->size_of[id] = at;
    }
    return !class_speeds->size_count || measure_sizes(class_speeds, arena);
}

/* Profiles of one family lose the same beside any partner. Gives each family's first profile. */
static bool find_families(struct class_speeds *class_speeds, const struct policy_setup *setup,
                          const struct job_profile **examples, size_t *count)
{
    const struct workload *workload = class_speeds->workload;
    struct intern_table keys = {0};
    bool found = true;
    for (size_t id = 0; found && id < workload->profile_count; id++) {
        const struct job_profile *profile = &workload->profiles[id];
        class_speeds->family_of[id] = NO_FAMILY;
        if (profile->reject_reason != REJECT_NONE || profile->model == NO_NAME || profile->gpus < 1)
            continue;
        uint64_t key[] = {profile->model, (uint64_t)profile->demand.gpus, profile->demand.types,
                          (uint64_t)workload->jobs->requests[id].batch_size,
                          profile->demand.partition};
        uint32_t family = class_speeds->family_of[id] = intern(&keys, key, sizeof key);
        if (family == NO_NAME)
            found = fail_memory(setup->diag);
        else if (family == MOST_FAMILIES)
            found = fail(setup->diag, "pairs=yes: more than %d combinations of model and GPUs",
                         MOST_FAMILIES);
        else if (family == *count)
            examples[(*count)++] = profile;
    }
    intern_table_free(&keys);
    return found;
}

static bool tabulate_pairs(struct class_speeds *class_speeds, const struct policy_setup *setup,
                           struct program *program)
{
    const struct workload *workload = class_speeds->workload;
    const struct job_profile *examples[MOST_FAMILIES];
    size_t count = 0, types = (size_t)program->type_count;
    class_speeds->family_of = arena_array(setup->arena, uint32_t, workload->profile_count);
    if (!class_speeds->family_of)
        return fail_memory(setup->diag);
    if (!find_families(class_speeds, setup, examples, &count))
        return false;
    double *beside = arena_array(setup->arena, double, count *count *types);
    if (!beside)
        return fail_memory(setup->diag);
    program->family_count = count;
    for (size_t i = 0; i < count * count; i++) {
        const struct job_profile *profile = examples[i / count], *partner = examples[i % count];
        for_each_type (k, profile->demand.types & partner->demand.types) {
            if (profile->demand.partition != partner->demand.partition ||
                workload_paired_speed(workload, partner, profile, (int)k, false) <= 0)
                continue;
            double kept = workload_paired_speed(workload, profile, partner, (int)k, false) /
                          profile->packed[k];
            /* A gain that is only a table's rounding would have the simplex method chase it. */
            beside[i * types + k] = fabs(kept - 1) < 1e-6 ? 1 : kept;
            program->beside = beside;
        }
    }
    if (!program->beside)
        diag_warn(setup->diag, "pairs=yes: %s has no partner rows for these jobs on this cluster",
                  workload->throughputs->source);
    return true;
}

bool class_speeds_init(struct class_speeds *class_speeds, const struct policy_setup *setup,
                       bool pairs, struct program *program)
{
    class_speeds->workload = setup->workload;
    if (!find_sizes(class_speeds, setup->arena))
        return fail_memory(setup->diag);
    return !pairs || tabulate_pairs(class_speeds, setup, program);
}

void class_speeds_free(struct class_speeds *class_speeds)
{
    mem_free(class_speeds->speeds);
}

double class_speeds_spread_part(const struct class_speeds *class_speeds,
                                const struct job_profile *profile, int type)
{
    if (class_speeds->size_of[profile->id] == NO_NAME)
        return 0;
    const struct gang_size *size = &class_speeds->sizes[class_speeds->size_of[profile->id]];
    int32_t by_count = class_speeds->workload->cluster->types[type].gpus / size->gpus;
    double running = fmin(size->present, by_count);
    return running > size->packable[type] ? 1 - size->packable[type] / running : 0;
}

static bool blend_speeds(struct class_speeds *class_speeds, const struct credit_table *credits,
                         struct program *program)
{
    size_t types = (size_t)program->type_count;
    if (!array_reserve(class_speeds->speeds, class_speeds->speed_capacity,
                       program->class_count * types))
        return false;
    for (size_t i = 0; i < class_speeds->size_count; i++)
        class_speeds->sizes[i].present = 0;
    for (size_t c = 0; c < program->class_count; c++) {
        uint32_t size = class_speeds->size_of[credits->groups[c]->profile->id];
        if (size != NO_NAME)
            class_speeds->sizes[size].present += credits->groups[c]->count;
    }
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_profile *profile = credits->groups[c]->profile;
        double *speed = class_speeds->speeds + c * types;
        for_each_type (k, profile->demand.types)
            speed[k] =
                profile->packed[k] + class_speeds_spread_part(class_speeds, profile, (int)k) *
                                         (profile->spread[k] - profile->packed[k]);
        program->classes[c].speed = speed;
    }
    return true;
}

bool class_speeds_apply(struct class_speeds *class_speeds, const struct credit_table *credits,
                        struct program *program)
{
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_profile *profile = credits->groups[c]->profile;
        program->classes[c].speed = profile->packed;
        program->classes[c].family =
            class_speeds->family_of ? class_speeds->family_of[profile->id] : NO_FAMILY;
    }
    return !class_speeds->size_count || blend_speeds(class_speeds, credits, program);
}
