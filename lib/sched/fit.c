/* The fit test: whether a job can start now on a type, and if not, why. */
#include "sched/internal.h"

#include "place/pool_nodes.h"
#include "policy/room_bounds.h"

/* With `alone`, as if no other job ran. */
static const struct quota_account *
refusal_on(const struct sched *sched, const struct quota_class *quotas, const struct job_spec *spec,
           const struct job_profile *profile, int type, bool alone)
{
    const struct quota_account *account =
        profile_span_with(profile, type)
            ? spanning_refusal(sched, quotas, spec, profile, type, alone)
            : quota_refusal(quotas, quota_usage_of(sched->seen, profile, type), spec->estimate,
                            alone);
    return account || !quotas->counts_nodes ? account
                                            : node_refusal(sched, quotas, profile, type, alone);
}

const struct quota_account *sched_refusing_account(const struct sched *sched, const struct job *job,
                                                   int type)
{
    /* A draining node shows no room, but a job may go back to it. */
    if (!job->quotas || (job->quotas->counts_nodes && sched->capacity.drains && job->alloc &&
                         job->alloc->type == type && can_go_back(sched, job)))
        return NULL;
    return refusal_on(sched, job->quotas, job->spec, job->profile, type, false);
}

bool sched_limits_allow_alone(const struct sched *sched, const struct quota_class *quotas,
                              const struct job_spec *spec, const struct job_profile *profile,
                              int type)
{
    return !quotas || !refusal_on(sched, quotas, spec, profile, type, true);
}

/* Whether the limits allow the profile on any of its types; with `alone`, if no other job ran. */
static bool limits_allow(const struct sched *sched, const struct quota_class *quotas,
                         const struct job_spec *spec, const struct job_profile *profile, bool alone)
{
    type_set rest = profile->demand.types;
    do
        if (!refusal_on(sched, quotas, spec, profile, rest ? lowest_bit(rest) : NO_TYPE, alone))
            return true;
    while ((rest &= rest - 1));
    return false;
}

bool sched_within_limits(const struct sched *sched, const struct job *job)
{
    return !job->quotas || limits_allow(sched, job->quotas, job->spec, job->profile, false);
}

type_set sched_allowed_types(const struct sched *sched, const struct job *job)
{
    const struct job_profile *profile = job->profile;
    type_set types = profile->demand.types, partly = 0;
    for (type_set rest = job->quotas ? types : 0; rest; rest &= rest - 1) {
        int type = lowest_bit(rest);
        if (refusal_on(sched, job->quotas, job->spec, profile, type, true))
            types &= ~type_bit(type);
        else if (profile_span_with(profile, type) &&
                 quota_refusal(job->quotas, quota_usage_of(sched->seen, profile, type),
                               job->spec->estimate, true))
            partly |= type_bit(type) & ~profile->too_small;
    }
    return types & ~partly & ~profile->too_small ? types & ~partly : types;
}

bool limits_ever_allow(const struct sched *sched, const struct quota_class *quotas,
                       const struct job_spec *spec)
{
    const struct job_profile *profile = workload_profile(sched->config.workload, spec);
    const struct scaling *scaling = sched->policy->resizes ? profile->scaling : NULL;
    for (int i = 0; scaling && i < scaling->size_count; i++)
        if (limits_allow(sched, quotas, spec, &scaling->sizes[i], true))
            return true;
    return limits_allow(sched, quotas, spec, profile, true);
}

bool sched_within_power(const struct sched *sched, const struct demand *demand, int type)
{
    const struct power *power = &sched->seen->power;
    return !power->capped || type == NO_TYPE ||
           sched->power + power_least_draw(power, demand, type) <= power->budget;
}

/* Enough is free on the type, nodes aside. */
static bool counts_fit(const struct sched *sched, const struct job *job, int type)
{
    const struct demand *demand = &job->profile->demand;
    if (type == NO_TYPE || !(demand->types & type_bit(type)))
        return type == NO_TYPE && !demand->gpus;
    if (sched->counts_suffice)
        return sched->idle[type] >= demand->gpus;
    const struct pool *pool = capacity_pool(&sched->capacity, demand->partition, type);
    bool enough = wants_fraction(demand) ? pool->free_share > 0 : pool->idle >= demand->gpus;
    if (!enough && demand->span_types && pool->idle)
        enough = sched_free_share_for(sched, job, type) >= demand_share(demand);
    return enough && sched_within_power(sched, demand, type);
}

bool can_go_back(const struct sched *sched, const struct job *job)
{
    const struct gpu_alloc *alloc = job->alloc;
    if (!alloc || alloc->holders[0] || (alloc->gpus && alloc->gpus != job->profile->demand.gpus) ||
        (job->one_type && alloc->spanned) ||
        (job->quotas && !alloc_within_limits(sched, alloc, job)))
        return false;
    if (sched->counts_suffice || alloc->outside)
        return alloc->outside || counts_fit(sched, job, alloc->type);
    return alloc_within_power(sched, alloc) &&
           capacity_gpus_free(&sched->capacity, &alloc->placement) &&
           capacity_hosts_free(&sched->capacity, &alloc->placement, &job->profile->demand) &&
           (!sched->placer->allows ||
            sched->placer->allows(sched->placer_state, alloc->placed_for, &alloc->placement));
}

static bool is_bound_elsewhere(const struct sched *sched, const struct job *job, int type)
{
    const struct pinned_placement *pinned = pinned_placement_of(sched, job);
    return pinned && pinned->only && pinned->type != type;
}

/* A placer is slow to find that no node has the CPUs and memory. One that draws lots or keeps books
 * is asked all the same, since a refusal may change its later choices. */
static bool lacks_nodes(const struct sched *sched, const struct job *job, int type)
{
    const struct demand *demand = &job->profile->demand;
    return demand_needs_hosts(demand) && sched->placer->ignores_full_nodes &&
           !sched_may_hold(sched, demand, type, (struct timed_class){0});
}

/* Placers know nothing of exclusive jobs, so they are shown only the idle nodes. */
static bool place(struct sched *sched, struct gpu_alloc *alloc, const struct job *job)
{
    return is_restricted(sched) || (job->profile->demand.exclusive && !sched->wanted_gpus)
               ? alloc_place_restricted(sched, alloc, job)
               : alloc_place(sched, alloc, job);
}

struct gpu_alloc *offer(struct sched *sched, const struct job *job, int type)
{
    /* Pools show no room on a draining node, where a job may still stay. */
    bool counted = counts_fit(sched, job, type);
    if ((!counted && !sched->capacity.drains) || is_bound_elsewhere(sched, job, type) ||
        !within_limits(sched, job, type))
        return NULL;
    if (job->alloc && job->alloc->type == type && !sched->wanted_gpus && can_go_back(sched, job))
        return job->alloc;
    if ((!counted || lacks_nodes(sched, job, type)) &&
        !(sched->rules_waived && sched->wanted_gpus && sched->capacity.drains))
        return NULL;
    struct gpu_alloc *alloc = alloc_new(sched, job, type);
    if (!alloc || sched->counts_suffice || place(sched, alloc, job))
        return alloc;
    alloc_drop(sched, alloc);
    return NULL;
}

bool sched_fits(struct sched *sched, const struct job *job, int type)
{
    if (sched->counts_suffice)
        return counts_fit(sched, job, type) && !is_bound_elsewhere(sched, job, type) &&
               within_limits(sched, job, type);
    struct gpu_alloc *alloc = offer(sched, job, type);
    alloc_drop(sched, alloc);
    return alloc;
}

/* Whether the job lacks room now, and would have it if no node were down or draining. */
static bool waits_for_nodes(const struct sched *sched, const struct demand *demand, int type)
{
    const struct capacity *capacity = &sched->capacity;
    const struct pool *pool = capacity_pool(capacity, demand->partition, type);
    int64_t open = 0, closed = 0;
    for (const struct pool_node *at = pool->pool_nodes; at < pool->pool_nodes + pool->node_count;
         at++) {
        const struct node *row = &capacity->cluster->nodes[at->node];
        const struct node_state *node = &capacity->nodes[at->node];
        bool down = node->cpu_milli < 0;
        int64_t room = down ? demand_served(demand, row->cpu_milli, row->memory_mb)
                            : demand_served(demand, node->cpu_milli, node->memory_mb);
        if (type != NO_TYPE) {
            int64_t share =
                down ? (int64_t)capacity->cluster->gpu_groups[at->gpu_group].gpus * WHOLE_GPU
                     : capacity->gpu_groups[at->gpu_group].free_share;
            room = room < share / demand->share ? room : share / demand->share;
        }
        if (demand->exclusive && !down && !capacity_node_is_idle(capacity, at->node))
            continue;
        *(down || node->drains ? &closed : &open) += room;
    }
    return open < demand_units(demand) && open + closed >= demand_units(demand);
}

enum wait_reason sched_test(struct sched *sched, const struct job *job, int type)
{
    const struct demand *demand = &job->profile->demand;
    sched->refused_by_reservation = false;
    sched->refused_by_power = false;
    sched->seeks_reason = true;
    bool fits = sched_fits(sched, job, type);
    sched->seeks_reason = false;
    if (fits)
        return WAIT_NONE;
    if (type == NO_TYPE ? demand->gpus != 0 : !(demand->types & type_bit(type)))
        return WAIT_RESOURCES;
    if (!within_limits(sched, job, type))
        return WAIT_LIMIT;
    if (sched->refused_by_power || !sched_within_power(sched, demand, type))
        return WAIT_POWER;
    if (sched->refused_by_reservation || sched_awaits_reservation(sched, job))
        return WAIT_RESERVATION;
    return !sched->counts_suffice && waits_for_nodes(sched, demand, type) ? WAIT_NODE_DOWN
                                                                          : WAIT_RESOURCES;
}

static bool place_on_fewest_nodes(void *self, const struct place_request *request,
                                  struct placement *placement)
{
    (void)self;
    return place_packed(request, placement);
}

enum wait_reason sched_probe(struct sched *sched, const struct job *job, int type)
{
    static const struct placer stateless = {.name = "pack", .place = place_on_fewest_nodes};
    const struct placer *own = sched->placer;
    sched->placer = &stateless;
    enum wait_reason reason = sched_test(sched, job, type);
    sched->placer = own;
    return reason;
}

struct account_name sched_account_name(const struct sched *sched,
                                       const struct quota_account *account)
{
    return quota_account_name(sched->quotas, account);
}

static struct resources mean_room(const struct capacity *capacity,
                                  const struct placement *placement)
{
    int32_t count = placement->count ? placement->count : 1;
    double gpus = 0, cpus = 0, memory = 0;
    for (int32_t i = 0; i < count; i++) {
        uint32_t gpu_group = placement->count ? capacity->group_of[placement->gpus[i]] : NO_GROUP;
        uint32_t node =
            gpu_group == NO_GROUP ? placement->node : capacity->cluster->gpu_groups[gpu_group].node;
        gpus += gpu_group == NO_GROUP ? 0 : (double)capacity->gpu_groups[gpu_group].free_share;
        cpus += (double)capacity->nodes[node].cpu_milli;
        memory += (double)capacity->nodes[node].memory_mb;
    }
    return (struct resources){{llrint(gpus / count), llrint(cpus / count), llrint(memory / count)}};
}

bool sched_room_at(struct sched *sched, const struct job *job, int type, struct resources *room)
{
    if (sched->counts_suffice) {
        *room = (struct resources){0};
        if (type != NO_TYPE)
            room->of[RESOURCE_GPUS] = (int64_t)sched->idle[type] * WHOLE_GPU /
                                      capacity_pool(&sched->capacity, NO_NAME, type)->node_count;
        return sched_fits(sched, job, type);
    }
    struct gpu_alloc *alloc = offer(sched, job, type);
    if (alloc)
        *room = mean_room(&sched->capacity, &alloc->placement);
    alloc_drop(sched, alloc);
    return alloc;
}
