/* The scheduler's availability profile, and placements that keep off what is booked or reserved. */
#include "sched/internal.h"

#include "place/pool_nodes.h"
#include "resource/group_span.h"

/* What was hidden from the placer on one node. */
struct withheld {
    uint32_t node;
    size_t first_gpu; /* in sched->withheld_gpus */
    int32_t gpus;     /* 0: the node was drained */
};

/* One placement's restrictions. */
struct restriction {
    struct sched *sched;
    const struct job *job;
    struct timed_run run;
    size_t withheld_count, gpu_count;
};

struct availability *sched_availability(struct sched *sched)
{
    if (!sched->availability.workload &&
        !availability_init(&sched->availability, sched->config.workload, !sched->counts_suffice))
        sched->availability.failed = true;
    return &sched->availability;
}

bool track_availability_by_node(struct sched *sched)
{
    struct availability *profile = &sched->availability;
    if (!profile->workload || profile->by_node)
        return true;
    availability_free(profile);
    return availability_init(profile, sched->config.workload, true) || fail_memory(sched->diag);
}

void note_node_closed(struct sched *sched, uint32_t node, int sign)
{
    if (sched->availability.by_node)
        availability_close_node(&sched->availability, node, -TIME_NEVER, TIME_NEVER, sign);
}

/* Nobody knows when another scheduler's job will end. */
void note_foreign_job(struct sched *sched, const struct placement *placement,
                      const struct demand *demand, int sign)
{
    struct availability *profile = &sched->availability;
    struct booking booking = {.start = -TIME_NEVER, .end = TIME_NEVER};
    if (!profile->by_node)
        return;
    booking_set_placement(profile, &booking, demand,
                          placement->count ? sched_group_of(sched, *placement->gpus)->type
                                           : NO_TYPE,
                          &sched->capacity, placement);
    availability_book(profile, &booking, sign);
    booking_free(profile, &booking);
}

void sched_booking_of(struct sched *sched, const struct job *job, struct booking *booking)
{
    booking_set_placement(sched_availability(sched), booking, &job->profile->demand,
                          job->staged->type, &sched->capacity, &job->staged->placement);
}

bool sched_placer_may_refuse(const struct sched *sched, const struct job *job)
{
    const struct placer *placer = sched->placer;
    return sched->placer_refuses ||
           (placer->may_refuse && placer->may_refuse(sched->placer_state, job->profile));
}

bool sched_assign_where(struct sched *sched, struct job *job, int type, node_limit *limit,
                        void *context)
{
    sched->node_limit = limit;
    sched->limit_context = context;
    bool assigned = sched_assign(sched, job, type);
    sched->node_limit = NULL;
    return assigned;
}

static const struct reservations *reservations_of(const struct sched *sched)
{
    return &sched->config.workload->reservations;
}

struct reservation_rights rights_of(const struct sched *sched, const struct job *job)
{
    struct reservation_rights rights;
    if (!reservation_rights_of(reservations_of(sched), sched->seen->jobs, job->spec, &rights))
        (void)fail_memory(sched->diag);
    return rights;
}

usec sched_start_delay(const struct sched *sched, const struct job *job)
{
    return start_delay(&sched->config, job->profile, job->first_start == TIME_NONE);
}

usec sched_preemption_time(const struct sched *sched, const struct job *job)
{
    const struct sched_driver *driver = &sched->driver;
    return start_delay(&sched->config, job->profile, false) +
           (driver->save_time ? driver->save_time(driver->context, job) : 0);
}

usec sched_stated_time(const struct sched *sched, const struct job *job, int type)
{
    const struct workload *truth = sched->config.workload;
    const struct job_profile *profile = workload_same_profile(truth, job->profile);
    double work = job->running && sched->driver.work_after_move
                      ? sched->driver.work_after_move(sched->driver.context, (struct job *)job)
                      : job_work_left(job, sched->now);
    return start_delay(&sched->config, profile, job->first_start == TIME_NONE) +
           workload_stated_time(truth, job->spec, profile, type, work);
}

struct confinement sched_confinement(const struct sched *sched, const struct job *job)
{
    struct confinement none = {NO_NAME, -TIME_NEVER};
    if (!reservations_lie_ahead(sched))
        return none;
    struct reservation_rights rights = rights_of(sched, job);
    return sched->now < rights.confined_until
               ? (struct confinement){rights.name, rights.confined_until}
               : none;
}

bool sched_awaits_reservation(const struct sched *sched, const struct job *job)
{
    if (!reservations_lie_ahead(sched) || job->running)
        return false;
    struct reservation_rights rights = rights_of(sched, job);
    return sched->now < rights.confined_until &&
           !reservation_is_open(reservations_of(sched), &rights, sched->now);
}

struct timed_run timed_run_for(const struct sched *sched, const struct job *job, int type)
{
    if (!reservations_lie_ahead(sched))
        return (struct timed_run){.end = TIME_NONE};
    return (struct timed_run){rights_of(sched, job),
                              sched->now + sched_stated_time(sched, job, type)};
}

static struct restriction restriction_of(struct sched *sched, const struct job *job, int type)
{
    return (struct restriction){sched, job, .run = timed_run_for(sched, job, type)};
}

static int32_t units_allowed(const struct restriction *restriction, uint32_t node,
                             uint32_t gpu_group)
{
    const struct sched *sched = restriction->sched;
    if (!run_may_use(sched, &restriction->run, node) ||
        is_too_busy(sched, &restriction->job->profile->demand, node))
        return 0;
    return sched->node_limit ? sched->node_limit(sched->limit_context, node, gpu_group) : INT32_MAX;
}

static bool is_within(const struct restriction *restriction, const struct placement *placement)
{
    for (struct group_span at = {0};
         placement_next_span(&restriction->sched->capacity, placement, &at);)
        if (units_allowed(restriction, at.node, at.gpu_group) < (at.count ? at.count : 1))
            return false;
    return true;
}

bool alloc_allows(struct sched *sched, const struct gpu_alloc *alloc, const struct job *job)
{
    if (!is_restricted(sched))
        return true;
    struct restriction restriction = restriction_of(sched, job, alloc->type);
    return is_within(&restriction, &alloc->placement);
}

/* Notes what must be hidden so that at most `allowed` units of the pool node show. */
static bool withhold(struct restriction *restriction, const struct pool_node *pool_node,
                     int32_t allowed)
{
    struct sched *sched = restriction->sched;
    const struct demand *demand = &restriction->job->profile->demand;
    bool whole_gpus = demand->gpus && !wants_fraction(demand);
    struct withheld item = {pool_node->node, restriction->gpu_count,
                            whole_gpus ? pool_node->idle - allowed : 0};
    if (whole_gpus ? item.gpus <= 0 || allowed >= demand->gpus : allowed > 0)
        return true;
    if (!arena_reserve(&sched->arena, sched->withheld, sched->withheld_capacity,
                       restriction->withheld_count + 1) ||
        !arena_reserve(&sched->arena, sched->withheld_gpus, sched->withheld_gpu_capacity,
                       restriction->gpu_count + (size_t)item.gpus))
        return false;
    sched->withheld[restriction->withheld_count++] = item;
    uint32_t gpu =
        whole_gpus ? sched->capacity.cluster->gpu_groups[pool_node->gpu_group].first_gpu : 0;
    for (int32_t i = 0; whole_gpus && i < pool_node->idle; i++, gpu++) {
        gpu = capacity_next_idle(&sched->capacity, gpu);
        if (i >= allowed)
            sched->withheld_gpus[restriction->gpu_count++] = gpu;
    }
    return true;
}

/* Lists what to hide on one type. Returns how many units are left, at most. */
static int64_t withhold_pool(struct restriction *restriction, int type)
{
    const struct demand *demand = &restriction->job->profile->demand;
    const struct pool *pool = capacity_pool(&restriction->sched->capacity, demand->partition, type);
    int64_t left = 0;
    for (uint32_t i = 0; i < pool->node_count; i++) {
        const struct pool_node *pool_node = &pool->pool_nodes[i];
        int32_t units = demand->gpus && !wants_fraction(demand) ? pool_node->idle
                        : demand->gpus                          ? pool_node->free_share > 0
                                                                : 1;
        if (!units)
            continue;
        int32_t allowed = units_allowed(restriction, pool_node->node, pool_node->gpu_group);
        if (!withhold(restriction, pool_node, allowed))
            return 0;
        left += allowed < units ? allowed : units;
    }
    return left;
}

static void hide(const struct restriction *restriction, int sign)
{
    struct sched *sched = restriction->sched;
    for (size_t i = 0; i < restriction->withheld_count; i++) {
        const struct withheld *item = &sched->withheld[i];
        if (item->gpus)
            capacity_book_gpus(&sched->capacity,
                               &(struct placement){.gpus = sched->withheld_gpus + item->first_gpu,
                                                   .count = item->gpus,
                                                   .share = WHOLE_GPU},
                               sign);
        else
            capacity_drain_node(&sched->capacity, item->node, sign);
    }
}

/* A quick test, which spares the placer and the hiding of all reserved nodes. A placer that draws
 * lots or keeps books is asked all the same. */
static bool lacks_unreserved_room(const struct restriction *restriction, int type)
{
    const struct sched *sched = restriction->sched;
    const struct demand *demand = &restriction->job->profile->demand;
    return restriction->run.end != TIME_NONE && sched->placer->ignores_full_nodes &&
           pools_tell_all(sched, demand) &&
           pool_lack(sched, capacity_pool(&sched->capacity, demand->partition, type), demand,
                     &restriction->run);
}

/* The placer's own choice stands if it is allowed. Otherwise it chooses again among the rest. */
static bool place_under(struct restriction restriction, struct gpu_alloc *alloc)
{
    struct sched *sched = restriction.sched;
    const struct job *job = restriction.job;
    bool lacks_room = lacks_unreserved_room(&restriction, alloc->type);
    if (lacks_room && !sched->seeks_reason)
        return false;
    /* A job that may span types can be refused because one type has room on forbidden nodes. */
    bool placed = alloc_place(sched, alloc, job),
         spans = profile_span_with(job->profile, alloc->type);
    if (!placed && !spans)
        return false;
    if (placed && is_within(&restriction, &alloc->placement))
        return true;
    sched->refused_by_reservation = placed && restriction.run.end != TIME_NONE;
    if (lacks_room)
        return false;
    int64_t left = withhold_pool(&restriction, alloc->type);
    for (type_set rest = spans ? job->profile->demand.span_types & ~type_bit(alloc->type) : 0; rest;
         rest &= rest - 1)
        left += withhold_pool(&restriction, lowest_bit(rest));
    if (left < demand_units(&job->profile->demand))
        return false;
    hide(&restriction, 1);
    placed = alloc_place(sched, alloc, job);
    hide(&restriction, -1);
    return placed && is_within(&restriction, &alloc->placement);
}

bool alloc_place_restricted(struct sched *sched, struct gpu_alloc *alloc, const struct job *job)
{
    if (place_under(restriction_of(sched, job, alloc->type), alloc))
        return true;
    /* The placer's choice for an exclusive job may have been refused only because those nodes are
     * in use. */
    if (sched->seeks_reason && sched->refused_by_reservation && job->profile->demand.exclusive)
        sched->refused_by_reservation =
            place_under((struct restriction){sched, job, .run.end = TIME_NONE}, alloc);
    return false;
}
