/* At most one option for each item, for the greatest sum of values within the room of each GPU
 * type: a multiple-choice knapsack.
 *
 * Prices by type bound the sum from above and guide a greedy choice. Spare room is then filled, and
 * while a gap remains, each small type is solved exactly by dynamic programming. */
#ifndef SOLVE_KNAPSACK_H
#define SOLVE_KNAPSACK_H

#include "model/cluster.h"

#define NO_OPTION (-1)

struct knapsack_option {
    int type;
    int64_t need; /* millionths of a GPU, above 0 */
    double value; /* beyond that of no option */
};

struct knapsack_item {
    int32_t first, end; /* its options: by type, and then by rising need */
    int32_t chosen;
};

/* Zero it once, and fill the first fields before each solve. */
struct knapsack {
    struct knapsack_item *items;
    const struct knapsack_option *options;
    size_t item_count;
    int type_count;
    int64_t room[MAX_TYPES]; /* becomes what the choice leaves */
    double price[MAX_TYPES]; /* of a millionth of a GPU */

    struct knapsack_step *steps;
    double *sums;
    int32_t *picks;
    size_t step_capacity, sum_capacity, pick_capacity;
};

/* False when out of memory. */
MUST_USE bool knapsack_solve(struct knapsack *knapsack);
/* The same as one integer program in GLPK, which may stop short of the optimum on a large one. */
MUST_USE bool knapsack_solve_by_glpk(struct knapsack *knapsack, struct diag *diag);
/* Changes one item's choice, and the room with it. */
void knapsack_set(struct knapsack *knapsack, struct knapsack_item *item, int32_t option);
double knapsack_value(const struct knapsack *knapsack);
void knapsack_free(struct knapsack *knapsack);

#endif
