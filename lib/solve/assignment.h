/* Min-cost assignment of rows to columns, one row at a time, by shortest augmenting paths.
 *
 * Columns may be added between rows. The result is that of the whole matrix if a new column costs
 * every row at least as much as one that was free until then. */
#ifndef SOLVE_ASSIGNMENT_H
#define SOLVE_ASSIGNMENT_H

#include "base/arena.h"

#include <stdint.h>

#define UNASSIGNED (-1)

/* A column. Callers read only `row`. */
struct assignment_column {
    int32_t row;     /* the row assigned to it, or UNASSIGNED */
    int32_t via;     /* the column before it on the shortest path */
    double dual;     /* its potential */
    double distance; /* from the new row, in reduced costs */
    bool reached;    /* its distance is final */
};

/* An assignment. Set the first two fields and zero the rest. */
struct assignment {
    /* Fills in a row's cost for every column; INFINITY forbids one. */
    void (*costs)(void *context, int32_t row, double *cost);
    void *context; /* passed to `costs` */

    struct assignment_column *columns; /* in order of adding */
    size_t column_count, column_capacity;
    double *cost; /* scratch: one row's costs */
    size_t cost_capacity;
};

/* Removes all rows and columns, and keeps the memory. */
void assignment_clear(struct assignment *assignment);
/* Adds a free column. False when out of memory. */
MUST_USE bool assignment_add_column(struct assignment *assignment);
/* Assigns a new row, moving others as needed. Returns the column that was free and now is not, or
 * UNASSIGNED if the row can have none. */
int32_t assignment_add_row(struct assignment *assignment, int32_t row);
/* Frees the arrays. */
void assignment_free(struct assignment *assignment);

#endif
