/* A sort by key for a knapsack and its users, whose items are many and in no order. */
#ifndef SOLVE_KNAPSACK_STEPS_H
#define SOLVE_KNAPSACK_STEPS_H

#include <stddef.h>
#include <stdint.h>

/* Something with a key. */
struct knapsack_step {
    double key;
    int64_t amount; /* a need, or an item */
};

/* Puts the highest key first, and keeps the order of equal keys. The array must have room for twice
 * `count` steps. */
void steps_sort(struct knapsack_step *steps, size_t count);

#endif
