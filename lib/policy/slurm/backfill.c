/* The backfill scheduler. In the queue's order, each job starts if it fits on nodes that are not
 * booked before its time limit ends. Otherwise it books whole nodes at its earliest start, rounded
 * down to bf_resolution. Bookings last for one pass, so the pass ends as soon as none of the
 * remaining jobs could start. Jobs that are over a limit do not count against bf_max_job_test. */
#include "policy/slurm/future.h"
#include "policy/slurm/nodes.h"
#include "policy/slurm/queue.h"
#include "policy/slurm/requests.h"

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
           count_test(slurm, settings->bf_max_job_user, 2, spec->user, 0);
}

/* Sets slurm->usable to the nodes that the job could have from now to its limit. */
static void usable_now(struct slurm *slurm, const struct slurm_entry *entry)
{
    slurm_usable_nodes(slurm, entry, slurm->now, slurm->usable);
    if (entry->job->demand->gpus && !slurm_may_preempt_any(slurm, entry))
        for (size_t word = 0; word < slurm->words; word++)
            slurm->usable[word] &= slurm->with_free_gpus[word];
    slurm_drop_booked(slurm, slurm->now, slurm->now + entry->limit, slurm->usable);
}

/* Sets slurm->usable to the nodes that the job could keep from `start` to its limit. Returns when
 * more may become usable, or TIME_NEVER. */
static usec usable_from(struct slurm *slurm, const struct slurm_entry *entry, usec start)
{
    usec later = slurm_usable_nodes(slurm, entry, start, slurm->usable)
                     ? reservations_next_edge(&slurm->workload->reservations, start)
                     : TIME_NEVER;
    later = usec_min(later, slurm_next_opening(slurm, start, slurm->usable));
    slurm_drop_booked(slurm, start, start + entry->limit, slurm->usable);
    return later;
}

static void find_whole_gpus(struct slurm *slurm)
{
    for (size_t word = 0; word < slurm->words; word++) {
        slurm->with_whole_gpus[word] = 0;
        for (node_word rest = slurm->with_free_gpus[word]; rest; rest &= rest - 1) {
            const struct slurm_node *node = &slurm->nodes[node_of_word(word, rest)];
            for (uint32_t i = 0; i < node->group_count; i++)
                if (slurm->groups[node->first_group + i].free_share >= WHOLE_GPU)
                    slurm->with_whole_gpus[word] |= rest & -rest;
        }
    }
}

/* A job starts only if a node with free GPUs stays unbooked up to its limit. */
static void bound_starts(struct slurm *slurm)
{
    slurm->reach_holds = false;
    slurm->longest_start[NEEDS_NO_GPU] = TIME_NEVER;
    slurm->longest_start[NEEDS_SOME_SHARE] =
        slurm_all_booked_by(slurm, slurm->with_free_gpus) - slurm->now;
    slurm->longest_start[NEEDS_WHOLE_GPU] =
        slurm_all_booked_by(slurm, slurm->with_whole_gpus) - slurm->now;
}

/* A quick test that also knows of MIG slices, a power cap and the placer's rules. */
static bool scheduler_may_fit(const struct slurm *slurm, const struct slurm_entry *entry)
{
    return slurm->settings->preempt_type != PREEMPT_NONE ||
           pending_entry_may_fit(slurm->sched,
                                 &container_of(entry, struct queued_entry, entry)->by_size);
}

static bool has_usable_room(struct slurm *slurm, const struct slurm_entry *entry)
{
    if (!slurm_is_runnable(slurm, entry->job) || !scheduler_may_fit(slurm, entry))
        return false;
    usable_now(slurm, entry);
    return (slurm_may_preempt_any(slurm, entry) ||
            slurm_total_offer(slurm, entry, slurm->usable) >= slurm_need(entry->job)) &&
           (sched_within_limits(slurm->sched, entry->job->job) ||
            slurm_may_preempt_within_limits(slurm, entry));
}

/* Whether the job might start now, on slurm->usable. Once false, it stays so for the rest of the
 * pass. */
static inline bool could_start(struct slurm *slurm, const struct slurm_entry *entry)
{
    return entry->limit <= slurm->longest_start[entry->need] && has_usable_room(slurm, entry);
}

/* The components of a heterogeneous job start together or not at all, and preempt nothing. */
static bool start_in_turn(struct slurm *slurm, struct slurm_job *first)
{
    struct slurm_job *job = first;
    do {
        const struct slurm_entry *entry =
            job->state == SLURM_PENDING ? slurm_best_entry(slurm, job) : NULL;
        if (entry)
            usable_now(slurm, entry);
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

/* One component may take the only node that suits another, so each gets to choose first. */
static bool start_components(struct slurm *slurm, struct slurm_job *first)
{
    struct slurm_job *job = first;
    while (!start_in_turn(slurm, job))
        if ((job = job->next_component) == first)
            return false;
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

/* Books the job at its earliest start, beginning with the try at `from`. If only a limit keeps it
 * from starting now, Slurm guesses that it starts at the next opening, or else in 500 seconds. */
static void book_earliest(struct slurm *slurm, const struct slurm_entry *entry, usec from,
                          bool over_limit)
{
    usec resolution = slurm_resolution(slurm), horizon = slurm_horizon(slurm);
    if (from > horizon || !slurm_look_ahead(slurm, entry))
        return;
    for (; from <= horizon; from = slurm_next_try(slurm, entry, from)) {
        usec later = usable_from(slurm, entry, from);
        usec start =
            usec_max(from, slurm_will_run(slurm, entry, slurm->usable, usec_min(later, horizon)));
        if (start == TIME_NEVER) {
            from = later;
            continue;
        }
        if (over_limit && start == slurm->now &&
            (start = later == TIME_NEVER ? start + 500 * SECOND : later) > horizon)
            return;
        usec first = start - start % resolution, end = start + entry->limit;
        end = usec_max(end - end % resolution, first + resolution);
        if (start > from && slurm_chosen_is_booked(slurm, first, end)) {
            from = start;
            continue;
        }
        if (slurm_bookings_are_full(slurm)) {
            slurm->reach = 0; /* which ends the pass */
            return;
        }
        slurm_book_chosen(slurm, first, end);
        entry->job->booked_in = slurm->pass;
        ++*pass_count(slurm, &entry->partition->booked);
        if (entry->job->array)
            ++*pass_count(slurm, &entry->job->array->booked);
        bound_starts(slurm);
        return;
    }
}

/* True if the job has started. */
static bool try_entry(struct slurm *slurm, const struct slurm_entry *entry)
{
    bool allowed = sched_within_limits(slurm->sched, entry->job->job);
    if (allowed && entry->job->next_component && start_components(slurm, entry->job))
        return true;
    bool books =
        ((allowed && slurm_may_add_nodes(entry->job)) || slurm->settings->assoc_limit_stop) &&
        may_book(slurm, entry);
    usec from = books ? slurm_next_try(slurm, entry, slurm->now) : slurm->now;
    if (from == slurm->now && !entry->job->next_component && could_start(slurm, entry) &&
        slurm_run_now(slurm, entry, slurm->usable))
        return true;
    if (books)
        book_earliest(slurm, entry, from, !allowed);
    return false;
}

/* Lists the entries that the pass reaches. */
static void list_tested(struct slurm *slurm)
{
    const struct site_settings *settings = slurm->settings;
    const struct slurm_entry *entry;
    slurm->tested_count = 0;
    slurm->tested_holds = true;
    int64_t counted = 0;
    while (counted < settings->bf_max_job_test && (entry = slurm_walk(slurm))) {
        struct slurm_array *array = entry->job->array;
        if (!within_depth(slurm, entry) ||
            !arena_reserve(slurm->arena, slurm->tested, slurm->tested_capacity,
                           slurm->tested_count + 1))
            continue;
        slurm->tested[slurm->tested_count++] = entry;
        ++*pass_count(slurm, &entry->partition->tested);
        /* Slurm keeps an array's waiting tasks in one record, and splits off only some. */
        counted +=
            !array || ++*pass_count(slurm, &array->tested) <= settings->bf_max_job_array_resv;
    }
    slurm->tested_is_full = counted && counted == settings->bf_max_job_test;
}

static bool is_tested_enough(const struct slurm *slurm, struct slurm_partition *partition)
{
    return slurm->settings->bf_max_job_part &&
           *pass_count(slurm, &partition->tested) >= slurm->settings->bf_max_job_part;
}

void slurm_backfill_pass(struct slurm *slurm)
{
    int64_t started = 0;
    if (slurm->settings->preempt_type == PREEMPT_NONE &&
        !(pending_any_has_room(&slurm->by_size) && pending_any_may_fit(&slurm->by_size)))
        return;
    if (!slurm_clear_bookings(slurm))
        return;
    find_whole_gpus(slurm);
    bound_starts(slurm);
    slurm_begin_walk(slurm, is_tested_enough);
    if (!slurm->tested_holds)
        list_tested(slurm);
    slurm->reach = slurm->tested_count;
    for (size_t i = 0; i < slurm->reach; i++) {
        while (!slurm->reach_holds && slurm->reach > i &&
               !could_start(slurm, slurm->tested[slurm->reach - 1]))
            slurm->reach--;
        slurm->reach_holds = true;
        const struct slurm_entry *entry = slurm->tested[i];
        if (i < slurm->reach && slurm_is_runnable(slurm, entry->job) && try_entry(slurm, entry) &&
            ++started == slurm->settings->bf_max_job_start)
            break;
    }
    slurm_end_walk(slurm);
}
