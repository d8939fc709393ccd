/* The actions of a policy, staged. */
#include "sched/internal.h"

#include "place/pool_nodes.h"
#include "place/shapes.h"

#include <string.h>

usec sched_now(const struct sched *sched)
{
    return sched->now;
}

/* Fails the run if a policy breaks the rule of an action. Returns whether the rule is kept. */
static bool require(struct sched *sched, bool kept, const char *breach)
{
    if (!kept)
        sched->failed = !fail(sched->diag, "policy %s %s", sched->policy->name, breach);
    return kept;
}

static void touch(struct sched *sched, struct job *job)
{
    if (job->touched)
        return;
    job->touched = true;
    job->next_touched = NULL;
    *sched->touched_end = job;
    sched->touched_end = &job->next_touched;
}

static void charge_quotas(const struct sched *sched, const struct job *job, int sign)
{
    int32_t gpus_by_type[MAX_TYPES];
    quota_charge(job->quotas, alloc_usage(sched, job->staged, job, gpus_by_type), sign);
    if (job->quotas->counts_nodes)
        quota_charge_nodes(job->quotas, &sched->capacity, &job->staged->placement, sign);
}

/* Books or gives back what the job needs of its staged allocation: the GPUs too if it is `alone`.
 */
static void book(struct sched *sched, const struct job *job, bool alone, int sign)
{
    struct gpu_alloc *alloc = job->staged;
    if (alloc->outside)
        return;
    if (job->quotas)
        charge_quotas(sched, job, sign);
    if (!sched->counts_suffice) {
        if (alone)
            alloc_book(sched, alloc, sign);
        if (alone && alloc->gpus && sched->seen->power.capped)
            sched->power += sign * placement_draw(sched->capacity.cluster, sched->capacity.group_of,
                                                  &alloc->placement);
        capacity_book_hosts(&sched->capacity, &alloc->placement, &job->profile->demand, sign);
        if (sign < 0 && sched->quotas->node_accounts)
            quota_tree_note_room(sched->quotas, &sched->capacity, &alloc->placement);
    } else if (alone && alloc->gpus) {
        sched->idle[alloc->type] -= sign * alloc->gpus;
    }
}

static void stage(struct sched *sched, struct job *job, struct gpu_alloc *alloc)
{
    if (!require(sched, !job->staged && !job->rejected,
                 "assigned a job that is assigned or rejected"))
        return;
    struct job *host = alloc->holders[0];
    alloc->holders[host != NULL] = job;
    alloc->spare_cycles = false;
    job->staged = alloc;
    if (job->profile->span_with && alloc->gpus)
        alloc->spanned = alloc_types(sched, alloc) & ~type_bit(alloc->type);
    book(sched, job, !host, 1);
    if (host)
        touch(sched, host);
    touch(sched, job);
}

void unstage(struct sched *sched, struct job *job)
{
    struct gpu_alloc *alloc = job->staged;
    if (!alloc)
        return;
    struct job *partner = sched_staged_partner(job);
    book(sched, job, !partner, -1);
    alloc->holders[0] = partner;
    alloc->holders[1] = NULL;
    alloc->spare_cycles = false;
    job->staged = NULL;
    alloc_drop(sched, alloc);
}

void sched_release(struct sched *sched, struct job *job)
{
    struct job *partner = sched_staged_partner(job);
    if (partner)
        touch(sched, partner);
    touch(sched, job);
    unstage(sched, job);
}

void sched_suppose_ended(struct sched *sched, const struct job *job, bool ended)
{
    book(sched, job, true, ended ? -1 : 1);
}

bool sched_assign(struct sched *sched, struct job *job, int type)
{
    struct gpu_alloc *alloc = offer(sched, job, type);
    if (alloc)
        stage(sched, job, alloc);
    return alloc;
}

bool sched_assign_near(struct sched *sched, struct job *job, uint32_t gpu_group)
{
    sched->wanted_group = gpu_group;
    bool assigned = sched_assign(sched, job, sched->capacity.cluster->gpu_groups[gpu_group].type);
    sched->wanted_group = NO_GROUP;
    return assigned;
}

bool sched_assign_at(struct sched *sched, struct job *job, int type,
                     const struct placement *placement)
{
    sched->wanted_gpus = placement;
    bool assigned = sched_assign(sched, job, type);
    sched->wanted_gpus = NULL;
    return assigned;
}

void sched_waive_rules(struct sched *sched, bool waived)
{
    sched->rules_waived = waived;
}

bool sched_assign_any(struct sched *sched, struct job *job, type_set types)
{
    struct gpu_alloc *best = NULL;
    sched->types_open = true;
    for (; types && (!best || sched->placer_compares_types); types &= types - 1) {
        struct gpu_alloc *alloc = offer(sched, job, lowest_bit(types));
        bool better =
            alloc && (!best || alloc == job->alloc ||
                      (best != job->alloc && alloc->placement.cost < best->placement.cost));
        alloc_drop(sched, better ? best : alloc);
        best = better ? alloc : best;
    }
    sched->types_open = false;
    if (best)
        stage(sched, job, best);
    return best;
}

bool sched_assign_fastest(struct sched *sched, struct job *job)
{
    if (!job->profile->demand.gpus)
        return sched_assign(sched, job, NO_TYPE);
    for (int next = 0; next < job->profile->type_count;)
        if (sched_assign_any(sched, job, next_speed_tier(job->profile, &next)))
            return true;
    return false;
}

bool sched_assign_back(struct sched *sched, struct job *job)
{
    if (!can_go_back(sched, job))
        return false;
    stage(sched, job, job->alloc);
    return true;
}

static bool may_join(const struct sched *sched, const struct job *job,
                     const struct gpu_alloc *alloc)
{
    const struct pinned_placement *pinned = pinned_placement_of(sched, job);
    return !pinned || !pinned->only ||
           (alloc->placed && pinned->placement.count == alloc->gpus &&
            !memcmp(pinned->placement.gpus, alloc->placement.gpus, alloc->gpus * sizeof(uint32_t)));
}

/* Both must truly make progress where they are, or may be put. */
static bool can_pair(const struct sched *sched, const struct job *a, const struct job *b,
                     const struct gpu_alloc *alloc)
{
    const struct workload *truth = sched->config.workload;
    for (int turn = 0; turn < 2; turn++) {
        const struct job_profile *profile = workload_same_profile(truth, (turn ? b : a)->profile);
        const struct job_profile *other = workload_same_profile(truth, (turn ? a : b)->profile);
        bool spread = alloc->placed ? placement_is_spread(&alloc->placement, profile, alloc->type)
                                    : alloc->gpus > 1;
        if (workload_paired_speed(truth, profile, other, alloc->type, false) <= 0 ||
            (spread && workload_paired_speed(truth, profile, other, alloc->type, true) <= 0))
            return false;
    }
    return !sched->driver.no_pairs;
}

bool sched_assign_beside(struct sched *sched, struct job *job, struct job *host)
{
    struct gpu_alloc *alloc = host->staged;
    if (!alloc || !alloc->gpus || alloc->outside || alloc->holders[1] ||
        alloc->gpus != job->profile->demand.gpus || !may_join(sched, job, alloc) ||
        alloc->spanned ||
        !placement_has_shape(&alloc->placement, &sched->capacity, &job->profile->demand) ||
        !alloc_within_limits(sched, alloc, job) ||
        (alloc != job->alloc && !alloc_allows(sched, alloc, job)) ||
        (alloc != job->alloc && sched->capacity.drains &&
         capacity_is_draining(&sched->capacity, &alloc->placement)) ||
        (!sched->counts_suffice &&
         !capacity_hosts_free(&sched->capacity, &alloc->placement, &job->profile->demand)) ||
        !can_pair(sched, job, host, alloc))
        return false;
    stage(sched, job, alloc);
    return true;
}

bool sched_assign_behind(struct sched *sched, struct job *job, struct job *host)
{
    if (!sched_assign_beside(sched, job, host))
        return false;
    job->staged->spare_cycles = true;
    return true;
}

bool sched_assign_pair(struct sched *sched, struct job *a, struct job *b, int type)
{
    bool b_hosts = !(a->alloc && a->type == type && can_go_back(sched, a)) && b->type == type;
    struct job *host = b_hosts ? b : a, *guest = b_hosts ? a : b;
    if (!sched_assign(sched, host, type))
        return false;
    if (sched_assign_beside(sched, guest, host))
        return true;
    unstage(sched, host);
    return false;
}

void sched_assign_outside(struct sched *sched, struct job *job)
{
    if (!require(sched, sched->policy->needs & NEEDS_RECORD, "ran a job outside the cluster"))
        return;
    struct gpu_alloc *alloc = alloc_new(sched, job, NO_TYPE);
    if (!alloc)
        return;
    alloc->outside = true;
    stage(sched, job, alloc);
}

void sched_resize(struct sched *sched, struct job *job, const struct job_profile *size)
{
    if (require(sched, !job->staged && size->id == job->profile->id,
                "resized a job that holds GPUs, or to another job's size"))
        job->profile = size;
}

void sched_tune(struct sched *sched, struct job *job)
{
    const struct scaling *scaling = job->profile->scaling;
    if (!scaling || !scaling->left_after || job->phase != UNTUNED)
        return;
    double left = job->work_left / workload_work(sched->seen, job->spec);
    for (job->phase = 0; job->phase + 1 < scaling->phase_count; job->phase++)
        if (left > scaling->left_after[job->phase])
            break;
}

void sched_reject(struct sched *sched, struct job *job)
{
    if (!require(sched, !job->running && !job->staged, "rejected a job that is not waiting"))
        return;
    job->rejected = true;
    touch(sched, job);
}

void sched_terminate(struct sched *sched, struct job *job)
{
    sched_release(sched, job);
    job->rejected = job->cancelled = true;
}

void sched_limit_run(struct job *job, usec limit)
{
    job->run_limit = limit;
}

void sched_wake_at(struct sched *sched, struct job *job, usec time)
{
    if (require(sched, time > sched->now, "set a timer that is not in the future"))
        timers_set(&sched->timers, job ? &job->wake : &sched->own_timer, time);
}
