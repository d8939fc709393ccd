/* Solving again from the last solution, by the dual simplex method. In a simulation one program
 * follows another with a job more or less, and its optimum is seldom more than a pivot away.
 *
 * The method takes only the usual case: rates in proportion to the level up to their caps, every
 * type full, and a single best allocation. It proves each result by its prices, or gives none. */
#ifndef SOLVE_DUAL_SIMPLEX_H
#define SOLVE_DUAL_SIMPLEX_H

#include "solve/program.h"

enum { SIMPLEX_TYPES = 8, SIMPLEX_CLASSES = 256 }; /* the most that it takes */

/* A further point, beside the two ends of its edge, on which a class spends time. */
struct split {
    uint32_t class;
    int point;
};

/* The last basis. A zeroed one has none. */
struct dual_simplex {
    int type_count; /* 0 without a basis */
    double level;
    double price[1 + SIMPLEX_TYPES];    /* by point: idle time, and then the types */
    struct split splits[SIMPLEX_TYPES]; /* from index 1 */
    struct edge *edges;                 /* by class */
    size_t edge_count, edge_capacity;
};

/* Takes the basis from a solution in which every type is full, if the solution shows one. */
void dual_simplex_start(struct dual_simplex *simplex, const struct program *program,
                        const struct solution *solution, double level, const double *price);
/* Sets the solution's rates and fractions. False if another method must; the basis is then gone. */
MUST_USE bool dual_simplex_solve(struct dual_simplex *simplex, const struct program *program,
                                 struct solution *solution);
/* Frees the edges. */
void dual_simplex_free(struct dual_simplex *simplex);

#endif
