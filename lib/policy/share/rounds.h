/* Rounds realise the time fractions. At the start of a round, (job, type) candidates are taken by
 * the credit that they would have at its end, highest first, while they fit. Swaps then bring that
 * choice close to the one of greatest total credit. GPUs that are left, or fall idle later, go to
 * waiting jobs. A function that returns false has run out of memory. */
#ifndef POLICY_SHARE_ROUNDS_H
#define POLICY_SHARE_ROUNDS_H

#include "policy/common/round_clock.h"
#include "policy/share/credit_table.h"

/* Every list of candidates begins with a blank one, which stands for a job that waits. */
enum { NO_CANDIDATE, FIRST_CANDIDATE };

/* Under by_lifetime, the rounds that a new job counts as having run on each type. */
#define HEAD_START 0.5

/* A job or a pair that could run on a type in this round. */
struct candidate {
    struct share_job *member; /* the job, or the first of the pair */
    struct job_pair *pair;    /* NULL for a job alone */
    float key;                /* its credit, in rounds */
    int16_t slot;             /* that would be charged for its time */
    int8_t type;              /* NO_TYPE for any type with idle GPUs */
    bool stays;               /* it runs there now */
};

/* A candidate's entry in the sorted order. */
struct candidate_rank {
    uint32_t index; /* in the list */
    union {         /* scratch for the sort */
        uint32_t place;
        uint16_t digits[2];
    };
};

/* A list of candidates. */
struct candidates {
    struct candidate *items; /* in the order of adding */
    size_t end, capacity;
    int64_t window;               /* where the sort expects the places of the keys to begin, or 0 */
    struct candidate_rank *order; /* after candidates_sort; it leaves out the blank */
    size_t order_capacity;
};

/* A list of jobs. */
struct share_jobs {
    struct share_job **items;
    size_t count, capacity;
};

/* The state of the round mechanism. */
struct rounds {
    struct round_clock clock; /* when rounds begin */
    bool by_ratio;            /* Gavel's priority, and no start within a round */
    bool by_lifetime;         /* that priority, from all the time that a job has ever run */
    double slack;             /* rounds of extra credit for a job that stays where it is */
    bool all_served;          /* in this round every job gets exactly its fractions */
    bool steady;              /* another round would change nothing */
    bool freed;               /* a job that did not fit at the last decision may fit now */
    bool any_blocked;         /* some group has blocked types */
    bool withheld;            /* a candidate was left out only because it lacks credit */
    unsigned full_rounds;     /* in a row, whose jobs fitted only in the order of their credit */

    struct candidates candidates; /* of the round, or of the last fill */
    int64_t room[MAX_TYPES]; /* in millionths of a GPU: what the choice leaves, or see bound_room */
    bool any_spans;          /* a job has arrived that may span types */
    double given[MAX_TYPES]; /* for by_lifetime: the time that all jobs have run on each type */
    struct share_jobs waiting;  /* the active jobs that do not run */
    struct share_jobs leavers;  /* the running jobs that the choice stops or moves */
    struct share_jobs starters; /* the jobs that it starts or moves */
};

struct share;

/* Chooses and stages the jobs of a new round. */
MUST_USE bool round_start(struct share *share);
/* Stages waiting jobs on idle GPUs (fill_idle.c). */
MUST_USE bool round_fill(struct share *share);
/* Lets the jobs whose turn has ended stay on GPUs that no other job could take, as on a node that
 * drains, where they may run for more than their fractions. */
void round_return_unused(struct share *share);
/* Sets `room` to the most that one job could get on each type, as staged. Returns the types on
 * which anything is free. */
type_set bound_room(struct share *share);
/* Takes a cancelled job out of the waiting list. */
void rounds_forget(struct rounds *rounds, const struct share_job *member);
/* Frees the lists. */
void rounds_free(struct rounds *rounds);

/* Empties the list and makes room for `most` candidates. */
MUST_USE bool candidates_reset(struct candidates *candidates, size_t most);
/* Clears each job's choice, and adds a candidate for each of `types` on which it has a fraction and
 * may run now. */
void candidates_add_jobs(struct share *share, struct share_job *const *members, size_t count,
                         type_set types);
/* Adds a candidate for the pair if it may run now. */
void candidates_add_pair(struct share *share, struct job_pair *pair);
/* Sorts by key, highest first. Keys within about a thousandth stay in the order of adding. */
void candidates_sort(struct candidates *candidates);
/* The types on which the job may run for more than its fraction. */
type_set spare_types_of(const struct share *share, const struct job *job);

/* How many there are, without the blank. */
static inline size_t candidates_count(const struct candidates *candidates)
{
    return candidates->end - FIRST_CANDIDATE;
}

/* The candidate at a position of the sorted order. */
static inline struct candidate *candidates_at(const struct candidates *candidates, size_t position)
{
    return &candidates->items[candidates->order[position].index];
}

/* Raises the total credit of the choice by swaps among the jobs of one size (swaps.c). */
void swap_for_credit(struct rounds *rounds, int type_count, int64_t need);

#endif
