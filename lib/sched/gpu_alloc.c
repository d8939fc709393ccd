/* Allocations: their memory, which is reused, and their dealings with the placer. */
#include "sched/internal.h"

#include "place/pool_nodes.h"
#include "place/shapes.h"

struct gpu_alloc *alloc_new(struct sched *sched, const struct job *job, int type)
{
    int32_t gpus = type == NO_TYPE ? 0 : job->profile->demand.gpus;
    int32_t entries = gpus ? gpus : job->profile->demand.nodes;
    int size_class = entries > 1 ? highest_bit((uint64_t)entries - 1) + 1 : 0;
    struct gpu_alloc *alloc = sched->free_allocs[size_class];
    if (alloc)
        sched->free_allocs[size_class] = alloc->next_free;
    else
        alloc = arena_alloc(&sched->arena, 1, sizeof *alloc + (sizeof(uint32_t) << size_class));
    if (!alloc)
        return NULL;
    /* Field by field, since clearing the whole costs more than the rest of a start. An allocation
     * on the free list has no holders and no users. */
    alloc->placement = (struct placement){.gpus = (uint32_t *)(alloc + 1)};
    alloc->type = type;
    alloc->gpus = gpus;
    alloc->spanned = 0;
    alloc->placed_for = NULL;
    alloc->wanted_group = sched->wanted_group;
    alloc->placed = alloc->outside = alloc->spare_cycles = false;
    alloc->size_class = (uint8_t)size_class;
    return alloc;
}

void alloc_drop(struct sched *sched, struct gpu_alloc *alloc)
{
    if (!alloc || alloc->users || alloc->holders[0])
        return;
    if (sched->counts_suffice && !sched->counts_only && alloc->placed)
        alloc_book(sched, alloc, -1);
    alloc->next_free = sched->free_allocs[alloc->size_class];
    sched->free_allocs[alloc->size_class] = alloc;
}

bool alloc_within_power(const struct sched *sched, const struct gpu_alloc *alloc)
{
    const struct capacity *capacity = &sched->capacity;
    const struct power *power = &sched->seen->power;
    return !power->capped || sched->power + placement_draw(capacity->cluster, capacity->group_of,
                                                           &alloc->placement) <=
                                 power->budget;
}

static bool within_node_limits(const struct sched *sched, const struct gpu_alloc *alloc,
                               const struct job *job)
{
    return !quota_counts_nodes(job->quotas) || sched->rules_waived ||
           quota_allows_nodes(job->quotas, &sched->capacity, &alloc->placement);
}

bool alloc_within_limits(const struct sched *sched, const struct gpu_alloc *alloc,
                         const struct job *job)
{
    int32_t gpus_by_type[MAX_TYPES];
    return !job->quotas || sched->rules_waived ||
           (!quota_refusal(job->quotas, alloc_usage(sched, alloc, job, gpus_by_type),
                           job->spec->estimate, false) &&
            within_node_limits(sched, alloc, job));
}

static bool would_stall(const struct gpu_alloc *alloc, const struct job *job)
{
    return alloc->gpus && job->profile->demand.packed_only & type_bit(alloc->type) &&
           placement_is_spread(&alloc->placement, job->profile, alloc->type);
}

static bool place_pinned(struct sched *sched, struct gpu_alloc *alloc, const struct job *job,
                         const struct pinned_placement *pinned)
{
    if (pinned->type != alloc->type || pinned->placement.count != alloc->gpus ||
        !placement_has_shape(&pinned->placement, &sched->capacity, &job->profile->demand) ||
        (!alloc->gpus && !job->profile->demand.nodes && pinned->placement.node_count > 1) ||
        !capacity_gpus_free(&sched->capacity, &pinned->placement) ||
        !capacity_hosts_free(&sched->capacity, &pinned->placement, &job->profile->demand) ||
        (sched->placer->allows &&
         !sched->placer->allows(sched->placer_state, job->spec, &pinned->placement)))
        return false;
    uint32_t *gpus = alloc->placement.gpus;
    for (int32_t i = 0; i < placement_entries(&pinned->placement); i++)
        gpus[i] = pinned->placement.gpus[i];
    alloc->placement = pinned->placement;
    alloc->placement.gpus = gpus;
    alloc->placed = alloc_within_power(sched, alloc) && within_node_limits(sched, alloc, job) &&
                    (!job->profile->demand.span_types || alloc_within_limits(sched, alloc, job));
    if (!alloc->placed)
        placement_clear(&alloc->placement);
    return alloc->placed;
}

static bool place_on_wanted_gpus(struct sched *sched, struct gpu_alloc *alloc,
                                 const struct job *job)
{
    struct pinned_placement wanted = {*sched->wanted_gpus, alloc->type, true};
    return (sched->rules_waived || !capacity_is_draining(&sched->capacity, &wanted.placement)) &&
           place_pinned(sched, alloc, job, &wanted) && !would_stall(alloc, job);
}

static bool place_on_wanted_group(struct sched *sched, struct gpu_alloc *alloc,
                                  const struct job *job, const struct place_request *request)
{
    const struct capacity *capacity = &sched->capacity;
    const struct node_state *node =
        &capacity->nodes[capacity->cluster->gpu_groups[alloc->wanted_group].node];
    for (const struct membership *at = node->members; at < node->members + node->member_count; at++)
        if (at->pool == request->pool && at->pool_node->gpu_group == alloc->wanted_group &&
            node_room(request, at->pool_node) >= alloc->gpus) {
            placement_add(&alloc->placement, request, at->pool_node, alloc->gpus);
            if (alloc_within_power(sched, alloc) && alloc_within_limits(sched, alloc, job) &&
                (!sched->placer->allows ||
                 sched->placer->allows(sched->placer_state, request->spec, &alloc->placement)))
                return alloc->placed = true;
        }
    placement_clear(&alloc->placement);
    return false;
}

static bool ask_placer(struct sched *sched, struct gpu_alloc *alloc, const struct job *job,
                       const struct place_request *request)
{
    struct placer_call call = {sched->placer, sched->placer_state, &sched->capacity};
    return profile_span_with(job->profile, alloc->type) && !job->one_type
               ? place_spanning(sched, job, &call, request, &alloc->placement)
               : placer_place(&call, request, &alloc->placement);
}

/* Hides (sign 1) or shows again (-1) the nodes on whose GPUs the job would draw too much. */
static void hide_hungry_nodes(struct sched *sched, const struct job *job, int type, int sign)
{
    struct capacity *capacity = &sched->capacity;
    const struct demand *demand = &job->profile->demand;
    int64_t left = sched->seen->power.budget - sched->power;
    for (type_set rest =
             type_bit(type) | (profile_span_with(job->profile, type) ? demand->span_types : 0);
         rest; rest &= rest - 1) {
        const struct pool *pool = capacity_pool(capacity, demand->partition, lowest_bit(rest));
        for (const struct pool_node *at = pool->pool_nodes;
             at < pool->pool_nodes + pool->node_count; at++) {
            const struct gpu_group *group = &capacity->cluster->gpu_groups[at->gpu_group];
            if (capacity->gpu_groups[at->gpu_group].free_share &&
                demand_draw(demand, group_draw(group), group->mig) > left)
                capacity_drain_node(capacity, at->node, sign);
        }
    }
}

/* The placer's own choice stands if the cap allows it. Otherwise it chooses among frugal nodes. */
static bool place_within_power(struct sched *sched, struct gpu_alloc *alloc, const struct job *job,
                               const struct place_request *request)
{
    bool placed = ask_placer(sched, alloc, job, request);
    if (!sched->seen->power.capped || (placed && alloc_within_power(sched, alloc)))
        return placed;
    /* A job that may span types can be refused because one type has room on hungry nodes. */
    if (!placed && !profile_span_with(job->profile, alloc->type))
        return false;
    sched->refused_by_power = placed;
    placement_clear(&alloc->placement);
    hide_hungry_nodes(sched, job, alloc->type, 1);
    placed = ask_placer(sched, alloc, job, request);
    hide_hungry_nodes(sched, job, alloc->type, -1);
    return placed;
}

/* That choice stands if the limits on nodes allow it. Otherwise it is made among fewer nodes. */
static bool place_within_node_limits(struct sched *sched, struct gpu_alloc *alloc,
                                     const struct job *job, const struct place_request *request)
{
    bool placed = place_within_power(sched, alloc, job, request);
    /* A job that may span types can be refused because one type has room on forbidden nodes. */
    if (placed ? within_node_limits(sched, alloc, job)
               : !quota_counts_nodes(job->quotas) || !profile_span_with(job->profile, alloc->type))
        return placed;
    placement_clear(&alloc->placement);
    size_t hidden = hide_surplus_nodes(sched, job, alloc->type);
    placed = place_within_power(sched, alloc, job, request);
    while (hidden--)
        capacity_drain_node(&sched->capacity, sched->hidden_nodes[hidden], -1);
    return placed && within_node_limits(sched, alloc, job);
}

bool alloc_place(struct sched *sched, struct gpu_alloc *alloc, const struct job *job)
{
    const struct demand *demand = &job->profile->demand;
    struct place_request request = {&sched->capacity,
                                    sched->scratch,
                                    job->spec,
                                    job->profile,
                                    capacity_pool(&sched->capacity, demand->partition, alloc->type),
                                    sched->ranker};
    placement_clear(&alloc->placement);
    alloc->placed_for = job->spec;
    const struct pinned_placement *pinned = pinned_placement_of(sched, job);
    if (sched->wanted_gpus)
        return !(pinned && pinned->only) && place_on_wanted_gpus(sched, alloc, job);
    if (pinned && place_pinned(sched, alloc, job, pinned))
        return true;
    if (pinned && pinned->only && !sched->counts_suffice)
        return false;
    if (alloc->wanted_group != NO_GROUP && demand->nodes <= 1 &&
        place_on_wanted_group(sched, alloc, job, &request))
        return true;
    return alloc->placed = place_within_node_limits(sched, alloc, job, &request);
}

bool alloc_settle(struct sched *sched, struct gpu_alloc *alloc)
{
    if (!sched->counts_only || !alloc->gpus) {
        if (!alloc_place(sched, alloc, alloc->holders[0]))
            return false;
        if (!sched->counts_only)
            alloc_book(sched, alloc, 1);
        return true;
    }
    struct placement *placement = &alloc->placement;
    uint32_t gpu_group =
        capacity_pool(&sched->capacity, NO_NAME, alloc->type)->pool_nodes->gpu_group;
    for (int32_t i = 0; i < alloc->gpus; i++)
        placement->gpus[i] = sched->capacity.cluster->gpu_groups[gpu_group].first_gpu + (uint32_t)i;
    placement->count = alloc->gpus;
    placement->node_count = 1;
    placement->share = WHOLE_GPU;
    return alloc->placed = true;
}

void alloc_book(struct sched *sched, struct gpu_alloc *alloc, int sign)
{
    capacity_book_gpus(&sched->capacity, &alloc->placement, sign);
    if (sched->placer->booked)
        sched->placer->booked(sched->placer_state, alloc->placed_for, &alloc->placement, sign);
}
