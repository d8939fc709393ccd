/* Estimates the missing entries of a matrix whose rows are jobs, as Quasar and Gavel do: by a
 * low-rank model, and by the nearest rows that have the entry. */
#ifndef ESTIMATE_MATRIX_COMPLETION_H
#define ESTIMATE_MATRIX_COMPLETION_H

#include "base/diag.h"

/* A matrix with missing entries. */
struct matrix {
    size_t rows, columns;
    double *cells; /* row by row; NaN where an entry is missing */
};

/* Estimates every cell, known ones too, into `guesses`. A guess is NaN where its row or column has
 * no known cell. False when out of memory. */
MUST_USE bool matrix_complete(struct matrix known, double *guesses);
/* Five-fold cross-validation: sets each known cell of `guesses` to the estimate made for it while
 * its fold is hidden. False when out of memory. */
MUST_USE bool matrix_cross_validate(struct matrix known, double *guesses);

#endif
