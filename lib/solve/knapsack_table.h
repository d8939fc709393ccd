/* The dynamic program of a knapsack, for one or two of its types. Items on other types may stay
 * there or come over. It is exact, unless needs have to be rounded up to larger units. */
#ifndef SOLVE_KNAPSACK_TABLE_H
#define SOLVE_KNAPSACK_TABLE_H

#include "solve/knapsack.h"

/* The part of a knapsack to solve. */
struct knapsack_table {
    int types[2];    /* the second may be NO_TYPE */
    int64_t units;   /* in a GPU; a divisor of WHOLE_GPU */
    size_t room[2];  /* in units */
    double price[2]; /* of a millionth of a GPU, at least 0; it affects only the time taken */
};

/* Sets the table's room from that by type, with larger units until it has at most `most_cells`.
 * False if whole GPUs are too small. */
bool knapsack_table_fit(struct knapsack_table *table, const int64_t *room, size_t most_cells);
/* The item's chosen option if that is on none of the table's types, and else NO_OPTION. */
int32_t knapsack_chosen_elsewhere(const struct knapsack *knapsack, const struct knapsack_item *item,
                                  const struct knapsack_table *table);
/* Changes to the best choice, if that is better than the present one. False when out of memory. */
MUST_USE bool knapsack_table_solve(struct knapsack *knapsack, const struct knapsack_table *table,
                                   bool *improved);

#endif
