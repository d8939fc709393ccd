/* Rounds realise the fractions. At the start of one, (job, type) entries are taken by the credit
 * that they would have at its end, highest first, while they fit. Swaps then bring that choice
 * close to the one of greatest credit, and GPUs that are left, or fall idle later, go to whoever
 * waits. */
#ifndef POLICY_SHARE_ROUNDS_H
#define POLICY_SHARE_ROUNDS_H

#include "policy/common/round_clock.h"
#include "policy/share/roster.h"

#define NO_ENTRY (-1)

struct entry {
    struct seat *seat;
    struct duo *duo; /* NULL for a job alone */
    float key;       /* in rounds */
    int type;
};

/* Entries, and their order. */
struct ballot {
    struct entry *entries;
    size_t count, capacity;
    uint64_t *order; /* an entry's index is in the low half */
    size_t order_capacity;
};

struct rounds {
    struct round_clock clock;
    bool by_ratio; /* the paper's priority, and no start within a round */
    double slack;  /* rounds of credit for staying where one is */
    bool steady;   /* another round would change nothing */
    bool freed;    /* a job has ended since the last decision */

    struct ballot ballot;
    int64_t room[MAX_TYPES]; /* what the choice leaves, in millionths of a GPU */
    struct seat **standby;   /* those on the bench that wait */
    size_t standby_count, standby_capacity;
};

struct share;

/* Each stages its decision, and is false when out of memory. */
MUST_USE bool round_start(struct share *share);
MUST_USE bool round_fill(struct share *share);
void rounds_free(struct rounds *rounds);

/* ballot.c */
/* Empties the ballot and makes room for `most` entries. */
MUST_USE bool ballot_open(struct ballot *ballot, size_t most);
/* Enters the job for those of `types` on which it has a fraction and may run now. */
void ballot_enter(struct share *share, struct seat *seat, type_set types);
void ballot_enter_duo(struct share *share, struct duo *duo);
/* Highest key first; keys within about a thousandth stay in the order of entering. */
void ballot_sort(struct ballot *ballot);
type_set spare_types_of(const struct share *share, const struct job *job);

static inline struct entry *ballot_at(const struct ballot *ballot, size_t position)
{
    return &ballot->entries[(uint32_t)ballot->order[position]];
}

/* swaps.c: improves the choice among jobs of one size. */
void swap_for_credit(struct rounds *rounds, int type_count, int64_t need);

#endif
