/* The jobs that have a share: their cohorts, fractions and credit.
 *
 * A job's credit on a type is the time that it was due there less the time that it ran there. All
 * jobs of a cohort are due the same, so one clock serves them and a waiting job costs nothing. Only
 * the jobs on the bench are looked at in a round; the rest of a crowded cohort wait in its reserve,
 * by credit. */
#ifndef POLICY_SHARE_ROSTER_H
#define POLICY_SHARE_ROSTER_H

#include "policy/policy.h"
#include "solve/program.h"

/* Accounts are kept by slot: a type, or with pairs also type_count + a type, for time in pairs. */
#define NO_SLOT (-1)

struct cohort_slot {
    double fraction;
    double due; /* the clock, in microseconds */
};

struct cohort {
    const struct job_profile *profile;
    double weight;
    uint32_t group;
    uint32_t name;     /* in roster.keys, or NO_NAME for a job that is a cohort by itself */
    uint32_t position; /* in roster.cohorts, and so its class in the program */
    uint32_t count;
    uint32_t first_rank;
    struct job *job;  /* if it is a cohort by itself */
    type_set support; /* where its fraction alone is above 0 */
    double time;      /* the sum of its fractions */
    bool crowded;
    struct timers reserve;
    struct cohort *next_free;
    struct cohort_slot slots[];
};

struct account {
    double joined;   /* the cohort's clock when the job joined */
    double received; /* microseconds */
};

/* Two jobs that are to share GPUs. It lasts until the next solve. */
struct duo {
    struct seat *seats[2]; /* NULL once either has ended */
    int type;
    double fraction, due, received;
};

/* A share policy's state for a job. */
struct seat {
    struct timer place; /* in a backlog */
    struct timer turn;  /* in the admissions, and then in the cohort's reserve */
    struct cohort *cohort;
    struct account *accounts; /* by slot */
    int64_t need;             /* millionths of a GPU */
    uint32_t bench_position;
    int32_t choice;  /* the round's entry for it, or NO_ENTRY */
    int slot;        /* what its time is being charged to, */
    struct duo *duo; /* and which pair, if any */
};

struct roster {
    int type_count, slot_count;
    bool pairs;
    struct arena *arena;
    usec settled; /* clocks and accounts are right as of this time */

    struct cohort **cohorts, **named, *free_cohorts;
    size_t cohort_count, cohort_capacity, named_capacity;
    struct intern_table keys;
    void *free_accounts;
    size_t seat_count, reserve_count;

    struct seat **bench; /* in order of joining; NULL where a job has left */
    size_t bench_count, bench_capacity;
    struct duo *duos;
    size_t duo_count, duo_capacity;
    struct seat **members; /* for making duos: the bench, cohort after cohort */
    uint32_t *member_starts;
    size_t member_capacity, start_capacity;
};

static inline struct seat *seat_of(struct job *job)
{
    return job_state(job);
}

/* Whether the job would join a cohort that is there already. A group of UINT32_MAX never does. */
bool roster_has_cohort(const struct roster *roster, const struct job *job, uint32_t group);
/* Every function that returns false has run out of memory. */
MUST_USE bool roster_join(struct roster *roster, struct job *job, uint32_t group);
void roster_leave(struct roster *roster, struct job *job, usec now);
void roster_free(struct roster *roster);

/* Brings clocks and accounts up to date, and closes the bench's gaps. */
void roster_settle(struct roster *roster, usec now);
/* From now on the job's time is charged to this slot and pair. */
void roster_charge_to(const struct roster *roster, struct seat *seat, int slot, struct duo *duo,
                      usec now);
/* Gives the settled roster the fractions of a solution. */
MUST_USE bool roster_adopt(struct roster *roster, const struct solution *solution);
/* Leaves on the settled bench, of each crowded cohort, those that run and those next in turn. */
MUST_USE bool roster_rotate(struct roster *roster);
/* Moves the first of a cohort's reserve to the bench. */
MUST_USE bool roster_call_up(struct roster *roster, struct cohort *cohort);

static inline struct seat *first_in_reserve(const struct cohort *cohort)
{
    return container_of(cohort->reserve.entries[1].timer, struct seat, turn);
}

static inline double seat_due(const struct seat *seat, size_t slot)
{
    return seat->cohort->slots[slot].due - seat->accounts[slot].joined;
}

/* duos.c: turns pairings of classes into pairs of jobs. */
MUST_USE bool duos_form(struct roster *roster, const struct solution *solution);

#endif
