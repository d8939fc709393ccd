/* pricing.h for a GOAL_SUM program without floors, in which each job spends all of its time where
 * it gains most. Several classes choose at a time, and the sums are taken in the same order, so the
 * bytes are those of pricing_use. */
#ifndef SOLVE_WORTH_PRICING_H
#define SOLVE_WORTH_PRICING_H

#include "solve/program.h"

/* A program's classes, laid out for vectors. A zeroed one is ready for worth_pricing_prepare. */
struct worth_pricing {
    size_t blocks;
    int type_count;
    double *cells;
    size_t capacity;
};

/* Copies the program's classes. False if one has a floor, or when out of memory. */
MUST_USE bool worth_pricing_prepare(struct worth_pricing *pricing, const struct program *program);
/* Sets `use` to the GPUs bought of each type, and returns the worth of the work. */
double worth_pricing_use(const struct worth_pricing *pricing, const double *price, double *use);
/* Frees the copy. */
void worth_pricing_free(struct worth_pricing *pricing);

#endif
