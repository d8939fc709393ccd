/* The program as one linear program in GLPK, with two rows per class and one per type. */
#ifndef SOLVE_LP_GLPK_H
#define SOLVE_LP_GLPK_H

#include "solve/glpk_call.h"
#include "solve/pair_pricing.h"
#include "solve/water_filling.h"

/* Zeroed, it is ready. */
struct lp_glpk {
    const struct program *program;
    struct glp_prob *lp;
    bool pairs_by_price;
    bool stuck;       /* the last stage bound no class */
    double worth;     /* the weight of `worth` in the objective; 0 while it is the shortfall */
    double shortfall; /* of the last fit */
    double tolerated; /* the shortfall that earlier stages left */

    struct pairing *columns; /* from GLPK's second on; `second` is ALONE without a partner */
    size_t column_count, column_capacity;
    struct pair_search search;

    /* The cut: sum of cut_work[c] rate[c] <= cut_limit. */
    double *cut_work, cut_limit, cut_price[MAX_TYPES];
    double *work, *time; /* duals by class, in one block with cut_work */
    size_t dual_capacity;

    struct glpk_call call;
};

/* With `whole`, every pair is a column from the start, unless there are too many to hold;
 * otherwise pairs enter by price. The solution's fractions must be 0 before, and its pairings are
 * left in `program_lp`. */
enum solve_status lp_glpk_solve(struct lp_glpk *program_lp, const struct program *program,
                                bool whole, struct water_filling *water_filling,
                                struct solution *solution);
void lp_glpk_free(struct lp_glpk *program_lp);

#endif
