/* Solving by prices (Dantzig-Wolfe column generation), for programs without pairs.
 *
 * A plan is what all jobs buy at one set of prices. The master program mixes plans so that they
 * fit the cluster, and its duals are the next prices. */
#ifndef SOLVE_COLUMN_GENERATION_H
#define SOLVE_COLUMN_GENERATION_H

#include "solve/master.h"
#include "solve/sifting.h"
#include "solve/water_filling.h"
#include "solve/worth_pricing.h"

/* Sets of prices, one after another. */
struct price_list {
    double *prices;  /* one for each type, for each set */
    size_t count;    /* of sets */
    size_t capacity; /* in prices */
};

/* The solver's state. A zeroed one is ready. */
struct column_generation {
    const struct program *program; /* the one being solved; NULL before the first */
    int type_count;                /* of the last program */
    double per_gpu[MAX_TYPES];     /* a GPU as a part of its type */
    double cut[MAX_TYPES];         /* prices at which the cluster costs 1 */
    double load[MAX_TYPES];        /* the part of each type that the mix uses */
    type_set full;                 /* the types that bound an earlier stage */
    struct master master;          /* mixes the plans */
    struct pricing_simd simd;      /* empty unless the program is large enough to gain */
    struct sifting sifting;        /* of `simd`, for a very large program */
    double last_price[MAX_TYPES];  /* of the last pass over such a program */
    struct worth_pricing by_worth; /* for a GOAL_SUM program */
    struct price_list plans;       /* by column of the master */
    /* By stage: the last cut, and then the plans of the last mix. The next fit starts from them. */
    struct price_list memory[REMEMBERED_STAGES];
    struct price_list *seeds; /* the entry of `memory` for the present stage */
};

/* Solves the program. A mix is checked before it is returned, so rounding can cause SOLVE_FAILED
 * but no wrong answer. The solution's fractions must be 0 before. */
enum solve_status column_generation_solve(struct column_generation *generator,
                                          const struct program *program,
                                          struct water_filling *water_filling,
                                          struct solution *solution);
/* Frees the solver's arrays. */
void column_generation_free(struct column_generation *generator);

#endif
