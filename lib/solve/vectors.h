/* Vectors of doubles, for the inner loops of this folder. */
#ifndef SOLVE_VECTORS_H
#define SOLVE_VECTORS_H

#include <stdint.h>

enum { LANES = 4 };

typedef double numbers __attribute__((vector_size(LANES * sizeof(double)), aligned(8)));
typedef int64_t truths __attribute__((vector_size(LANES * sizeof(int64_t)), aligned(8)));

#if defined __x86_64__ && defined __GLIBC__
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif
#define INLINED static inline __attribute__((always_inline))

/* Macros, as a function that returns a vector would have a convention for each processor. */
#define ALL(number) ((numbers){(number), (number), (number), (number)})
#define CHOOSE(test, yes, no) ((numbers)((truths)(no) ^ ((test) & ((truths)(yes) ^ (truths)(no)))))
#define NAN_WHERE(test, values) ((numbers)((test) | (truths)(values)))
#define ABSOLUTE(values) ((numbers)((truths)(values)&INT64_MAX))

#endif
