/* Finds the pairs of classes that are worth a column, at given duals, without trying them all. A
 * class gains the same beside any class of one family, so only each family's best gains matter. */
#ifndef SOLVE_PAIR_PRICING_H
#define SOLVE_PAIR_PRICING_H

#include "solve/program.h"

/* What the duals of a linear program pay and charge. */
struct pair_duals {
    const double *work, *time; /* by class: paid for a unit of work, charged for a unit of time */
    const double *gpu;         /* charged, by type */
    double worth;              /* the weight of the classes' own `worth`; 0 ignores it */
};

/* The search's state. A zeroed one is ready. */
struct pair_search {
    uint32_t *members; /* the classes, family after family */
    uint32_t *starts;  /* where each family begins in `members` */
    size_t member_capacity, start_capacity;
    struct best_pair *best_pairs; /* by class: its best pair */
    size_t best_pair_capacity;
    struct pair_gain *gains; /* scratch: what each class adds to a pair */
    size_t gain_capacity;
    struct pairing *found; /* the result of pairs_find; `time` holds the gain */
    size_t found_count, found_capacity;
};

/* Sorts the classes into families. Call it once for each program. False when out of memory. */
MUST_USE bool pairs_prepare(struct pair_search *search, const struct program *program);
/* Finds at most one pair for each class, and none only if no pair gains more than `least`. */
void pairs_find(struct pair_search *search, const struct program *program,
                const struct pair_duals *duals, double least);
/* Frees the search's arrays. */
void pairs_free(struct pair_search *search);

/* Whether jobs of two classes may share GPUs of a type. */
bool pair_allowed(const struct program *program, size_t first, size_t second, size_t type);
/* The speed of a job of class `first` that shares its GPUs with one of class `second`. */
double pair_speed(const struct program *program, size_t first, size_t second, size_t type);

#endif
