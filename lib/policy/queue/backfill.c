/* backfill: EASY (Lifka, 1995). Jobs go in the order of submission. The first of each partition
 * that does not fit gets a reservation, and a later job of any partition starts if it ends by then,
 * or uses only what is spare then. depth=N reserves for N jobs. Reservations are made afresh at
 * each event, as Slurm does, and a job that outruns its estimate is not killed. depth=all is
 * conservative backfilling, in backfill_conservative.c. */
#include "policy/queue/backfill.h"

static void leave_queues(struct backfill_queue *queue, struct job *job)
{
    pending_remove(&queue->in_order, &waiter_of(job)->entry.in_order);
    pending_remove(&queue->by_size, &waiter_of(job)->entry.by_size);
}

static bool create(void *self, const struct policy_setup *setup)
{
    struct backfill *backfill = self;
    const struct option_value *depth = spec_value(setup->spec, "depth");
    const struct option_value *scan = spec_value(setup->spec, "scan");
    bool conservative = depth->word >= 0;
    const struct option_value *limit = conservative ? scan : depth;
    backfill->queue.depth = limit->word >= 0 ? SIZE_MAX : (size_t)limit->number;
    if (!backfill->queue.depth)
        return fail_usage(setup->diag, "backfill: %s: expected at least 1, or all",
                          limit->option->key);
    if (scan->given && !conservative)
        return fail_usage(setup->diag, "backfill: scan needs depth=all");
    backfill->sched = setup->sched;
    backfill->queue.started = leave_queues;
    return pending_init(&backfill->queue.in_order, setup, (struct pending_rules){.block = true}) &&
           pending_init(&backfill->queue.by_size, setup, backfill_size_rules(setup)) &&
           backfill_queue_init(&backfill->queue, setup) &&
           (!conservative || conservative_init(backfill, setup));
}

static void destroy(void *self)
{
    backfill_queue_free(&((struct backfill *)self)->queue);
}

static bool notify(void *self, struct event event)
{
    struct backfill *backfill = self;
    if (event.type == EVENT_TIMER)
        return true;
    struct backfill_waiter *waiter = job_state(event.job);
    if (backfill->queue.pass.keep_reservations)
        conservative_notify(backfill, event);
    if (event_is_stop(event))
        return backfill_completed(&backfill->queue.pass, &waiter->entry.backfill,
                                  event.type == EVENT_EVICTION);
    if (event.type == EVENT_CANCELLATION) {
        leave_queues(&backfill->queue, event.job);
        return true;
    }
    backfill_arrived(&backfill->queue.pass, &waiter->entry.backfill, event.job);
    pending_add(&backfill->queue.in_order, &waiter->entry.in_order, event.job, (struct sort_key){0},
                (struct pending_path){0});
    if (!backfill->queue.pass.keep_reservations)
        pending_add(&backfill->queue.by_size, &waiter->entry.by_size, event.job,
                    (struct sort_key){0}, backfill_size_path(&waiter->entry.backfill));
    return true;
}

static void easy_pass(struct backfill_queue *queue)
{
    struct pending_entry *head = backfill_serve_head(queue);
    if (head ? pending_any_may_fit(&queue->by_size) : queue->by_size.count)
        backfill_fill_gaps(queue, head);
}

static bool decide(void *self)
{
    struct backfill *backfill = self;
    if (backfill->queue.pass.keep_reservations)
        conservative_pass(backfill);
    else if (backfill->queue.by_size.count)
        easy_pass(&backfill->queue);
    return pending_check(&backfill->queue.in_order) && pending_check(&backfill->queue.by_size);
}

static void capacity_changed(void *self)
{
    ((struct backfill *)self)->capacity_changed = true;
}

static bool applied(void *self)
{
    return backfill_applied(&((struct backfill *)self)->queue.pass);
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
