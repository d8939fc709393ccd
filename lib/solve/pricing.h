/* What jobs buy at given prices. Only the capacities tie jobs together, so with a price on each
 * type every job can choose alone: the cheapest way to its rate uses at most two types, neighbours
 * on the lower convex hull of the origin and the points (speed, cost). */
#ifndef SOLVE_PRICING_H
#define SOLVE_PRICING_H

#include "solve/program.h"

/* Time on two types; either may be NO_TYPE, for none. */
struct purchase {
    int slow, fast;
    double slow_time, fast_time;
};

/* What each job of a class buys to reach a rate, or its cap. */
struct purchase pricing_buy(const struct job_class *class, const double *price, double rate);

/* In the next two functions, each class buys its entry of `rate`. If `rate` is NULL, it buys its
 * floor and whatever else is worth more than it costs. */

/* Sets `use` to the GPUs bought of each type, and returns the worth of the work if `rate` is NULL.
 */
double pricing_use(const struct program *program, const double *price, const double *rate,
                   double *use);
/* Adds `weight` times each job's fractions to `alone`. */
void pricing_add(const struct program *program, const double *price, const double *rate,
                 double weight, double *alone);

#endif
