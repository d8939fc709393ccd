/* The profile's life and its bookings. availability_search.c finds room in it. */
#include "resource/availability_parts.h"

#include "resource/group_span.h"

#include <string.h>

static size_t group_count(const struct availability *profile)
{
    return profile->groups ? profile->workload->cluster->gpu_group_count : 0;
}

static size_t node_count(const struct availability *profile)
{
    return profile->nodes ? profile->workload->cluster->node_count : 0;
}

static struct tree_node **sites_of(struct availability *profile,
                                   const struct availability_site *site)
{
    const struct gpu_group *groups = profile->workload->cluster->gpu_groups;
    return &profile->sites[site->gpu_group == NO_GROUP ? 0 : groups[site->gpu_group].type + 1];
}

static void index_site(struct availability *profile, struct availability_site *site, usec key)
{
    if (key == site->by_first_free.key)
        return;
    tree_remove(sites_of(profile, site), &site->by_first_free);
    site->by_first_free.key = key;
    tree_insert(sites_of(profile, site), &site->by_first_free);
}

/* What is free at the origin gets one key, so that the index changes less often. */
static usec first_free(const struct step_function *function)
{
    return function->first > 0 ? -TIME_NEVER
                               : step_function_earliest(function, function->origin, 1, 1);
}

static void index_group(struct availability *profile, struct group_availability *group)
{
    index_site(profile, &group->site, group->fractions ? -TIME_NEVER : first_free(&group->idle));
}

static void add_site(struct availability *profile, struct availability_site *site, uint32_t node,
                     uint32_t gpu_group)
{
    uint32_t id = gpu_group == NO_GROUP ? node : gpu_group;
    *site = (struct availability_site){.by_first_free = {.key = -TIME_NEVER, .id = id},
                                       .next_change.order = id,
                                       .node = node,
                                       .gpu_group = gpu_group};
    tree_insert(sites_of(profile, site), &site->by_first_free);
}

static bool add_sites(struct availability *profile)
{
    const struct cluster *cluster = profile->workload->cluster;
    size_t sites = cluster->gpu_group_count + cluster->node_count;
    struct arena *arena = &profile->arena;
    profile->groups = arena_array(arena, struct group_availability, cluster->gpu_group_count);
    profile->nodes = arena_array(arena, struct node_availability, cluster->node_count);
    profile->with_room = arena_array(arena, struct availability_site *, sites);
    if (arena->failed || !timers_reserve(&profile->changes, sites))
        return false;
    for (uint32_t n = 0; n < cluster->node_count; n++)
        add_site(profile, &profile->nodes[n].site, n, NO_GROUP);
    for (uint32_t g = 0; g < cluster->gpu_group_count; g++) {
        const struct gpu_group *row = &cluster->gpu_groups[g];
        add_site(profile, &profile->groups[g].site, row->node, g);
        if (row->gpus > profile->largest_group[row->type])
            profile->largest_group[row->type] = row->gpus;
    }
    return true;
}

bool availability_init(struct availability *profile, const struct workload *workload, bool by_node)
{
    *profile = (struct availability){.workload = workload, .by_node = by_node};
    if (by_node && !add_sites(profile))
        return false;
    availability_clear(profile, -TIME_NEVER);
    return !profile->failed;
}

void availability_free(struct availability *profile)
{
    for (int type = 0; type < MAX_TYPES; type++)
        step_function_free(&profile->gpus[type]);
    step_function_free(&profile->power);
    for (size_t g = 0; g < group_count(profile); g++) {
        struct group_availability *group = &profile->groups[g];
        step_function_free(&group->idle);
        for (size_t i = 0; i < group->shared_count; i++)
            step_function_free(&group->shared_gpus[i]);
    }
    for (size_t n = 0; n < node_count(profile); n++) {
        step_function_free(&profile->nodes[n].cpu_milli);
        step_function_free(&profile->nodes[n].memory_mb);
        step_function_free(&profile->nodes[n].open);
    }
    timers_free(&profile->changes);
    arena_free(&profile->arena);
}

void availability_clear(struct availability *profile, usec origin)
{
    const struct cluster *cluster = profile->workload->cluster;
    profile->origin = origin;
    step_function_reset(&profile->power, origin, profile->workload->power.budget);
    for (int type = 0; type < cluster->type_count; type++)
        step_function_reset(&profile->gpus[type], origin,
                            (int64_t)cluster->types[type].gpus * WHOLE_GPU);
    for (size_t g = 0; g < group_count(profile); g++) {
        struct group_availability *group = &profile->groups[g];
        step_function_reset(&group->idle, origin, (int64_t)cluster->gpu_groups[g].gpus * WHOLE_GPU);
        for (size_t i = 0; i < group->shared_count; i++)
            step_function_reset(&group->shared_gpus[i], origin, WHOLE_GPU);
        group->fractions = 0;
        index_group(profile, group);
    }
    for (size_t n = 0; n < node_count(profile); n++) {
        struct node_availability *node = &profile->nodes[n];
        step_function_reset(&node->cpu_milli, origin, cluster->nodes[n].cpu_milli);
        step_function_reset(&node->memory_mb, origin, cluster->nodes[n].memory_mb);
        step_function_reset(&node->open, origin, 1);
        index_site(profile, &node->site, -TIME_NEVER);
    }
}

/* Each function forgets its past when it is next changed. */
void availability_advance(struct availability *profile, usec now)
{
    profile->origin = usec_max(profile->origin, now);
}

static void take(struct availability *profile, struct step_function *function, usec from, usec to,
                 int64_t amount)
{
    if (function->origin < profile->origin)
        step_function_forget(function, profile->origin);
    profile->failed |= !step_function_add(function, from, to, -amount);
}

void availability_close_node(struct availability *profile, uint32_t node, usec from, usec to,
                             int sign)
{
    const struct cluster *cluster = profile->workload->cluster;
    const struct gpu_group *groups = &cluster->gpu_groups[cluster->nodes[node].first_group];
    if (profile->by_node)
        take(profile, &profile->nodes[node].open, from, to, sign);
    for (uint32_t g = 0; !profile->by_node && g < cluster->nodes[node].gpu_group_count; g++)
        take(profile, &profile->gpus[groups[g].type], from, to,
             (int64_t)sign * groups[g].gpus * WHOLE_GPU);
}

/* Takes (sign 1) or gives back an idle GPU wherever the shared one has nothing else on it. */
static void take_where_unused(struct availability *profile, struct group_availability *group,
                              const struct step_function *shared, const struct booking *booking,
                              int sign)
{
    struct step_cursor at = step_function_seek(shared, booking->start);
    do
        if (at.value == WHOLE_GPU)
            take(profile, &group->idle, at.start, usec_min(at.end, booking->end),
                 (int64_t)sign * WHOLE_GPU);
    while (at.end < booking->end && step_function_next(shared, &at));
}

static void book_fraction(struct availability *profile, struct group_availability *group,
                          const struct booking *booking, uint32_t shared_gpu, int sign)
{
    if (!arena_reserve(&profile->arena, group->shared_gpus, group->shared_capacity,
                       (size_t)shared_gpu + 1)) {
        profile->failed = true;
        return;
    }
    while (group->shared_count <= shared_gpu)
        step_function_reset(&group->shared_gpus[group->shared_count++], profile->origin, WHOLE_GPU);
    struct step_function *shared = &group->shared_gpus[shared_gpu];
    if (sign > 0)
        take_where_unused(profile, group, shared, booking, 1);
    take(profile, shared, booking->start, booking->end, (int64_t)sign * booking->share);
    if (sign < 0)
        take_where_unused(profile, group, shared, booking, -1);
    group->fractions += sign;
}

static void book_part(struct availability *profile, const struct booking *booking,
                      const struct booking_part *part, int sign)
{
    const struct demand *demand = booking->demand;
    struct node_availability *node = &profile->nodes[part->node];
    usec from = booking->start, to = booking->end;
    if (demand->exclusive)
        take(profile, &node->open, from, to, sign);
    if (demand->memory_mb)
        take(profile, &node->memory_mb, from, to,
             sign * units_part(demand, demand->memory_mb, part->units));
    if (demand->cpu_milli) {
        take(profile, &node->cpu_milli, from, to,
             sign * units_part(demand, demand->cpu_milli, part->units));
        index_site(profile, &node->site, first_free(&node->cpu_milli));
    }
    if (part->gpu_group == NO_GROUP)
        return;
    struct group_availability *group = &profile->groups[part->gpu_group];
    if (booking->share < WHOLE_GPU)
        book_fraction(profile, group, booking, part->shared_gpu, sign);
    else
        take(profile, &group->idle, from, to, (int64_t)sign * part->units * booking->share);
    index_group(profile, group);
}

void availability_book(struct availability *profile, const struct booking *booking, int sign)
{
    if (profile->workload->power.capped)
        take(profile, &profile->power, booking->start, booking->end,
             sign * booking_power(profile, booking));
    if (!profile->by_node && booking->type != NO_TYPE)
        take(profile, &profile->gpus[booking->type], booking->start, booking->end,
             (int64_t)sign * booking->demand->gpus * booking->share);
    for (uint32_t i = 0; i < booking->part_count; i++)
        book_part(profile, booking, &booking->parts[i], sign);
}

void booking_free(struct availability *profile, struct booking *booking)
{
    if (booking->parts) {
        memcpy(booking->parts, &profile->free_parts[booking->size_class], sizeof(void *));
        profile->free_parts[booking->size_class] = booking->parts;
    }
    booking->parts = NULL;
    booking->part_count = 0;
}

static bool grow_parts(struct availability *profile, struct booking *booking)
{
    uint8_t size_class = booking->parts ? booking->size_class + 1 : 0;
    uint32_t count = booking->part_count;
    struct booking_part *parts = profile->free_parts[size_class];
    if (parts)
        memcpy(&profile->free_parts[size_class], parts, sizeof(void *));
    else if (!(parts = arena_array(&profile->arena, struct booking_part, (size_t)1 << size_class)))
        return false;
    if (booking->parts)
        memcpy(parts, booking->parts, count * sizeof *parts);
    booking_free(profile, booking);
    booking->parts = parts;
    booking->part_count = count;
    booking->size_class = size_class;
    return true;
}

void booking_add_part(struct availability *profile, struct booking *booking,
                      struct booking_part part)
{
    if ((booking->parts && booking->part_count < 1U << booking->size_class) ||
        grow_parts(profile, booking))
        booking->parts[booking->part_count++] = part;
    else
        profile->failed = true;
}

void booking_copy(struct availability *profile, struct booking *to, const struct booking *from)
{
    struct booking old = *to;
    *to = *from;
    to->parts = old.parts;
    to->size_class = old.size_class;
    to->part_count = 0;
    for (uint32_t i = 0; i < from->part_count; i++)
        booking_add_part(profile, to, from->parts[i]);
}

void booking_set_placement(struct availability *profile, struct booking *booking,
                           const struct demand *demand, int type, const struct capacity *capacity,
                           const struct placement *placement)
{
    booking->demand = demand;
    booking->type = (int8_t)type;
    booking->share = profile->by_node && placement->count ? placement->share : demand->share;
    booking->part_count = 0;
    if (!profile->by_node)
        return;
    for (struct group_span at = {0}; placement_next_span(capacity, placement, &at);) {
        struct booking_part part = {at.node, at.gpu_group, at.count ? at.count : 1, 0};
        if (at.count)
            part.shared_gpu = 2 * (placement->gpus[at.first] -
                                   capacity->cluster->gpu_groups[at.gpu_group].first_gpu);
        booking_add_part(profile, booking, part);
    }
}
