/* The walk of a pass along the pending queue.
 *
 * One backfill pass after another reaches much the same hundreds of entries, and the queue shows
 * an entry only once those before it are out of the way. So the entries that walks reach move to
 * a sorted array, the head, which later walks merge with the queue. They go back when a limit or a
 * throttle holds them, or when priorities change and no walk has reached them for a period.
 *
 * A site that preempts has no head, since the queue alone defines its walks: preemption between QOS
 * is no total order, and a job that was over a limit waits for the next pass even if a preemption
 * has made room under that limit. */
#include "policy/slurm/queue.h"

#include <string.h>

static struct queued_entry *queued_of(const struct pending_entry *pending)
{
    return container_of(pending, struct queued_entry, pending);
}

static bool is_open(const struct slurm *slurm, struct slurm_partition *partition)
{
    return !slurm->is_closed || !slurm->is_closed(slurm, partition);
}

static bool may_walk(const struct slurm *slurm, const struct slurm_entry *entry)
{
    return !slurm_is_throttled(entry->job) && is_open(slurm, entry->partition);
}

static bool filter_subqueue(void *slurm, const struct pending_entry *first, type_set types,
                            const double *least)
{
    (void)types, (void)least;
    return may_walk(slurm, &queued_of(first)->entry);
}

void slurm_begin_walk(struct slurm *slurm, partition_test *is_closed)
{
    slurm->pass++;
    slurm->is_closed = is_closed;
    slurm->head_passed = slurm->head_leading = 0;
    pending_begin_pass(&slurm->queue, filter_subqueue, slurm);
}

/* The entries of one job with equal priorities go in the order of the partitions. */
static struct queued_entry *first_of_equals(const struct slurm *slurm, struct queued_entry *first)
{
    for (struct queued_entry *other = first->entry.job->entries; other; other = other->next) {
        if (other == first || !other->pending.leaf || !may_walk(slurm, &other->entry))
            continue;
        slurm_read_priority(slurm, other);
        first = slurm_goes_before(&other->entry, &first->entry) ? other : first;
    }
    return first;
}

/* The first entry of slurm->queue that the walk may give, or NULL. */
static struct queued_entry *first_filed(struct slurm *slurm)
{
    for (struct pending_entry *next; (next = pending_next(&slurm->queue));) {
        if (slurm_read_priority(slurm, queued_of(next)))
            return first_of_equals(slurm, queued_of(next));
        slurm_pin(slurm, queued_of(next));
    }
    return NULL;
}

/* Takes the entry that the walk last gave out of its way. */
static void step_past(struct slurm *slurm)
{
    struct queued_entry *queued = slurm->walked;
    if (queued && queued->entry.job->state == SLURM_PENDING)
        pending_set_aside(&slurm->queue, &queued->pending);
    else if (queued)
        slurm_unfile(slurm, queued);
}

static const struct slurm_entry *walk_without_head(struct slurm *slurm)
{
    do {
        step_past(slurm);
        slurm->walked = first_filed(slurm);
    } while (slurm->walked && !slurm_is_runnable(slurm, slurm->walked->entry.job));
    return slurm->walked ? &slurm->walked->entry : NULL;
}

/* How many entries of the head go before one that this walk has not reached. */
static size_t count_before(const struct slurm *slurm, const struct slurm_entry *entry)
{
    size_t low = slurm->head_passed;
    for (size_t high = slurm->head_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (slurm_goes_before(&slurm->head[middle]->entry, entry))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Moves the first entry of the queue into the head if it is the next of the walk. */
static void merge_first_filed(struct slurm *slurm)
{
    struct queued_entry *queued = first_filed(slurm);
    slurm->head_leading = queued ? count_before(slurm, &queued->entry) : slurm->head_count;
    if (!queued || slurm->head_leading > slurm->head_passed ||
        !arena_reserve(slurm->arena, slurm->head, slurm->head_capacity, slurm->head_count + 1))
        return;
    struct queued_entry **at = slurm->head + slurm->head_leading++;
    memmove(at + 1, at, (slurm->head_count++ - slurm->head_passed) * sizeof *at);
    slurm_unfile(slurm, queued);
    queued->at_head = true;
    *at = queued;
}

/* The queue skips such jobs without visiting them. */
static bool is_held(const struct slurm *slurm, const struct slurm_job *job)
{
    return slurm_is_throttled(job) ||
           (!slurm->settings->assoc_limit_stop && !sched_within_limits(slurm->sched, job->job));
}

const struct slurm_entry *slurm_walk(struct slurm *slurm)
{
    if (slurm->settings->preempt_type != PREEMPT_NONE)
        return walk_without_head(slurm);
    for (;;) {
        if (slurm->head_passed == slurm->head_leading)
            merge_first_filed(slurm);
        if (slurm->head_passed == slurm->head_leading)
            return NULL;
        struct queued_entry *queued = slurm->head[slurm->head_passed++];
        if (!is_open(slurm, queued->entry.partition))
            continue;
        if (is_held(slurm, queued->entry.job)) {
            queued->at_head = false;
            slurm->head_held++;
        } else if (slurm_is_runnable(slurm, queued->entry.job)) {
            return &queued->entry;
        }
    }
}

/* Gives the entries that the walk found held back to the queue. */
static void return_held(struct slurm *slurm)
{
    size_t kept = 0;
    for (size_t i = 0; i < slurm->head_count; i++)
        if (slurm->head[i]->at_head)
            slurm->head[kept++] = slurm->head[i];
        else
            slurm_pin(slurm, slurm->head[i]);
    slurm->head_count = kept;
    slurm->head_passed -= slurm->head_held;
    slurm->head_held = 0;
}

void slurm_end_walk(struct slurm *slurm)
{
    slurm->walked = NULL;
    pending_restore(&slurm->queue);
    if (slurm->head_held)
        return_held(slurm);
    if (slurm->head_used < slurm->head_passed)
        slurm->head_used = slurm->head_passed;
    for (size_t i = 0; i < slurm->started_count; i++)
        if (slurm->started[i]->state != SLURM_PENDING)
            slurm_dequeue(slurm, slurm->started[i]);
    slurm->started_count = 0;
}

void slurm_leave_head(struct slurm *slurm, struct queued_entry *queued)
{
    struct queued_entry **at = slurm->head;
    while (*at != queued)
        at++;
    memmove(at, at + 1, (size_t)(slurm->head + --slurm->head_count - at) * sizeof *at);
    queued->at_head = false;
}

static int by_order(const void *left, const void *right)
{
    struct queued_entry *const *a = left, *const *b = right;
    return slurm_goes_before(&(*a)->entry, &(*b)->entry)
               ? -1
               : slurm_goes_before(&(*b)->entry, &(*a)->entry);
}

void slurm_update_head(struct slurm *slurm)
{
    while (slurm->head_count > slurm->head_used) {
        struct queued_entry *last = slurm->head[--slurm->head_count];
        last->at_head = false;
        slurm_unpin(slurm, last);
    }
    slurm->head_used = 0;
    for (size_t i = 0; i < slurm->head_count; i++)
        slurm_reprioritize(slurm, &slurm->head[i]->entry);
    if (slurm->head_count)
        qsort(slurm->head, slurm->head_count, sizeof *slurm->head, by_order);
}
