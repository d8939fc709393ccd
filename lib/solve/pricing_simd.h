/* pricing.h for many classes that each buy a rate, several at a time in vector registers. The
 * processor's widest code is chosen at run time; the lanes and the order of every sum are fixed, so
 * the bytes are the same everywhere. */
#ifndef SOLVE_PRICING_SIMD_H
#define SOLVE_PRICING_SIMD_H

#include "solve/program.h"

/* Zeroed, it is ready for pricing_simd_prepare. */
struct pricing_simd {
    const struct program *program;
    double *cells; /* block after block of classes: their GPUs, top speeds, and speeds by type */
    size_t capacity;
};

MUST_USE bool pricing_simd_prepare(struct pricing_simd *simd, const struct program *program);
void pricing_simd_use(const struct pricing_simd *simd, const double *price, const double *rate,
                      double *use);
void pricing_simd_add(const struct pricing_simd *simd, const double *price, const double *rate,
                      double weight, double *alone);
void pricing_simd_free(struct pricing_simd *simd);

#endif
