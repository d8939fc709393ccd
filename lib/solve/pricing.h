/* What jobs buy at given prices. Only the capacities tie jobs together, so with a price on each
 * type every job can choose alone: the cheapest way to its rate uses at most two types, neighbours
 * on the lower convex hull of the origin and the points (speed, cost). */
#ifndef SOLVE_PRICING_H
#define SOLVE_PRICING_H

#include "solve/program.h"

/* In both functions, each class buys its entry of `rate`. If `rate` is NULL, it buys its floor and
 * whatever else is worth more than it costs. */

/* Sets `use` to the GPUs bought of each type, and returns the worth of the work if `rate` is NULL.
 */
double pricing_use(const struct program *program, const double *price, const double *rate,
                   double *use);
/* Adds `weight` times each job's fractions to `alone`. */
void pricing_add(const struct program *program, const double *price, const double *rate,
                 double weight, double *alone);

#endif
