/* The jobs that have a share: their groups, their time fractions and their credit.
 *
 * A job's credit on a GPU type is the time that it was due there less the time that it ran there.
 * Negative credit is debt. Credit grows for as long as a job waits, so every job with a fraction
 * reaches the front. Once a job has run for a round, its credit and its debt are cut to a limit, so
 * time that it could not use, for whatever reason, buys it only a few rounds. When the fractions
 * cannot all be met, each job then runs at intervals in inverse proportion to its fraction.
 *
 * All jobs of a group are due the same time, so one counter serves them and a waiting job costs
 * nothing. A round looks only at the active jobs. The rest of a large group wait in its overflow
 * heap, the most credit first. In a long queue every group counts as large, and one that is due
 * little time puts a job forward only in some rounds.
 *
 * Times are in microseconds. A function that returns false has run out of memory. */
#ifndef POLICY_SHARE_CREDIT_TABLE_H
#define POLICY_SHARE_CREDIT_TABLE_H

#include "base/list.h"
#include "policy/common/pending_queue.h"
#include "solve/program.h"

/* Accounts are kept by slot. Slot k is time alone on type k. With pairs, slot type_count + k is
 * time beside a partner on type k. */
#define NO_SLOT (-1)

/* The group key of a job that is a group by itself. */
#define SOLO UINT32_MAX

/* Jobs with equal identities form one group. It is hashed as bytes, so it has no padding. */
struct group_identity {
    double weight;         /* the jobs' weight column */
    uint32_t profile;      /* the id of their profile */
    uint32_t key;          /* the objective's group key, or SOLO */
    uint32_t placer_class; /* jobs that differ here may fit differently */
    uint32_t limit_class;  /* jobs that differ here are under different limits */
    type_set types;        /* those of their types that their limits could ever allow */
};

/* What each job of a group is due in one slot. */
struct group_slot {
    double fraction; /* of wall time */
    double due;      /* the integral of the fraction since the group was made */
};

/* Interchangeable jobs, which are one class of the program. */
struct job_group {
    const struct job_profile *profile;  /* of each job */
    double weight;                      /* of each job */
    uint32_t group_key;                 /* the objective's key, or SOLO */
    uint32_t placer_class, limit_class; /* as in its identity */
    uint32_t name;                      /* in credit_table.keys, or NO_NAME */
    uint32_t position;                  /* in credit_table.groups, and in the program's classes */
    uint32_t count;                     /* of jobs */
    uint32_t first_submit_order;        /* of the job that made the group */
    struct job *job;                    /* the only job of a SOLO group, else NULL */
    type_set types;                     /* as in its identity */
    type_set spare;                     /* those on which its jobs may take idle GPUs; 0 for all */
    type_set blocked; /* of those, where its jobs do not fit even if no other GPU job runs */
    /* The level of a job of weight 1 that works at rate 1. A job's level is its GPU count when it
     * gets what an even slice of the whole cluster would give it. Whoever adds a job sets it. */
    double level_per_rate;
    type_set support;            /* the types on which its fraction alone is above 0 */
    double time;                 /* the sum of its fractions */
    bool is_large;               /* most of its jobs wait in overflow_jobs */
    usec settled;                /* the time up to which its slots' `due` is right */
    struct timers overflow_jobs; /* the jobs that are not active */
    struct link in_order;        /* in credit_table.in_order */
    struct job_group *next_free; /* in credit_table.free_groups */
    struct group_slot slots[];   /* by slot */
};

/* A job's books in one slot. */
struct account {
    double joined;   /* the part of the group's `due` that is not owed to this job */
    double received; /* the time that it has run */
};

/* Two jobs that are to share GPUs. A pair lasts until the next solve. */
struct job_pair {
    struct share_job *members[2]; /* both NULL once either has left */
    int type;                     /* of the GPUs */
    double fraction;              /* of wall time */
    double due;                   /* the time owed to the pair */
    double received;              /* the time that it has run */
};

/* A share policy's state for a job. */
struct share_job {
    struct timer heap_entry;  /* in share.admissions, and later in the group's overflow_jobs */
    struct job_group *group;  /* NULL until the job is admitted to the program */
    struct account *accounts; /* by slot */
    int64_t need;             /* millionths of a GPU */
    uint32_t active_position; /* in credit_table.active_jobs, while it is active */
    int32_t choice;           /* the candidate that the round chose for it, or NO_CANDIDATE */
    int slot;                 /* the slot that is charged for its time, or NO_SLOT if it waits */
    bool put_forward;         /* by a group of a long queue; it has yet to get its turn */
    struct job_pair *pair;    /* the pair that is charged too, or NULL */
    struct pending_entry pending; /* in share.newcomers, share.cpu_jobs or credit_table.resting */
};

/* When a group of a long queue next puts a job forward. These lie in one array, as each round reads
 * all of them. */
struct offer_clock {
    float pace;      /* the rounds that its jobs together become due in a round */
    float unoffered; /* those since it last put one forward */
    uint32_t wanted; /* scratch: how many more it puts forward in this round */
    uint32_t listed; /* scratch: an entry of the list of groups that are due */
};

/* Set the first five fields, zero the rest, and initialise `in_order` and `resting`. */
struct credit_table {
    int type_count;      /* of the cluster */
    int slot_count;      /* type_count, doubled with pairs; 0 if jobs only ever join */
    bool with_pairs;     /* jobs may share GPUs */
    double limit;        /* the most credit or debt that a job keeps after it has run */
    struct arena *arena; /* holds the groups and the accounts */

    usec settled; /* the time up to which accounts are right */
    /* By type: the most credit that a running job was left with at that time. */
    double most_owed[MAX_TYPES];

    struct job_group **groups;  /* those that have jobs */
    struct link in_order;       /* the same, new ones last; an objective may reorder them */
    struct offer_clock *offers; /* beside `groups` */
    size_t group_count, group_capacity, offer_capacity;
    /* Most profiles have one group, which is found without hashing. Only the others have names. */
    struct job_group **by_profile; /* NULL for none */
    struct intern_table keys;      /* the identities of those others */
    struct job_group **named;      /* by number in `keys`; NULL for a group without jobs */
    size_t profile_capacity, named_capacity;
    struct job_group *free_groups; /* a list, for reuse */
    void *free_accounts;           /* a list of account arrays, for reuse */
    size_t job_count;              /* in all groups */
    size_t overflow_count;         /* in all overflow heaps */
    /* Those jobs, to find one that fits idle GPUs. It may still hold some that are active again. */
    struct pending_queue resting;

    struct share_job **active_jobs; /* in order of activation; NULL where a job has left */
    size_t active_count, active_capacity;
    struct share_job **listed; /* scratch, with room for the active jobs */
    size_t listed_capacity;
    struct job_pair *pairs; /* of the last solve */
    size_t pair_count, pair_capacity;
    struct share_job **by_group; /* scratch for form_pairs: the active jobs, group after group */
    uint32_t *member_starts;     /* where each group begins in by_group */
    size_t member_capacity, start_capacity;
};

/* The policy's state for the job. */
static inline struct share_job *share_job_of(struct job *job)
{
    return job_state(job);
}

/* Whether a group of this identity has jobs. Always false for SOLO. */
bool credit_table_has_group(const struct credit_table *credits, struct group_identity identity);
/* Adds a job to its group, without credit, as the last active job. */
MUST_USE bool credit_table_join(struct credit_table *credits, struct job *job,
                                struct group_identity identity);
/* Removes a job that has stopped or was cancelled. */
void credit_table_leave(struct credit_table *credits, struct job *job, usec now);
/* Frees what is not in the arena. */
void credit_table_free(struct credit_table *credits);

/* Brings accounts up to `now`, cuts those of running jobs to within `limit`, and closes the gaps
 * in active_jobs. */
void credit_table_settle(struct credit_table *credits, usec now, double limit);
/* Charges the job's time from `now` on to this slot and pair. */
void credit_table_charge_to(const struct credit_table *credits, struct share_job *member, int slot,
                            struct job_pair *pair, usec now);
/* Gives the groups of a settled table the fractions of a solution. Call form_pairs afterwards. */
void credit_table_adopt(struct credit_table *credits, const struct solution *solution);
/* Starts a new job level with the running jobs on those of `types` where they are owed more than
 * `threshold`. Without that, it would wait until it had fallen as far behind as they have. */
void credit_table_catch_up(const struct credit_table *credits, struct share_job *member,
                           type_set types, double threshold);
/* Leaves active, of each large group of a settled table, the running jobs and those next in turn.
 */
MUST_USE bool credit_table_rotate(struct credit_table *credits);
/* The same for a long queue, once in each round: of all groups, and only of those that have become
 * due enough time since they last put a job forward. Not with pairs. */
MUST_USE bool credit_table_rotate_crowded(struct credit_table *credits);
/* Makes a job of an overflow heap active. */
MUST_USE bool credit_table_wake(struct credit_table *credits, struct share_job *member);

/* All the time that an active job has been due in a slot. */
static inline double time_due(const struct share_job *member, size_t slot)
{
    return member->group->slots[slot].due - member->accounts[slot].joined;
}

/* The job's credit in a slot, as of the last settling. */
static inline double credit_in(const struct share_job *member, size_t slot)
{
    return time_due(member, slot) - member->accounts[slot].received;
}

/* The credit beyond the limit in a slot where the job has not run lately. It brings the job forward
 * in that slot only, so sums over the slots leave it out. */
static inline double excess_credit(const struct credit_table *credits,
                                   const struct share_job *member, size_t slot)
{
    double excess = credit_in(member, slot) - credits->limit;
    return excess > 0 ? excess : 0;
}

/* Sets the groups' fractions in pairs, by the solution's pairings of classes (pairing.c). */
void set_pair_fractions(struct credit_table *credits, const struct solution *solution);
/* Turns those pairings into pairs of jobs, which take over the jobs' credit (pairing.c). */
MUST_USE bool form_pairs(struct credit_table *credits, const struct solution *solution);

#endif
