/* pricing.h for classes that each buy a rate, several at a time in vector registers. The
 * processor's widest code is chosen at run time; the lanes and the order of every sum are fixed, so
 * the bytes are the same everywhere. What a class buys does not depend on its neighbours. */
#ifndef SOLVE_PRICING_SIMD_H
#define SOLVE_PRICING_SIMD_H

#include "solve/program.h"

/* Classes, laid out for vectors. A zeroed one is empty. */
struct pricing_simd {
    size_t count; /* of classes */
    int type_count;
    double *cells; /* block after block of classes: their GPUs, top speeds, and speeds by type */
    size_t capacity;
};

/* The two types between which a class divides its time, for any rate between their speeds. */
struct hull_edge {
    double slow_speed, fast_speed;
    double gpus;       /* of all its jobs */
    int8_t slow, fast; /* `slow` is NO_TYPE for idle time */
    bool is_firm;      /* see pricing_simd_edges */
};

/* A set of prices, and the part of the time for which jobs buy at them. */
struct weighted_prices {
    const double *price;
    double weight;
};

/* Copies the program's classes. False when out of memory. */
MUST_USE bool pricing_simd_prepare(struct pricing_simd *simd, const struct program *program);
/* Adds a copy of one class of `from`. False when out of memory. */
MUST_USE bool pricing_simd_append(struct pricing_simd *simd, const struct pricing_simd *from,
                                  size_t class);
/* Sets `use` to the GPUs of each type that the classes buy to reach their rates at these prices. */
void pricing_simd_use(const struct pricing_simd *simd, const double *price, const double *rate,
                      double *use);
/* Adds to `alone` the fractions that each job buys at each set of prices, times its weight. */
void pricing_simd_add(const struct pricing_simd *simd, const struct weighted_prices *mix,
                      size_t count, const double *rate, double *alone);
/* Finds the edge on which each class buys its rate. An edge is firm if it remains the only cheapest
 * one when each price changes by up to the part `radius` of itself. */
void pricing_simd_edges(const struct pricing_simd *simd, const double *price, const double *rate,
                        double radius, struct hull_edge *edges);
/* Frees the copy. */
void pricing_simd_free(struct pricing_simd *simd);

#endif
