/* Backfilling, for a policy that takes its waiting jobs in any order and never preempts: a job
 * starts only if, by the estimates, it delays none of those that were given a reservation.
 *
 * Running jobs and reservations of all partitions are booked in the scheduler's availability
 * profile. Unless counts of GPUs suffice, a reservation is for particular nodes. */
#ifndef POLICY_COMMON_BACKFILL_PASS_H
#define POLICY_COMMON_BACKFILL_PASS_H

#include "estimate/runtime.h"
#include "policy/common/backfill_filter.h"

/* Part of the policy's state for a job. */
struct backfill_job {
    struct job *job;
    double work;                        /* as estimated */
    usec start_delay;                   /* what its first start costs, if that lies ahead */
    struct booking booking;             /* its run or its reservation */
    bool booked;                        /* the booking is entered in the profile */
    struct backfill_job *next;          /* among those started, or those reserved, in this pass */
    struct tree_node by_end;            /* in backfill_pass.running */
    struct backfill_job *next_supposed; /* among the jobs that a will-run test takes as ended */
};

struct backfill_pass {
    /* Set it after backfill_init to keep each reservation until backfill_unreserve. Otherwise they
     * last for one pass. */
    bool keep_reservations;
    bool has_slack; /* set when a job turns out to need less than was booked for it */

    /* The rest is private. */
    uint64_t number; /* counts passes, from 1 */
    struct sched *sched;
    struct availability *profile;
    const struct cluster *cluster;
    struct diag *diag;
    struct runtime runtime;
    usec round; /* 0 unless jobs start only when a round does */
    bool aware, placer_has_bound;
    bool by_node;        /* as the profile was when the running jobs were booked */
    size_t reservations; /* in the profile now */
    struct backfill_job *started, *reserved; /* in this pass */
    struct backfill_partition *partitions;   /* by partition + 1 */
    struct backfill_partition *guarded;      /* those whose first reservation the placer checks */
    struct tree_node *running;               /* by expected end; only by node */
    size_t state_offset;                     /* of a backfill_job in the policy's state for a job */
    struct backfill_filter filter;
};

enum backfill_result {
    BACKFILL_STARTED,
    BACKFILL_NO_ROOM,    /* and no later job that asks for as much has any, in this pass */
    BACKFILL_IN_THE_WAY, /* of a reservation; a shorter one may not be */
};

/* The policy's options must include runtime_column_options. */
MUST_USE bool backfill_init(struct backfill_pass *pass, const struct policy_setup *setup);
/* A zeroed pass may be freed. */
void backfill_free(struct backfill_pass *pass);

/* For EVENT_ARRIVAL: estimates the job's work. */
void backfill_arrived(struct backfill_pass *pass, struct backfill_job *state, struct job *job);
/* For a job that has left its GPUs. */
MUST_USE bool backfill_completed(struct backfill_pass *pass, struct backfill_job *state,
                                 bool evicted);

/* In a decision, offer jobs to backfill_start in order, and reserve for some that do not start. */
enum backfill_result backfill_start(struct backfill_pass *pass, struct backfill_job *state);
/* Books the job's earliest start after now. A job that is over a limit gets no reservation. */
void backfill_reserve(struct backfill_pass *pass, struct backfill_job *state);
/* With keep_reservations: drops the waiting job's reservation, if it has one. */
void backfill_unreserve(struct backfill_pass *pass, struct backfill_job *state);
/* False if the job has a reservation for which there is no longer room. */
bool backfill_reservation_holds(struct backfill_pass *pass, struct backfill_job *state);
/* How many reservations the job's partition has had in this pass. */
size_t backfill_reservations(const struct backfill_pass *pass, const struct job *job);
/* No job of this one's speeds that asks for as much could start now with more work than this. It
 * is below 0 if none could at all. */
double backfill_most_work(struct backfill_pass *pass, const struct job *job);

/* Whether the job fits now on some type, reservations aside. */
bool backfill_has_room(const struct backfill_pass *pass, const struct job *job);

/* For the `applied` hook. It ends the pass. */
MUST_USE bool backfill_applied(struct backfill_pass *pass);

/* The speed that the job is sure to have on the type, as far as the policy knows speeds. */
static inline double backfill_sure_speed(const struct backfill_pass *pass,
                                         const struct job_profile *profile, int type)
{
    return pass->aware ? profile_worst_speed(pass->cluster, profile, type) : 1;
}

#endif
