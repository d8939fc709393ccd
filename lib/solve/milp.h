/* A mixed-integer linear program, minimised by GLPK. Its limits count work, not time, so results do
 * not depend on the machine. */
#ifndef SOLVE_MILP_H
#define SOLVE_MILP_H

#include "base/arena.h"

/* A variable. Its lower bound is 0. */
struct milp_column {
    double cost;  /* its coefficient in the objective */
    double most;  /* its upper bound */
    double value; /* in the last solution */
    bool whole;   /* it must be an integer */
};

/* A constraint: bounds on the sum of its entries times their columns' values. */
struct milp_row {
    double least, most;
};

/* A coefficient of the constraint matrix. */
struct milp_entry {
    int row, column;
    double value;
};

/* A program. A zeroed one is empty. */
struct milp {
    struct milp_column *columns; /* by number */
    struct milp_row *rows;       /* by number */
    struct milp_entry *entries;  /* in any order */
    size_t column_count, row_count, entry_count;
    size_t column_capacity, row_capacity, entry_capacity;
    bool failed; /* memory ran out while it was built, which milp_solve reports */

    bool found;   /* after a solve: the columns' values are a solution */
    double bound; /* after a solve: no solution costs less; INFINITY if there is none */
};

/* Adds a variable from 0 to `most`, which may be infinite, and returns its number. */
int milp_column(struct milp *milp, double cost, double most, bool whole);
/* Adds a constraint, whose bounds may be infinite, and returns its number. */
int milp_row(struct milp *milp, double least, double most);
/* Sets a coefficient. Call it at most once for a row and a column. */
void milp_entry(struct milp *milp, int row, int column, double value);

/* Branches on at most `nodes` nodes; with 0 it solves the relaxation. It fails in a build without
 * GLPK. */
MUST_USE bool milp_solve(struct milp *milp, int nodes, struct diag *diag);
/* Frees the program and leaves it empty. */
void milp_free(struct milp *milp);

#endif
