/* A small dense linear program that grows by columns: maximise value . w subject to A w <= limit
 * and w >= 0, where limit >= 0. It is the master program of column generation. */
#ifndef SOLVE_MASTER_H
#define SOLVE_MASTER_H

#include "model/cluster.h"

enum { MASTER_ROWS = MAX_TYPES + 1 };

/* A program and its basis. A zeroed one is ready for master_reset. */
struct master {
    int rows, columns;         /* the size of A */
    double limit[MASTER_ROWS]; /* by row */
    double *cells;             /* column after column: its entries, then its value */
    size_t cell_capacity;

    /* The solution: basic[i] is a column, or -1 - r for the slack of row r, and has weight[i]. */
    int basic[MASTER_ROWS];
    double weight[MASTER_ROWS];
    double dual[MASTER_ROWS]; /* the price of each row */

    double factors[MASTER_ROWS * MASTER_ROWS]; /* L and U of the basis, row after row */
    int order[MASTER_ROWS];                    /* the rows as pivoting left them */
};

/* Starts a program without columns. */
void master_reset(struct master *master, int rows, const double *limit);
/* Adds a column, with an entry for each row. False when out of memory. */
MUST_USE bool master_add(struct master *master, const double *entries, double value);
/* Optimises, starting from the last solution. False if the program is unbounded or rounding defeats
 * it. */
MUST_USE bool master_solve(struct master *master);
/* Frees the columns. */
void master_free(struct master *master);

/* A column's entries, followed by its value. */
static inline const double *master_column(const struct master *master, int column)
{
    return master->cells + (size_t)column * (master->rows + 1);
}

#endif
