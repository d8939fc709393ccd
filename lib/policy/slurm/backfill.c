/* The backfill scheduler. In the queue's order, each job starts if it fits on nodes that are not
 * booked before its time limit ends. Otherwise it books whole nodes at its earliest start, rounded
 * down to bf_resolution. Bookings last for one pass, so the pass ends as soon as none of the
 * remaining jobs could start. */
#include "policy/slurm/slurm.h"

/* Counts a test against one of the bf_max_job_ limits. False if that is used up. */
static bool count_test(struct slurm *slurm, int64_t most, uint32_t kind, uint32_t owner,
                       uint32_t place)
{
    uint32_t key[] = {kind, owner, place};
    uint32_t id = most ? intern(&slurm->counted_keys, key, sizeof key) : NO_NAME;
    return id == NO_NAME ||
           !arena_reserve(slurm->arena, slurm->counters, slurm->counter_capacity, id + 1) ||
           ++*pass_count(slurm, &slurm->counters[id]) <= most;
}

static bool within_depth(struct slurm *slurm, const struct slurm_entry *entry)
{
    const struct site_settings *settings = slurm->settings;
    const struct job_spec *spec = entry->job->job->spec;
    uint32_t partition = (uint32_t)(entry->partition - slurm->partitions);
    return count_test(slurm, settings->bf_max_job_user_part, 0, spec->user, partition) &&
           count_test(slurm, settings->bf_max_job_assoc, 1, spec->user, spec->entity) &&
           count_test(slurm, settings->bf_max_job_user, 2, spec->user, 0) &&
           count_test(slurm, settings->bf_max_job_part, 3, 0, partition);
}

/* Sets slurm->usable to the nodes that the job could keep from `start` to its limit. Returns when
 * more may become usable, or TIME_NEVER. */
static usec usable_from(struct slurm *slurm, const struct slurm_entry *entry, usec start)
{
    usec later = slurm_usable_nodes(slurm, entry, start, slurm->usable)
                     ? reservations_next_edge(&slurm->workload->reservations, start)
                     : TIME_NEVER;
    return usec_min(later, slurm_plan_filter(slurm, start, start + entry->limit, slurm->usable));
}

/* Whether the job might start now. Once false, it stays so for the rest of the pass. */
static bool could_start(struct slurm *slurm, const struct slurm_entry *entry)
{
    if (!slurm_is_runnable(slurm, entry->job))
        return false;
    usable_from(slurm, entry, slurm->now);
    return (slurm_may_preempt_any(slurm, entry) ||
            slurm_total_offer(slurm, entry, slurm->usable) >= slurm_need(entry->job)) &&
           sched_within_limits(slurm->sched, entry->job->job);
}

static const struct slurm_entry *first_entry_of(const struct slurm *slurm,
                                                const struct slurm_job *job)
{
    for (size_t i = 0; i < slurm->queue_count; i++)
        if (slurm->queue[i].job == job)
            return &slurm->queue[i];
    return NULL;
}

/* The components of a heterogeneous job start together or not at all, and preempt nothing. */
static bool start_components(struct slurm *slurm, struct slurm_job *first)
{
    struct slurm_job *job = first;
    do {
        const struct slurm_entry *entry =
            job->state == SLURM_PENDING ? first_entry_of(slurm, job) : NULL;
        if (entry)
            usable_from(slurm, entry, slurm->now);
        if (!entry || !slurm_select(slurm, entry, slurm->usable) || !slurm_start(slurm, entry)) {
            for (; first != job; first = first->next_component) {
                slurm_vacate(slurm, first);
                sched_release(slurm->sched, first->job);
                first->state = SLURM_PENDING;
            }
            return false;
        }
    } while ((job = job->next_component) != first);
    while (first->next_component)
        slurm_leave_components(slurm, first->next_component);
    return true;
}

static bool may_book(struct slurm *slurm, const struct slurm_entry *entry)
{
    const struct site_settings *settings = slurm->settings;
    struct slurm_job *job = entry->job;
    return slurm_may_reserve(slurm, entry) && !(job->qos->rules->flags & QOS_NO_RESERVE) &&
           !(settings->bf_one_resv_per_job && job->booked_in == slurm->pass) &&
           (!job->array ||
            *pass_count(slurm, &job->array->booked) < settings->bf_max_job_array_resv) &&
           (!settings->bf_job_part_count_reserve ||
            *pass_count(slurm, &entry->partition->booked) < settings->bf_job_part_count_reserve);
}

static void book_earliest(struct slurm *slurm, const struct slurm_entry *entry)
{
    usec resolution = usec_max(SECOND, usec_min(slurm->settings->bf_resolution, HOUR));
    usec horizon = slurm->now + usec_min(slurm->settings->bf_window, MAX_SPAN);
    for (usec from = slurm->now; from <= horizon;) {
        usec later = usable_from(slurm, entry, from);
        usec start =
            usec_max(from, slurm_will_run(slurm, entry, slurm->usable, usec_min(later, horizon)));
        if (start == TIME_NEVER) {
            from = later;
            continue;
        }
        usec first = start - start % resolution, end = start + entry->limit;
        end = usec_max(end - end % resolution, first + resolution);
        if (start > from && slurm_plan_overlaps(slurm, first, end)) {
            from = start;
            continue;
        }
        slurm_plan_book(slurm, first, end);
        entry->job->booked_in = slurm->pass;
        ++*pass_count(slurm, &entry->partition->booked);
        if (entry->job->array)
            ++*pass_count(slurm, &entry->job->array->booked);
        return;
    }
}

/* True if the job has started. */
static bool try_entry(struct slurm *slurm, const struct slurm_entry *entry)
{
    bool allowed = sched_within_limits(slurm->sched, entry->job->job);
    if (allowed && entry->job->next_component && start_components(slurm, entry->job))
        return true;
    if (allowed && !entry->job->next_component) {
        usable_from(slurm, entry, slurm->now);
        if (slurm_run_now(slurm, entry, slurm->usable))
            return true;
    }
    if ((allowed || slurm->settings->assoc_limit_stop) && may_book(slurm, entry))
        book_earliest(slurm, entry);
    return false;
}

/* One more than the position of the last entry that the pass reaches. */
static size_t mark_tested(struct slurm *slurm)
{
    int64_t tested = 0;
    size_t end = 0;
    for (; end < slurm->queue_count && tested < slurm->settings->bf_max_job_test; end++) {
        struct slurm_entry *entry = &slurm->queue[end];
        const struct slurm_job *job = entry->job;
        /* Slurm keeps an array's waiting tasks in one record, and splits off only some. */
        entry->tested = slurm_is_runnable(slurm, job) && within_depth(slurm, entry);
        tested += entry->tested && (!job->array || ++*pass_count(slurm, &job->array->tested) <=
                                                       slurm->settings->bf_max_job_array_resv);
    }
    return end;
}

void slurm_backfill_pass(struct slurm *slurm)
{
    int64_t started = 0;
    slurm->pass++;
    if (!slurm_plan_clear(slurm))
        return;
    size_t end = mark_tested(slurm);
    for (size_t i = 0; i < end; i++) {
        while (end > i &&
               !(slurm->queue[end - 1].tested && could_start(slurm, &slurm->queue[end - 1])))
            end--;
        const struct slurm_entry *entry = &slurm->queue[i];
        if (i < end && entry->tested && slurm_is_runnable(slurm, entry->job) &&
            try_entry(slurm, entry) && ++started == slurm->settings->bf_max_job_start)
            break;
    }
    slurm_compact_queue(slurm);
}
