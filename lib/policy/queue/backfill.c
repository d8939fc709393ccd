/* backfill: EASY (Lifka, 1995). Jobs go in the order of submission. The first of each partition
 * that does not fit gets a reservation, and a later job of any partition starts if it ends by then,
 * or uses only what is spare then. depth=N reserves for N jobs. Reservations are made afresh at
 * each event, as Slurm does, and a job that outruns its estimate is not killed. depth=all is
 * conservative backfilling, in backfill_conservative.c.
 *
 * The queue is never scanned. A pass looks for the first job that is small and short enough, and
 * reservations are made only as far as that job. */
#include "policy/queue/backfill.h"

static bool create(void *self, const struct policy_setup *setup)
{
    struct backfill *backfill = self;
    const struct option_value *depth = spec_value(setup->spec, "depth");
    const struct option_value *scan = spec_value(setup->spec, "scan");
    bool conservative = depth->word >= 0;
    const struct option_value *limit = conservative ? scan : depth;
    backfill->depth = limit->word >= 0 ? SIZE_MAX : (size_t)limit->number;
    if (!backfill->depth)
        return fail_usage(setup->diag, "backfill: %s: expected at least 1, or all",
                          limit->option->key);
    if (scan->given && !conservative)
        return fail_usage(setup->diag, "backfill: scan needs depth=all");
    backfill->sched = setup->sched;
    return pending_init(&backfill->unreserved, setup, (struct pending_rules){.block = true}) &&
           pending_init(&backfill->by_size, setup,
                        (struct pending_rules){.by_speed = true, .sizes_decide = true}) &&
           backfill_init(&backfill->pass, setup) &&
           (!conservative || conservative_init(backfill, setup));
}

static void destroy(void *self)
{
    struct backfill *backfill = self;
    backfill_free(&backfill->pass);
    pending_free(&backfill->unreserved);
    pending_free(&backfill->by_size);
}

static void leave_queues(struct backfill *backfill, struct backfill_waiter *waiter)
{
    pending_remove(&backfill->unreserved, &waiter->in_order);
    pending_remove(&backfill->by_size, &waiter->by_size);
}

static bool notify(void *self, struct event event)
{
    struct backfill *backfill = self;
    if (event.type == EVENT_TIMER)
        return true;
    struct backfill_waiter *waiter = job_state(event.job);
    if (backfill->pass.keep_reservations)
        conservative_notify(backfill, event);
    if (event_is_stop(event))
        return backfill_completed(&backfill->pass, &waiter->backfill, event.type == EVENT_EVICTION);
    if (event.type == EVENT_CANCELLATION) {
        leave_queues(backfill, waiter);
        return true;
    }
    backfill_arrived(&backfill->pass, &waiter->backfill, event.job);
    pending_add(&backfill->unreserved, &waiter->in_order, event.job, (struct sort_key){0},
                (struct pending_path){0});
    if (!backfill->pass.keep_reservations)
        pending_add(&backfill->by_size, &waiter->by_size, event.job, (struct sort_key){0},
                    (struct pending_path){.work = waiter->backfill.work});
    return true;
}

/* Gives the first job without a reservation its turn for one. */
static void reserve_next(struct backfill *backfill, struct pending_entry *ahead)
{
    if (backfill_reservations(&backfill->pass, ahead->job) < backfill->depth)
        backfill_reserve(&backfill->pass, &waiter_of(ahead->job)->backfill);
    if (backfill_reservations(&backfill->pass, ahead->job) < backfill->depth)
        pending_set_aside(&backfill->unreserved, ahead);
    else
        pending_pass_over(&backfill->unreserved, ahead);
}

/* Reserves for the jobs that are ahead of the candidate, none of which can start. */
static void reserve_ahead(struct backfill *backfill, const struct job *candidate)
{
    for (struct pending_entry *ahead; (ahead = pending_next(&backfill->unreserved)) &&
                                      ahead->submit_order < candidate->submit_order;)
        reserve_next(backfill, ahead);
}

/* Reservations cost more than a fit test, so they are made only for a job that has room. */
static enum backfill_result try_candidate(struct backfill *backfill, struct job *job)
{
    const struct pending_entry *ahead = pending_next(&backfill->unreserved);
    if (ahead && ahead->submit_order < job->submit_order) {
        if (!backfill_has_room(&backfill->pass, job))
            return BACKFILL_NO_ROOM;
        reserve_ahead(backfill, job);
    }
    return backfill_start(&backfill->pass, &waiter_of(job)->backfill);
}

/* Starts jobs from the head of the queue, and reserves for the first that does not start. That
 * keeps most jobs out of the search. Returns whether any other job may start. */
static bool serve_head(struct backfill *backfill)
{
    for (struct pending_entry *head; (head = pending_next(&backfill->unreserved));) {
        struct backfill_waiter *waiter = waiter_of(head->job);
        if (pending_entry_may_fit(backfill->sched, &waiter->by_size) &&
            backfill_start(&backfill->pass, &waiter->backfill) == BACKFILL_STARTED) {
            leave_queues(backfill, waiter);
            continue;
        }
        if (!pending_any_may_fit(&backfill->by_size))
            return false;
        reserve_next(backfill, head);
        return true;
    }
    return backfill->by_size.count;
}

static void easy_pass(struct backfill *backfill)
{
    struct pending_queue *queue = &backfill->by_size;
    pending_begin_pass(&backfill->unreserved, NULL, NULL);
    if (!serve_head(backfill))
        return;
    pending_begin_pass(queue, backfill_may_start, &backfill->pass);
    for (struct pending_entry *entry; (entry = pending_next(queue));) {
        struct backfill_waiter *waiter = waiter_of(entry->job);
        enum backfill_result result = try_candidate(backfill, entry->job);
        if (result == BACKFILL_STARTED)
            leave_queues(backfill, waiter);
        else if (result == BACKFILL_NO_ROOM)
            pending_rule_out(queue, entry);
        else
            pending_rule_out_longer(queue, entry,
                                    fmin(backfill_most_work(&backfill->pass, entry->job),
                                         nextafter(waiter->backfill.work, -1)));
    }
}

static bool decide(void *self)
{
    struct backfill *backfill = self;
    if (backfill->pass.keep_reservations)
        conservative_pass(backfill);
    else if (backfill->by_size.count)
        easy_pass(backfill);
    pending_restore(&backfill->unreserved);
    return pending_check(&backfill->unreserved) && pending_check(&backfill->by_size);
}

static void capacity_changed(void *self)
{
    ((struct backfill *)self)->capacity_changed = true;
}

static bool applied(void *self)
{
    return backfill_applied(&((struct backfill *)self)->pass);
}

static const struct option_spec options[] = {
    {"depth", OPTION_COUNT, "1", "how many waiting jobs of a partition get a reservation",
     .words = "all"},
    {"scan", OPTION_COUNT, "500", "with depth=all, the most that hold one; the rest wait",
     .words = "all"},
    {.type = OPTION_GROUP, .group = runtime_column_options},
    {0},
};

const struct policy backfill_policy = {
    .name = "backfill",
    .shape = "queue",
    .summary = "first come, first served, with later jobs filling the gaps (EASY)",
    .options = options,
    .needs = NEEDS_RUN_TIME,
    .evidence = EVIDENCE_AUTHORS_RESULTS,
    .state_bytes = sizeof(struct backfill),
    .job_bytes = sizeof(struct backfill_waiter),
    .create = create,
    .notify = notify,
    .decide = decide,
    .capacity_changed = capacity_changed,
    .applied = applied,
    .destroy = destroy,
};
