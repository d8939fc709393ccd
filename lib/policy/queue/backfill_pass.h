/* Backfilling, for a policy that takes its waiting jobs in any order and never preempts: a job
 * starts only if, by the estimates, it delays none of those that were given a reservation.
 *
 * Reservations count GPUs, by partition and type. Where nodes, CPUs or memory also decide what
 * fits, the first reservation of each partition is checked with the placer as well. */
#ifndef POLICY_QUEUE_BACKFILL_PASS_H
#define POLICY_QUEUE_BACKFILL_PASS_H

#include "estimate/runtime.h"
#include "policy/plan/outlook.h"
#include "policy/policy.h"

/* Part of the policy's state for a job. */
struct backfill_job {
    struct release release;
    double work; /* as estimated */
    struct backfill_job *next_started, *next_gone;
};

struct backfill_pass {
    struct sched *sched;
    const struct cluster *cluster;
    struct diag *diag;
    struct runtime runtime;
    bool aware;
    uint64_t number;
    struct tree_node *running[MAX_TYPES + 1];          /* by type + 1 */
    struct backfill_partition *partitions, *reserving; /* all, and those with reservations */
    struct backfill_job *started;
    bool failed;
};

enum backfill_result {
    BACKFILL_STARTED,
    BACKFILL_NO_ROOM, /* and no later job of its profile and placer class has any, in this pass */
    BACKFILL_IN_THE_WAY, /* of a reservation; a shorter one may not be */
};

/* The policy's options must include runtime_column_options. */
MUST_USE bool backfill_init(struct backfill_pass *pass, const struct policy_setup *setup);
void backfill_free(struct backfill_pass *pass);

void backfill_arrived(struct backfill_pass *pass, struct backfill_job *state, struct job *job);
MUST_USE bool backfill_completed(struct backfill_pass *pass, struct backfill_job *state,
                                 bool evicted);

/* In a decision: offer jobs to backfill_start in order, and reserve for some that do not start. */
enum backfill_result backfill_start(struct backfill_pass *pass, struct backfill_job *state);
void backfill_reserve(struct backfill_pass *pass, struct backfill_job *state);
/* How many reservations the job's partition has had in this decision. */
size_t backfill_reservations(const struct backfill_pass *pass, const struct job *job);
/* No job of this one's profile with more work could start now; below 0 if none could. Without
 * `spare`, only jobs that end by the partition's first reservation count. */
double backfill_most_work(const struct backfill_pass *pass, const struct job *job, bool spare);

/* For the `applied` hook. It ends the pass. */
MUST_USE bool backfill_applied(struct backfill_pass *pass);

#endif
