/* The waiting jobs of a backfilling policy, and a pass over them. The first jobs that do not fit
 * get reservations, and later ones start in the gaps. The result is that of trying all jobs in
 * order, but a pass visits only those that may fit a gap, and reserves only as far as such a job.
 *
 *     backfill_fill_gaps(queue, backfill_serve_head(queue));
 */
#ifndef POLICY_COMMON_BACKFILL_QUEUE_H
#define POLICY_COMMON_BACKFILL_QUEUE_H

#include "policy/common/backfill_pass.h"

/* The policy's state for a job begins with this. Both entries must have the same key and tenant. */
struct backfill_entry {
    struct backfill_job backfill;
    struct pending_entry in_order; /* in backfill_queue.in_order */
    struct pending_entry by_size;  /* in backfill_queue.by_size, with the job's work */
};

/* The policy sets up all that is not private, and then calls backfill_queue_init. */
struct backfill_queue {
    struct backfill_pass pass;
    struct pending_queue in_order; /* a queue that blocks */
    struct pending_queue by_size;  /* the same jobs, with backfill_size_rules */
    size_t depth;                  /* the most reservations in one partition */
    /* A pass ends for a partition after so many of its jobs have not started; 0 for no end. */
    size_t scan_limit;
    /* Takes a job that a pass has staged out of both queues. */
    void (*started)(struct backfill_queue *queue, struct job *job);

    struct partition_scan *scans; /* private; by partition + 1 */
};

MUST_USE bool backfill_queue_init(struct backfill_queue *queue, const struct policy_setup *setup);
/* The rules of `by_size`. */
struct pending_rules backfill_size_rules(const struct policy_setup *setup);
/* A job's path in `by_size`. One that is too long tells only of those with its start delay. */
static inline struct pending_path backfill_size_path(const struct backfill_job *state)
{
    return (struct pending_path){.variant = (uint32_t)state->start_delay, .work = state->work};
}
/* Frees the pass and both queues. They may be zeroed. */
void backfill_queue_free(struct backfill_queue *queue);

/* Starts jobs from the head of the queue. Returns the first that does not start, or NULL. */
struct pending_entry *backfill_serve_head(struct backfill_queue *queue);
/* Reserves for that job, and starts the later ones that delay no reservation. */
void backfill_fill_gaps(struct backfill_queue *queue, struct pending_entry *head);

#endif
