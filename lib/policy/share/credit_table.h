/* The jobs that have a share: their groups, fractions and credit.
 *
 * A job's credit on a type is the time that it was due there less the time that it ran there. All
 * jobs of a group are due the same, so one clock serves them and a waiting job costs nothing. Only
 * the jobs on the active list are looked at in a round; the rest of a crowded group wait in its
 * reserve, by credit. */
#ifndef POLICY_SHARE_CREDIT_TABLE_H
#define POLICY_SHARE_CREDIT_TABLE_H

#include "policy/policy.h"
#include "solve/program.h"

/* Accounts are kept by slot: a type, or with pairs also type_count + a type, for time in pairs. */
#define NO_SLOT (-1)

struct group_slot {
    double fraction;
    double due; /* the clock, in microseconds */
};

struct job_group {
    const struct job_profile *profile;
    double weight;
    uint32_t group_key;
    uint32_t name;     /* in credits.keys, or NO_NAME for a job that is a group by itself */
    uint32_t position; /* in credits.groups, and so its class in the program */
    uint32_t count;
    uint32_t first_submit_order;
    struct job *job;  /* if it is a group by itself */
    type_set support; /* where its fraction alone is above 0 */
    double time;      /* the sum of its fractions */
    bool is_large;
    struct timers overflow_jobs;
    struct job_group *next_free;
    struct group_slot slots[];
};

struct account {
    double joined;   /* the group's clock when the job joined */
    double received; /* microseconds */
};

/* Two jobs that are to share GPUs. It lasts until the next solve. */
struct job_pair {
    struct share_job *members[2]; /* NULL once either has ended */
    int type;
    double fraction, due, received;
};

/* A share policy's state for a job. */
struct share_job {
    struct timer place;      /* in a backlog */
    struct timer heap_entry; /* in the admissions, and then in the group's reserve */
    struct job_group *group;
    struct account *accounts; /* by slot */
    int64_t need;             /* millionths of a GPU */
    uint32_t active_position;
    int32_t choice;        /* the round's candidate for it, or NO_CANDIDATE */
    int slot;              /* what its time is being charged to, */
    struct job_pair *pair; /* and which pair, if any */
};

struct credit_table {
    int type_count, slot_count;
    bool with_pairs;
    struct arena *arena;
    usec settled; /* clocks and accounts are right as of this time */

    struct job_group **groups, **named, *free_groups;
    size_t group_count, group_capacity, named_capacity;
    struct intern_table keys;
    void *free_accounts;
    size_t job_count, overflow_count;

    struct share_job **active_jobs; /* in order of joining; NULL where a job has left */
    size_t active_count, active_capacity;
    struct job_pair *pairs;
    size_t pair_count, pair_capacity;
    struct share_job **by_group; /* for making pairs: the active list, group after group */
    uint32_t *member_starts;
    size_t member_capacity, start_capacity;
};

static inline struct share_job *share_job_of(struct job *job)
{
    return job_state(job);
}

/* Whether the job would join a group that is there already. A group of UINT32_MAX never does. */
bool credit_table_has_group(const struct credit_table *credits, const struct job *job,
                            uint32_t group_key);
/* Every function that returns false has run out of memory. */
MUST_USE bool credit_table_join(struct credit_table *credits, struct job *job, uint32_t group_key);
void credit_table_leave(struct credit_table *credits, struct job *job, usec now);
void credit_table_free(struct credit_table *credits);

/* Brings clocks and accounts up to date, and closes the active list's gaps. */
void credit_table_settle(struct credit_table *credits, usec now);
/* From now on the job's time is charged to this slot and pair. */
void credit_table_charge_to(const struct credit_table *credits, struct share_job *member, int slot,
                            struct job_pair *pair, usec now);
/* Gives the settled credit table the fractions of a solution. */
MUST_USE bool credit_table_adopt(struct credit_table *credits, const struct solution *solution);
/* Leaves on the settled active list, of each crowded group, those that run and those next in turn.
 */
MUST_USE bool credit_table_rotate(struct credit_table *credits);
/* Moves the first of a group's reserve to the active list. */
MUST_USE bool credit_table_activate_first(struct credit_table *credits, struct job_group *group);

static inline struct share_job *first_overflow_job(const struct job_group *group)
{
    return container_of(group->overflow_jobs.entries[1].timer, struct share_job, heap_entry);
}

static inline double time_due(const struct share_job *member, size_t slot)
{
    return member->group->slots[slot].due - member->accounts[slot].joined;
}

/* pairs.c: turns pairings of classes into pairs of jobs. */
MUST_USE bool form_pairs(struct credit_table *credits, const struct solution *solution);

#endif
