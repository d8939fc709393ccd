/* At most one option for each item, for the greatest sum of values within the room of each GPU
 * type: a multiple-choice knapsack.
 *
 * Prices by type bound the sum from above and guide a greedy choice. Spare room is then filled, and
 * while a gap remains, each small type is solved exactly by dynamic programming. While the gap is
 * wide, so is each pair of small types. Fractions of a GPU are rounded up only as far as the size
 * of the table requires. */
#ifndef SOLVE_KNAPSACK_H
#define SOLVE_KNAPSACK_H

#include "model/cluster.h"

#define NO_OPTION (-1)

/* One way to serve an item. */
struct knapsack_option {
    int type;     /* whose room it takes */
    int64_t need; /* millionths of a GPU, above 0 */
    double value; /* beyond that of choosing no option */
};

/* Something that gets at most one option. */
struct knapsack_item {
    int32_t first, end; /* its range of options, sorted by type and then by rising need */
    int32_t chosen;     /* one of them, or NO_OPTION */
};

/* A problem. Zero it once, and set the fields up to `room` before each solve. */
struct knapsack {
    struct knapsack_item *items;           /* borrowed */
    const struct knapsack_option *options; /* borrowed */
    size_t item_count;
    int type_count;
    int64_t room[MAX_TYPES]; /* millionths of a GPU; a solve leaves what is not chosen */
    double price[MAX_TYPES]; /* after knapsack_solve: the dual price of a millionth of a GPU */

    struct knapsack_step *steps;           /* scratch for hulls and sorting */
    double *sums;                          /* scratch: the tables of the dynamic program */
    struct knapsack_candidate *candidates; /* scratch: the options that it weighs */
    size_t step_capacity, sum_capacity, candidate_capacity;
};

/* Sets each item's `chosen`. False when out of memory. */
MUST_USE bool knapsack_solve(struct knapsack *knapsack);
/* Sets each item's `chosen` by one integer program in GLPK, which may stop short of the optimum on
 * a large problem. */
MUST_USE bool knapsack_solve_by_glpk(struct knapsack *knapsack, struct diag *diag);
/* Changes one item's choice, and the room with it. */
void knapsack_set(struct knapsack *knapsack, struct knapsack_item *item, int32_t option);
/* The value of an option, or 0 for NO_OPTION. */
static inline double knapsack_value_of(const struct knapsack *knapsack, int32_t option)
{
    return option == NO_OPTION ? 0 : knapsack->options[option].value;
}
/* The sum of the chosen options' values. */
double knapsack_value(const struct knapsack *knapsack);
/* Frees the scratch arrays. */
void knapsack_free(struct knapsack *knapsack);

#endif
