/* The priorities of waiting jobs, their order, and the walk of a pass along it. */
#ifndef POLICY_SLURM_QUEUE_H
#define POLICY_SLURM_QUEUE_H

#include "policy/slurm/slurm.h"

/* The priority that a sum of weighted factors gives. */
static inline int64_t slurm_whole_priority(double sum)
{
    return (int64_t)fmin(UINT32_MAX, fmax(1, sum));
}

/* fair_share.c */
MUST_USE bool slurm_plant_fair_tree(struct slurm *slurm);
MUST_USE bool slurm_find_association(struct slurm *slurm, struct slurm_job *job);
/* Starts (sign 1) or stops (-1) charging a running job's user. */
void slurm_bill(struct slurm *slurm, struct slurm_job *job, int sign);
/* The fair-share factor of an association in this period, times its weight. */
double slurm_fair_share(struct slurm *slurm, uint32_t fair_node);
/* The last time at which Slurm recomputed priorities. */
usec slurm_tick(const struct slurm *slurm);

/* order.c */
MUST_USE bool slurm_create_queue(struct slurm *slurm, const struct policy_setup *setup);
void slurm_enqueue(struct slurm *slurm, struct slurm_entry entry);
/* Removes the job's entries, if it has any. Not during a walk. */
void slurm_dequeue(struct slurm *slurm, struct slurm_job *job);
/* Brings the order up to date if a period has ended. */
void slurm_update_queue(struct slurm *slurm);
/* The first in the order among the entries of a waiting job. */
const struct slurm_entry *slurm_best_entry(const struct slurm *slurm, const struct slurm_job *job);
/* The order among entries whose priorities are up to date, unless QOS preempt each other. */
bool slurm_goes_before(const struct slurm_entry *a, const struct slurm_entry *b);
/* Brings entry.priority up to date, and returns whether the entry's key is exact. */
bool slurm_read_priority(const struct slurm *slurm, struct queued_entry *queued);
/* Takes the entry out of slurm.queue, if it is there. */
void slurm_unfile(struct slurm *slurm, struct queued_entry *queued);
/* Files the entry at entry.priority for the rest of the period. */
void slurm_pin(struct slurm *slurm, struct queued_entry *queued);
/* Files the entry for a new period. */
void slurm_unpin(struct slurm *slurm, struct queued_entry *queued);

/* walk.c */
void slurm_leave_head(struct slurm *slurm, struct queued_entry *queued);
/* Puts the head in order for a new period. */
void slurm_update_head(struct slurm *slurm);
/* Begins a pass, which walks the queue in its order, but for the partitions that it has closed. */
void slurm_begin_walk(struct slurm *slurm, partition_test *is_closed);
/* The next entry of a runnable job that is within its limits, or NULL. It is valid until the end.
 */
const struct slurm_entry *slurm_walk(struct slurm *slurm);
/* Ends the pass. The jobs that it has started leave the queue. */
void slurm_end_walk(struct slurm *slurm);

/* priority.c */
/* Sets the priorities of a new entry. */
void slurm_prioritize(struct slurm *slurm, struct slurm_entry *entry);
/* Sets the multifactor priority of a waiting entry for a new period. */
void slurm_reprioritize(struct slurm *slurm, struct slurm_entry *entry);
/* The multifactor priority at a time, given its term for fair share. */
int64_t slurm_priority(const struct slurm *slurm, const struct slurm_entry *entry, usec time,
                       double fair_share);
/* Whether a priority can change while its job waits. */
bool slurm_priorities_change(const struct slurm *slurm);
/* The time from which the job's age counts. */
usec slurm_ages_from(const struct slurm *slurm, const struct slurm_job *job);
/* The age factor, from 0 to 1. */
double slurm_age(const struct slurm *slurm, const struct slurm_job *job, usec time);
/* Whether the entry may have nodes kept for it, by blocking its partition or by a booking. */
bool slurm_may_reserve(const struct slurm *slurm, const struct slurm_entry *entry);
/* Whether a pass should look at the job at all. */
bool slurm_is_runnable(const struct slurm *slurm, const struct slurm_job *job);

#endif
