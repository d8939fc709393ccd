/* A type's nodes hold only so many packed gangs of a size at once. When more than that are present
 * and would fit, the excess runs spread, and as the gangs take turns each does for that part of its
 * time. Gangs of other sizes are not counted against it. */
#include "policy/share/class_speeds.h"

#include <stdlib.h>
#include <string.h>

#define MOST_FAMILIES 1024

struct profile_entry {
    bool known;
    uint32_t size;   /* in `sizes`, or NO_NAME if spreading cannot slow it */
    uint32_t family; /* or NO_FAMILY */
};

struct family_key {
    uint64_t model, gpus, types, batch_size, partition;
};

struct gang_size {
    int32_t gpus;
    double present;
    double *packable, *spread_part; /* by type */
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

static bool sort_gpu_groups(struct class_speeds *self)
{
    const struct cluster *cluster = self->setup->workload->cluster;
    self->largest_first =
        arena_array(self->setup->arena, struct gpu_group, cluster->gpu_group_count);
    if (!self->largest_first)
        return false;
    memcpy(self->largest_first, cluster->gpu_groups,
           cluster->gpu_group_count * sizeof *cluster->gpu_groups);
    qsort(self->largest_first, cluster->gpu_group_count, sizeof *cluster->gpu_groups,
          largest_group_first);
    return true;
}

/* Finds the size of this many GPUs, or adds it. */
static bool find_size(struct class_speeds *self, int32_t gpus, uint32_t *size)
{
    const struct cluster *cluster = self->setup->workload->cluster;
    for (*size = 0; *size < self->size_count; ++*size)
        if (self->sizes[*size].gpus == gpus)
            return true;
    double *packable = arena_array(self->setup->arena, double, 2 * (size_t)cluster->type_count);
    if (!packable || (!self->largest_first && !sort_gpu_groups(self)) ||
        !arena_reserve(self->setup->arena, self->sizes, self->size_capacity, self->size_count + 1))
        return false;
    const struct gpu_group *groups = self->largest_first;
    for (size_t first = 0, end = 0; first < cluster->gpu_group_count; first = end) {
        while (end < cluster->gpu_group_count && groups[end].type == groups[first].type)
            end++;
        packable[groups[first].type] = count_packable(groups + first, end - first, gpus);
    }
    self->sizes[self->size_count++] =
        (struct gang_size){gpus, 0, packable, packable + cluster->type_count};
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

/* Doubles the table of pairs. Families that have yet to come have no pairs in it. */
static bool grow_families(struct class_speeds *self, size_t types)
{
    size_t old = self->family_capacity, capacity = old ? 2 * old : 4;
    const struct job_profile **examples =
        mem_realloc(self->examples, capacity, sizeof(const struct job_profile *));
    if (!examples)
        return false;
    self->examples = examples;
    double *beside = mem_calloc(capacity * capacity * types, sizeof *beside);
    if (!beside)
        return false;
    for (size_t family = 0; family < old; family++)
        memcpy(beside + family * capacity * types, self->beside + family * old * types,
               old * types * sizeof *beside);
    mem_free(self->beside);
    self->beside = beside;
    self->family_capacity = capacity;
    return true;
}

/* Fills in what family `a` keeps of its speed beside family `b`. True if they can pair anywhere. */
static bool tabulate_pair(struct class_speeds *self, size_t a, size_t b, size_t types)
{
    const struct workload *workload = self->setup->workload;
    const struct job_profile *profile = self->examples[a], *partner = self->examples[b];
    bool any = false;
    for_each_type (k, profile->demand.types & partner->demand.types) {
        if (profile->demand.partition != partner->demand.partition ||
            workload_paired_speed(workload, partner, profile, (int)k, false) <= 0)
            continue;
        double kept =
            workload_paired_speed(workload, profile, partner, (int)k, false) / profile->packed[k];
        /* A gain that is only a table's rounding would have the simplex method chase it. */
        self->beside[(a * self->family_capacity + b) * types + k] =
            fabs(kept - 1) < 1e-6 ? 1 : kept;
        any = true;
    }
    return any;
}

/* Finds the profile's family, or adds it. The program gets the table once it holds any pair. */
static bool find_family(struct class_speeds *self, const struct job_profile *profile,
                        struct program *program, uint32_t *family)
{
    struct family_key key = {
        profile->model, (uint64_t)profile->demand.gpus, profile->demand.types,
        (uint64_t)self->setup->workload->jobs->requests[profile->id].batch_size,
        profile->demand.partition};
    size_t known = self->families.count, types = (size_t)program->type_count;
    *family = intern(&self->families, &key, sizeof key);
    if (*family < known)
        return true;
    if (*family == MOST_FAMILIES)
        return fail(self->setup->diag, "pairs=yes: more than %d combinations of model and GPUs",
                    MOST_FAMILIES);
    if (*family == NO_NAME || (known == self->family_capacity && !grow_families(self, types)))
        return fail_memory(self->setup->diag);
    self->examples[known] = profile;
    bool any = program->beside;
    for (size_t other = 0; other <= known; other++) {
        any |= tabulate_pair(self, known, other, types);
        any |= tabulate_pair(self, other, known, types);
    }
    program->beside = any ? self->beside : NULL;
    program->family_count = self->family_capacity;
    return true;
}

bool class_speeds_add(struct class_speeds *class_speeds, const struct job *job,
                      struct program *program)
{
    const struct policy_setup *setup = class_speeds->setup;
    const struct job_profile *profile = job->profile;
    if (!arena_reserve(setup->arena, class_speeds->profiles, class_speeds->profile_capacity,
                       profile->id + 1))
        return fail_memory(setup->diag);
    struct profile_entry *entry = &class_speeds->profiles[profile->id];
    if (entry->known)
        return true;
    *entry = (struct profile_entry){true, NO_NAME, NO_FAMILY};
    if (spreading_slows(setup->workload, profile) &&
        !find_size(class_speeds, profile->demand.gpus, &entry->size))
        return fail_memory(setup->diag);
    return !class_speeds->with_pairs || profile->model == NO_NAME || profile->gpus < 1 ||
           find_family(class_speeds, profile, program, &entry->family);
}

void class_speeds_free(struct class_speeds *class_speeds)
{
    mem_free(class_speeds->speeds);
    mem_free(class_speeds->examples);
    mem_free(class_speeds->beside);
    intern_table_free(&class_speeds->families);
}

double class_speeds_spread_part(const struct class_speeds *class_speeds,
                                const struct job_profile *profile, int type)
{
    uint32_t size = class_speeds->profiles[profile->id].size;
    return size == NO_NAME ? 0 : class_speeds->sizes[size].spread_part[type];
}

static void set_spread_parts(struct gang_size *size, const struct cluster *cluster)
{
    for (int k = 0; k < cluster->type_count; k++) {
        int32_t by_count = cluster->types[k].gpus / size->gpus;
        double running = fmin(size->present, by_count);
        size->spread_part[k] = running > size->packable[k] ? 1 - size->packable[k] / running : 0;
    }
}

static bool blend_speeds(struct class_speeds *class_speeds, const struct credit_table *credits,
                         struct program *program)
{
    size_t types = (size_t)program->type_count;
    if (!array_reserve(class_speeds->speeds, class_speeds->speed_capacity,
                       program->class_count * types))
        return false;
    bool any_spread = false;
    for (size_t i = 0; i < class_speeds->size_count; i++) {
        set_spread_parts(&class_speeds->sizes[i], class_speeds->setup->workload->cluster);
        for (size_t k = 0; k < types; k++)
            any_spread |= class_speeds->sizes[i].spread_part[k] > 0;
    }
    for (size_t c = 0; any_spread && c < program->class_count; c++) {
        const struct job_profile *profile = credits->groups[c]->profile;
        if (class_speeds->profiles[profile->id].size == NO_NAME)
            continue;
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
    for (size_t i = 0; i < class_speeds->size_count; i++)
        class_speeds->sizes[i].present = 0;
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_group *group = credits->groups[c];
        const struct profile_entry *entry = &class_speeds->profiles[group->profile->id];
        program->classes[c].speed = group->profile->packed;
        program->classes[c].family = entry->family;
        if (entry->size != NO_NAME)
            class_speeds->sizes[entry->size].present += group->count;
    }
    return !class_speeds->size_count || blend_speeds(class_speeds, credits, program);
}
