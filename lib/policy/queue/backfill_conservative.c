/* Conservative backfilling (Mu'alem and Feitelson, 2001). Each job gets a reservation when it
 * arrives, and keeps it. When a job ends, the reservations are compressed: each in turn moves to
 * its earliest start while all the others stay. So no job starts later than it was first booked.
 *
 * That promise cannot be kept when a job outruns its estimate or a node is lost. All reservations
 * are then made afresh, in the order of their starts. */
#include "policy/queue/backfill.h"

#include "base/order.h"

#include <stdlib.h>

bool conservative_init(struct backfill *backfill, const struct policy_setup *setup)
{
    backfill->queue.pass.keep_reservations = true;
    backfill->arena = setup->arena;
    backfill->by_node = !sched_counts_suffice(setup->sched);
    backfill->promised_in =
        arena_array(setup->arena, size_t, setup->workload->cluster->partitions.count + 1);
    return backfill->promised_in || fail_memory(setup->diag);
}

static size_t *promised_beside(const struct backfill *backfill, const struct job *job)
{
    return &backfill->promised_in[(uint32_t)(job->profile->demand.partition + 1)];
}

/* The job stays in the array until close_gaps. */
static void end_promise(struct backfill *backfill, struct backfill_waiter *waiter)
{
    waiter->promised = false;
    --*promised_beside(backfill, waiter->entry.backfill.job);
}

static void close_gaps(struct backfill *backfill)
{
    size_t kept = 0;
    for (size_t i = 0; i < backfill->promised_count; i++)
        if (backfill->promised[i]->promised)
            backfill->promised[kept++] = backfill->promised[i];
    backfill->promised_count = kept;
}

static void withdraw(struct backfill *backfill, struct backfill_waiter *waiter)
{
    backfill_unreserve(&backfill->queue.pass, &waiter->entry.backfill);
    end_promise(backfill, waiter);
    backfill->job_left = backfill->queue.pass.has_slack = true;
}

void conservative_notify(struct backfill *backfill, struct event event)
{
    struct backfill_waiter *waiter = waiter_of(event.job);
    if (event.type == EVENT_CANCELLATION && waiter->promised) {
        withdraw(backfill, waiter);
        close_gaps(backfill);
    }
    backfill->job_left |= event_is_stop(event);
    /* Its end may let another job under the same limit onto a type that was forbidden. */
    backfill->queue.pass.has_slack |= event_is_stop(event) && event.job->quotas;
}

/* Starts a job that holds no reservation, or else books it. Returns the time of its start. */
static usec start_or_reserve(struct backfill *backfill, struct backfill_waiter *waiter)
{
    struct backfill_job *state = &waiter->entry.backfill;
    if (backfill_start(&backfill->queue.pass, state) == BACKFILL_STARTED) {
        end_promise(backfill, waiter);
        return sched_now(backfill->sched);
    }
    backfill_reserve(&backfill->queue.pass, state);
    return state->booked ? state->booking.start : TIME_NEVER;
}

static usec booked_start(const struct backfill_waiter *waiter)
{
    return waiter->entry.backfill.booked ? waiter->entry.backfill.booking.start : TIME_NEVER;
}

/* A job that has come to be over a limit goes back to the queue. Returns whether any did. */
static bool withdraw_over_limit(struct backfill *backfill)
{
    size_t before = backfill->promised_count;
    for (size_t i = 0; i < backfill->promised_count; i++) {
        struct backfill_waiter *waiter = backfill->promised[i];
        if (sched_within_limits(backfill->sched, waiter->entry.backfill.job))
            continue;
        withdraw(backfill, waiter);
        pending_add(&backfill->queue.in_order, &waiter->entry.in_order, waiter->entry.backfill.job,
                    (struct sort_key){0}, (struct pending_path){0});
    }
    close_gaps(backfill);
    return backfill->promised_count < before;
}

/* False if a job whose time has come cannot start. */
static bool start_due(struct backfill *backfill)
{
    usec now = sched_now(backfill->sched);
    for (size_t i = 0; i < backfill->promised_count; i++) {
        struct backfill_waiter *waiter = backfill->promised[i];
        if (booked_start(waiter) > now)
            continue;
        backfill_unreserve(&backfill->queue.pass, &waiter->entry.backfill);
        if (backfill_start(&backfill->queue.pass, &waiter->entry.backfill) == BACKFILL_STARTED) {
            end_promise(backfill, waiter);
        } else if (sched_within_limits(backfill->sched, waiter->entry.backfill.job)) {
            return false;
        }
    }
    return true;
}

static int by_due(const void *left, const void *right)
{
    const struct backfill_waiter *a = *(struct backfill_waiter *const *)left;
    const struct backfill_waiter *b = *(struct backfill_waiter *const *)right;
    return a->due != b->due
               ? COMPARE(a->due, b->due)
               : COMPARE(a->entry.in_order.submit_order, b->entry.in_order.submit_order);
}

static int by_submission(const void *left, const void *right)
{
    return COMPARE((*(struct backfill_waiter *const *)left)->entry.in_order.submit_order,
                   (*(struct backfill_waiter *const *)right)->entry.in_order.submit_order);
}

static void rebook_all(struct backfill *backfill)
{
    size_t count = backfill->promised_count;
    for (size_t i = 0; i < count; i++)
        backfill_unreserve(&backfill->queue.pass, &backfill->promised[i]->entry.backfill);
    qsort(backfill->promised, count, sizeof(struct backfill_waiter *), by_due);
    for (size_t i = 0; i < count; i++)
        backfill->promised[i]->due = start_or_reserve(backfill, backfill->promised[i]);
    qsort(backfill->promised, count, sizeof(struct backfill_waiter *), by_submission);
    backfill->queue.pass.has_slack = true;
}

static void compress(struct backfill *backfill)
{
    backfill->queue.pass.has_slack = false;
    for (size_t i = 0; i < backfill->promised_count; i++) {
        struct backfill_waiter *waiter = backfill->promised[i];
        usec old = booked_start(waiter);
        backfill_unreserve(&backfill->queue.pass, &waiter->entry.backfill);
        waiter->due = start_or_reserve(backfill, waiter);
        backfill->queue.pass.has_slack |= waiter->due != old;
    }
}

static void admit_waiting(struct backfill *backfill)
{
    struct pending_queue *queue = &backfill->queue.in_order;
    close_gaps(backfill);
    pending_begin_pass(queue, NULL, NULL);
    for (struct pending_entry *entry; (entry = pending_next(queue));) {
        struct backfill_waiter *waiter = waiter_of(entry->job);
        if (*promised_beside(backfill, entry->job) >= backfill->queue.depth) {
            pending_pass_over(queue, entry);
        } else if (arena_reserve(backfill->arena, backfill->promised, backfill->promised_capacity,
                                 backfill->promised_count + 1)) {
            pending_remove(queue, entry);
            waiter->promised = true;
            ++*promised_beside(backfill, entry->job);
            waiter->due = start_or_reserve(backfill, waiter);
            if (waiter->promised)
                backfill->promised[backfill->promised_count++] = waiter;
        } else {
            return;
        }
    }
}

/* A reservation that waits for an overdue job is due at once, and the end of that job is the next
 * event. Any other may begin at a time at which nothing else happens. */
static void wake_for_next(const struct backfill *backfill)
{
    usec soon = sched_now(backfill->sched) + 1, next = TIME_NEVER;
    for (size_t i = 0; i < backfill->promised_count; i++)
        next = usec_min(next, booked_start(backfill->promised[i]));
    sched_wake_at(backfill->sched, NULL, next > soon ? next : TIME_NEVER);
}

static bool reservations_hold(struct backfill *backfill)
{
    for (size_t i = 0; i < backfill->promised_count; i++)
        if (!backfill_reservation_holds(&backfill->queue.pass,
                                        &backfill->promised[i]->entry.backfill))
            return false;
    return true;
}

void conservative_pass(struct backfill *backfill)
{
    bool by_node = !sched_counts_suffice(backfill->sched);
    bool changed = by_node != backfill->by_node || backfill->capacity_changed;
    (void)withdraw_over_limit(backfill);
    bool upset = (changed && !reservations_hold(backfill)) || !start_due(backfill);
    close_gaps(backfill);
    if (upset && backfill->promised_count)
        rebook_all(backfill);
    else if (changed || (backfill->job_left && backfill->queue.pass.has_slack))
        compress(backfill);
    admit_waiting(backfill);
    while (withdraw_over_limit(backfill)) {
        compress(backfill);
        admit_waiting(backfill);
    }
    backfill->job_left = backfill->capacity_changed = false;
    backfill->by_node = by_node;
    wake_for_next(backfill);
}
