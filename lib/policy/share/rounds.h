/* Rounds realise the fractions. At the start of one, (job, type) candidates are taken by the credit
 * that they would have at its end, highest first, while they fit. Swaps then bring that choice
 * close to the one of greatest credit, and GPUs that are left, or fall idle later, go to whoever
 * waits. */
#ifndef POLICY_SHARE_ROUNDS_H
#define POLICY_SHARE_ROUNDS_H

#include "policy/common/round_clock.h"
#include "policy/share/credit_table.h"

#define NO_CANDIDATE (-1)

struct candidate {
    struct share_job *member;
    struct job_pair *pair; /* NULL for a job alone */
    float key;             /* in rounds */
    int type;
};

/* Candidates, and their order. */
struct candidates {
    struct candidate *items;
    size_t count, capacity;
    uint64_t *order; /* an candidate's index is in the low half */
    size_t order_capacity;
};

struct rounds {
    struct round_clock clock;
    bool by_ratio; /* the paper's priority, and no start within a round */
    double slack;  /* rounds of credit for staying where one is */
    bool steady;   /* another round would change nothing */
    bool freed;    /* a job has ended since the last decision */

    struct candidates candidates;
    int64_t room[MAX_TYPES];    /* what the choice leaves, in millionths of a GPU */
    struct share_job **waiting; /* those on the active list that wait */
    size_t waiting_count, waiting_capacity;
};

struct share;

/* Each stages its decision, and is false when out of memory. */
MUST_USE bool round_start(struct share *share);
MUST_USE bool round_fill(struct share *share);
void rounds_free(struct rounds *rounds);

/* candidates.c */
/* Empties the candidate list and makes room for `most` candidates. */
MUST_USE bool candidates_reset(struct candidates *candidates, size_t most);
/* Enters the job for those of `types` on which it has a fraction and may run now. */
void candidates_add_job(struct share *share, struct share_job *member, type_set types);
void candidates_add_pair(struct share *share, struct job_pair *pair);
/* Highest key first; keys within about a thousandth stay in the order of entering. */
void candidates_sort(struct candidates *candidates);
type_set spare_types_of(const struct share *share, const struct job *job);

static inline struct candidate *candidates_at(const struct candidates *candidates, size_t position)
{
    return &candidates->items[(uint32_t)candidates->order[position]];
}

/* swaps.c: improves the choice among jobs of one size. */
void swap_for_credit(struct rounds *rounds, int type_count, int64_t need);

#endif
