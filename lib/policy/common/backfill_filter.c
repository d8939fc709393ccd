#include "policy/common/backfill_filter.h"

#include "policy/common/backfill_pass.h"
#include "policy/room_bounds.h"

/* An advance reservation ends a window only if the scheduler expects the jobs to run for as long as
 * the pass does. */
static enum avoided avoided_by(const struct backfill_pass *pass, const struct pending_entry *first)
{
    const struct workload *workload = pass->profile->workload;
    if (!workload->reservations.count || workload->estimated || !pending_timed_id(first))
        return AVOIDS_NONE;
    return sched_class_has_rights(pass->sched, pending_timed_id(first)) ? AVOIDS_MAINTENANCE
                                                                        : AVOIDS_ALL;
}

static struct backfill_windows *windows_for(struct backfill_pass *pass,
                                            const struct pending_entry *first, int type)
{
    const struct demand *demand = &first->job->profile->demand;
    enum avoided avoids = avoided_by(pass, first);
    uint32_t set =
        (uint32_t)(demand->gpus + 9 * (type + 1) + 5 * (int)avoids) % BACKFILL_WINDOW_SETS;
    struct backfill_windows *windows = &pass->filter.windows[set];
    if (pass->filter.windows_known >> set & 1 && windows->type == type &&
        windows->gpus == demand->gpus && windows->nodes == demand->nodes &&
        windows->partition == demand->partition && windows->avoids == avoids)
        return windows;
    pass->filter.windows_known |= (uint32_t)1 << set;
    windows->type = type;
    windows->gpus = demand->gpus;
    windows->nodes = demand->nodes;
    windows->partition = demand->partition;
    windows->avoids = avoids;
    windows->count = 0;
    return windows;
}

/* Finds and remembers the window of a job like `first` that has the size. Returns its work. */
static __attribute__((noinline)) double find_window(struct backfill_pass *pass,
                                                    struct backfill_windows *windows,
                                                    const struct pending_entry *first,
                                                    const double *size)
{
    struct backfill_window *window = &windows->ring[windows->count++ % BACKFILL_WINDOWS];
    struct demand demand = pending_least_demand(first, size);
    memcpy(window->size, size, sizeof window->size);
    if (!sched_within_power(pass->sched, &demand, windows->type) ||
        !sched_may_hold(pass->sched, &demand, windows->type, (struct timed_class){0}))
        return window->work = -INFINITY;
    if (!pass->reservations)
        return window->work = INFINITY;
    struct job_profile smallest = *first->job->profile;
    smallest.demand = demand;
    smallest.demand.packed_only = 0;
    struct availability_query query =
        availability_query_of(NULL, &smallest, windows->type, sched_now(pass->sched), 0);
    query.avoids = windows->avoids;
    return window->work =
               work_within(availability_free_until(pass->profile, &query) - query.from, 1);
}

/* A larger demand never has a longer window, so the windows that are known settle most cases. */
static bool window_may_hold(struct backfill_pass *pass, const struct pending_entry *first, int type,
                            const double *least)
{
    const struct job_profile *profile = first->job->profile;
    struct backfill_windows *windows = windows_for(pass, first, type);
    double speed = pass->reservations && !pending_speeds_differ(least)
                       ? backfill_sure_speed(pass, profile, type)
                       : 1;
    size_t count = windows->count < BACKFILL_WINDOWS ? windows->count : BACKFILL_WINDOWS;
    for (const struct backfill_window *at = windows->ring; at < windows->ring + count; at++) {
        bool holds = least[PENDING_WORK] <= at->work * speed;
        if (holds ? pending_asks_at_least(at->size, least) : pending_asks_at_least(least, at->size))
            return holds;
    }
    return least[PENDING_WORK] <= find_window(pass, windows, first, least) * speed;
}

/* Finds pass->filter.most_work for jobs of this one's size, if it is not known. That takes speeds
 * to be at most 1, which estimated ones need not be. */
static void find_most_work(struct backfill_pass *pass, const struct pending_entry *first,
                           const double *least)
{
    const struct demand *demand = &first->job->profile->demand;
    if (pass->profile->by_node || demand->gpus >= BACKFILL_SMALL_GANGS ||
        pass->filter.most_work_known >> demand->gpus & 1 || !demand->gpus || !pass->reservations ||
        pass->profile->workload->estimated)
        return;
    double most = -1;
    for (int type = 0; type < pass->cluster->type_count; type++)
        if (sched_idle_gpus(pass->sched, type) >= demand->gpus)
            most = fmax(most, find_window(pass, windows_for(pass, first, type), first, least));
    pass->filter.most_work[demand->gpus] = most;
    pass->filter.most_work_known |= (uint64_t)1 << demand->gpus;
}

/* A test by sizes alone, which spares most subqueues a look at their jobs. */
static bool is_too_much(const struct backfill_pass *pass, const double *least)
{
    int64_t gpus = (int64_t)least[RESOURCE_GPUS] / WHOLE_GPU;
    return gpus < BACKFILL_SMALL_GANGS && pass->filter.most_work_known >> gpus & 1 &&
           least[PENDING_WORK] > pass->filter.most_work[gpus];
}

static __attribute__((noinline)) bool windows_may_hold(struct backfill_pass *pass,
                                                       const struct pending_entry *first,
                                                       type_set types, const double *least)
{
    const struct job *job = first->job;
    find_most_work(pass, first, least);
    types = pending_types_with_room(pass->sched, first, types);
    if (!types && job->profile->demand.gpus)
        return false;
    /* With several types at once, a window depends on more than demand. */
    if (job->profile->demand.span_types || (!pass->reservations && !pass->profile->by_node))
        return pending_may_fit(pass->sched, first, types, least);
    bool windows_tell_all = !pass->placer_has_bound && !pass->profile->workload->reservations.count;
    do
        if ((windows_tell_all || pending_may_fit(pass->sched, first, types & -types, least)) &&
            window_may_hold(pass, first, types ? lowest_bit(types) : NO_TYPE, least))
            return true;
    while ((types &= types - 1));
    return false;
}

bool backfill_may_start(void *context, const struct pending_entry *first, type_set types,
                        const double *least)
{
    return !is_too_much(context, least) && windows_may_hold(context, first, types, least);
}

static bool is_same_reservation(const struct backfill_version *version,
                                const struct booking *booking)
{
    const struct booking *last = &version->reservation;
    return last->start == booking->start && last->end == booking->end &&
           last->demand == booking->demand && last->share == booking->share &&
           last->part_count == booking->part_count &&
           !memcmp(version->parts, booking->parts, booking->part_count * sizeof *version->parts);
}

/* Time alone opens no window, unless a booking expires or an advance reservation closes. */
uint64_t backfill_filter_version(struct backfill_pass *pass)
{
    struct backfill_version *version = &pass->filter.version;
    const struct workload *workload = pass->profile->workload;
    /* Where counts suffice, the filter costs no more than remembering its answers. */
    if (!pass->by_node || pass->reservations != 1 || !pass->reserved ||
        pass->reserved->booking.part_count > BACKFILL_VERSION_PARTS || pass->placer_has_bound ||
        workload->reservations.count || workload->power.capped) {
        version->outdated = true;
        return 0;
    }
    const struct booking *booking = &pass->reserved->booking;
    const struct tree_node *first_end = tree_next(pass->running, NULL);
    if (!version->number || version->outdated ||
        version->room_changes != sched_room_changes(pass->sched) ||
        (first_end && first_end->key <= sched_now(pass->sched)) ||
        !is_same_reservation(version, booking)) {
        version->number++;
        version->outdated = false;
        version->reservation = *booking;
        memcpy(version->parts, booking->parts, booking->part_count * sizeof *version->parts);
    }
    version->last_pass = pass->number;
    return version->number;
}

void backfill_filter_end_pass(struct backfill_pass *pass)
{
    struct backfill_version *version = &pass->filter.version;
    if (version->last_pass != pass->number)
        return;
    version->outdated |= pass->reservations > 1;
    version->room_changes = sched_room_changes(pass->sched);
}
