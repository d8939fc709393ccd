/* What one node or GPU group of an availability profile can hold, and when that changes. */
#include "resource/availability_parts.h"

#include "model/mig.h"

static bool takes_fraction(const struct availability_query *query)
{
    const struct demand *demand = &query->profile->demand;
    return demand->gpus && demand->share < WHOLE_GPU && !query->whole_gpu;
}

int32_t share_in_group(const struct availability *profile, const struct availability_query *query,
                       uint32_t gpu_group)
{
    if (!takes_fraction(query))
        return WHOLE_GPU;
    int32_t share = query->profile->demand.share;
    return profile->workload->cluster->gpu_groups[gpu_group].mig ? mig_slice(0, share).share
                                                                 : share;
}

/* Where the shared GPU is unused, the group must have an idle one. */
static bool shared_gpu_fits(const struct group_availability *group,
                            const struct step_function *shared, int32_t share, usec from, usec to)
{
    struct step_cursor at = step_function_seek(shared, from);
    do
        if (at.value < share ||
            (at.value == WHOLE_GPU &&
             step_function_least(&group->idle, at.start, usec_min(at.end, to)) < WHOLE_GPU))
            return false;
    while (at.end < to && step_function_next(shared, &at));
    return true;
}

uint32_t find_shared_gpu(const struct group_availability *group, int32_t share, usec from, usec to)
{
    uint32_t fullest = NO_SHARED_GPU, unused = (uint32_t)group->shared_count | 1;
    int64_t least = WHOLE_GPU;
    for (uint32_t i = 0; i < group->shared_count; i++) {
        const struct step_function *shared = &group->shared_gpus[i];
        int64_t free = step_function_least(shared, from, to);
        if (free == WHOLE_GPU && i % 2 && i < unused)
            unused = i;
        if (free < least && shared_gpu_fits(group, shared, share, from, to)) {
            fullest = i;
            least = free;
        }
    }
    if (fullest != NO_SHARED_GPU || step_function_least(&group->idle, from, to) < WHOLE_GPU)
        return fullest;
    return unused;
}

static bool is_unused(const struct step_function *shared)
{
    return !shared->step_count && shared->first == WHOLE_GPU;
}

/* Whether find_shared_gpu would find one. */
static bool any_gpu_fits(const struct group_availability *group, int32_t share, usec from, usec to)
{
    if (step_function_least(&group->idle, from, to) >= WHOLE_GPU)
        return true;
    for (size_t i = 0; i < group->shared_count; i++)
        if (!is_unused(&group->shared_gpus[i]) &&
            shared_gpu_fits(group, &group->shared_gpus[i], share, from, to))
            return true;
    return false;
}

static bool is_idle(const struct availability *profile, uint32_t node, usec from, usec to)
{
    const struct cluster *cluster = profile->workload->cluster;
    const struct node *row = &cluster->nodes[node];
    for (uint32_t g = row->first_group; g < row->first_group + row->gpu_group_count; g++)
        if (step_function_least(&profile->groups[g].idle, from, to) <
            (int64_t)cluster->gpu_groups[g].gpus * WHOLE_GPU)
            return false;
    return step_function_least(&profile->nodes[node].cpu_milli, from, to) == row->cpu_milli &&
           step_function_least(&profile->nodes[node].memory_mb, from, to) == row->memory_mb;
}

static int32_t host_room(const struct availability *profile, uint32_t index,
                         const struct demand *demand, usec from, usec to)
{
    const struct node_availability *node = &profile->nodes[index];
    if (step_function_least(&node->open, from, to) < 1 ||
        (demand->exclusive && !is_idle(profile, index, from, to)))
        return 0;
    int64_t cpu_milli = demand->cpu_milli ? step_function_least(&node->cpu_milli, from, to) : 0;
    int64_t memory_mb = demand->memory_mb ? step_function_least(&node->memory_mb, from, to) : 0;
    return memory_mb < 0 ? 0 : demand_served(demand, cpu_milli, memory_mb);
}

void load_rights(struct availability *profile, const struct availability_query *query)
{
    const struct workload *workload = profile->workload;
    if (!workload->reservations.count || !query->spec || query->spec == profile->rights_of)
        return;
    profile->rights_of = query->spec;
    profile->failed |= !reservation_rights_of(&workload->reservations, workload->jobs, query->spec,
                                              &profile->rights);
}

/* As in the scheduler's fit test, the job's stated time counts, whatever the query's length. */
static usec stated_time_of(const struct workload *workload, const struct availability_query *query)
{
    return query->stated_time
               ? query->stated_time
               : workload_stated_time(workload, query->spec,
                                      workload_same_profile(workload, query->profile),
                                      query_type(query), INFINITY);
}

/* When a query without a job next meets an advance reservation on the node. */
static usec clear_until(const struct availability *profile, const struct availability_query *query,
                        uint32_t node, usec from)
{
    return query->avoids ? reservations_clear_until(&profile->workload->reservations, node, from,
                                                    profile->workload->cluster->node_count - 1,
                                                    query->avoids == AVOIDS_MAINTENANCE)
                         : TIME_NEVER;
}

static bool is_reserved(const struct availability *profile, const struct availability_query *query,
                        uint32_t node, usec start)
{
    const struct workload *workload = profile->workload;
    return workload->reservations.count && query->spec &&
           !reservations_allow(&workload->reservations, &profile->rights, node, start,
                               start + stated_time_of(workload, query));
}

usec after_closures(const struct availability *profile, const struct availability_query *query,
                    usec from)
{
    const struct workload *workload = profile->workload;
    if (!workload->reservations.count || !query->spec || from >= TIME_NEVER)
        return from;
    return reservations_after_closures(&workload->reservations, &profile->rights,
                                       workload->cluster->node_count, from,
                                       stated_time_of(workload, query));
}

int32_t site_room(const struct availability *profile, const struct availability_query *query,
                  const struct availability_site *site, usec from, usec to)
{
    const struct demand *demand = &query->profile->demand;
    bool fraction = takes_fraction(query);
    int64_t gpus =
        site->gpu_group == NO_GROUP || fraction
            ? 1
            : step_function_least(&profile->groups[site->gpu_group].idle, from, to) / WHOLE_GPU;
    if (gpus <= 0 || is_reserved(profile, query, site->node, from) ||
        clear_until(profile, query, site->node, from) < to)
        return 0;
    int32_t served = host_room(profile, site->node, demand, from, to);
    /* A fraction's GPU is the costliest to look for. */
    if (served > 0 && fraction &&
        !any_gpu_fits(&profile->groups[site->gpu_group],
                      share_in_group(profile, query, site->gpu_group), from, to))
        return 0;
    return served < gpus ? served : (int32_t)gpus;
}

int32_t availability_room(struct availability *profile, const struct availability_query *query,
                          uint32_t node, uint32_t gpu_group)
{
    usec from = usec_max(query->from, profile->origin);
    load_rights(profile, query);
    return site_room(profile, query,
                     gpu_group == NO_GROUP ? &profile->nodes[node].site
                                           : &profile->groups[gpu_group].site,
                     from, from + query->length);
}

static usec next_step(const struct step_function *function, usec time)
{
    return function->block_count ? step_function_seek(function, time).end : TIME_NEVER;
}

/* The GPU groups that must be idle, whichever the job uses. */
static struct group_range groups_kept_idle(const struct availability *profile,
                                           const struct demand *demand,
                                           const struct availability_site *site)
{
    if (!demand->exclusive)
        return (struct group_range){0};
    const struct node *row = &profile->workload->cluster->nodes[site->node];
    return (struct group_range){row->first_group, row->first_group + row->gpu_group_count};
}

usec site_next_change(const struct availability *profile, const struct availability_query *query,
                      const struct availability_site *site, usec time)
{
    const struct demand *demand = &query->profile->demand;
    const struct node_availability *node = &profile->nodes[site->node];
    usec next =
        usec_min(next_step(&node->open, time), clear_until(profile, query, site->node, time));
    if (profile->workload->reservations.count && query->spec) {
        next = usec_min(
            next, reservations_next_on_node(&profile->workload->reservations, site->node, time));
        if (time < profile->rights.confined_until)
            next = usec_min(next, profile->rights.confined_until);
    }
    if (demand->cpu_milli || demand->exclusive)
        next = usec_min(next, next_step(&node->cpu_milli, time));
    if (demand->memory_mb || demand->exclusive)
        next = usec_min(next, next_step(&node->memory_mb, time));
    for (struct group_range at = groups_kept_idle(profile, demand, site); at.first < at.end;
         at.first++)
        next = usec_min(next, next_step(&profile->groups[at.first].idle, time));
    if (site->gpu_group == NO_GROUP)
        return next;
    const struct group_availability *group = &profile->groups[site->gpu_group];
    for (size_t i = 0; takes_fraction(query) && i < group->shared_count; i++)
        next = usec_min(next, next_step(&group->shared_gpus[i], time));
    return usec_min(next, next_step(&group->idle, time));
}

usec site_not_before(const struct availability *profile, const struct availability_query *query,
                     const struct availability_site *site, usec from, int32_t units)
{
    const struct demand *demand = &query->profile->demand;
    const struct node_availability *node = &profile->nodes[site->node];
    usec time = from;
    if (site->gpu_group != NO_GROUP && !takes_fraction(query))
        time = step_function_earliest(&profile->groups[site->gpu_group].idle, from,
                                      (int64_t)units * WHOLE_GPU, query->length);
    /* A search often ends before the first bound, so the others can wait. */
    if (time == from && demand->cpu_milli)
        time = step_function_earliest(&node->cpu_milli, from,
                                      units_part(demand, demand->cpu_milli, units), query->length);
    if (time == from && demand->memory_mb)
        time = step_function_earliest(&node->memory_mb, from,
                                      units_part(demand, demand->memory_mb, units), query->length);
    return time == from ? step_function_earliest(&node->open, from, 1, query->length) : time;
}

bool site_may_shrink(const struct availability *profile, const struct availability_query *query,
                     const struct availability_site *site, usec time)
{
    const struct node_availability *node = &profile->nodes[site->node];
    if (node->open.last_fall > time || node->cpu_milli.last_fall > time ||
        node->memory_mb.last_fall > time ||
        clear_until(profile, query, site->node, time) < TIME_NEVER)
        return true;
    for (struct group_range at = groups_kept_idle(profile, &query->profile->demand, site);
         at.first < at.end; at.first++)
        if (profile->groups[at.first].idle.last_fall > time)
            return true;
    if (site->gpu_group == NO_GROUP)
        return false;
    const struct group_availability *group = &profile->groups[site->gpu_group];
    for (size_t i = 0; i < group->shared_count; i++)
        if (group->shared_gpus[i].last_fall > time)
            return true;
    return group->idle.last_fall > time;
}

static bool part_is_free(const struct availability *profile, const struct booking *booking,
                         const struct booking_part *part, usec from)
{
    if (host_room(profile, part->node, booking->demand, from, booking->end) < part->units)
        return false;
    if (part->gpu_group == NO_GROUP)
        return true;
    const struct group_availability *group = &profile->groups[part->gpu_group];
    if (booking->share < WHOLE_GPU && part->shared_gpu < group->shared_count)
        return shared_gpu_fits(group, &group->shared_gpus[part->shared_gpu], booking->share, from,
                               booking->end);
    return step_function_least(&group->idle, from, booking->end) >=
           (int64_t)part->units * WHOLE_GPU;
}

bool availability_holds(const struct availability *profile, const struct booking *booking)
{
    usec from = usec_max(booking->start, profile->origin);
    if (booking->end <= from)
        return true;
    if (profile->workload->power.capped && booking->type != NO_TYPE &&
        step_function_least(&profile->power, from, booking->end) < booking_power(profile, booking))
        return false;
    for (uint32_t i = 0; i < booking->part_count; i++)
        if (!part_is_free(profile, booking, &booking->parts[i], from))
            return false;
    return profile->by_node || booking->type == NO_TYPE ||
           step_function_least(&profile->gpus[booking->type], from, booking->end) >=
               (int64_t)booking->demand->gpus * booking->share;
}
