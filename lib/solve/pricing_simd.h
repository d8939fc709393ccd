/* pricing.h for many classes that each buy a rate, several at a time in vector registers. The
 * processor's widest code is chosen at run time; the lanes and the order of every sum are fixed, so
 * the bytes are the same everywhere. */
#ifndef SOLVE_PRICING_SIMD_H
#define SOLVE_PRICING_SIMD_H

#include "solve/program.h"

/* A program's classes, laid out for vectors. A zeroed one is ready for pricing_simd_prepare. */
struct pricing_simd {
    const struct program *program; /* borrowed */
    double *cells; /* block after block of classes: their GPUs, top speeds, and speeds by type */
    size_t capacity;
};

/* Copies the program's classes. False when out of memory. */
MUST_USE bool pricing_simd_prepare(struct pricing_simd *simd, const struct program *program);
/* Sets `use` to the GPUs of each type that the classes buy to reach their rates at these prices. */
void pricing_simd_use(const struct pricing_simd *simd, const double *price, const double *rate,
                      double *use);
/* Adds `weight` times the fractions that each job buys at these prices to `alone`. */
void pricing_simd_add(const struct pricing_simd *simd, const double *price, const double *rate,
                      double weight, double *alone);
/* Frees the copy. */
void pricing_simd_free(struct pricing_simd *simd);

#endif
