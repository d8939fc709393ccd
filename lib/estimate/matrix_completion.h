/* Fills the holes of a matrix whose rows are jobs, as Quasar and Gavel do: by a low-rank model, and
 * by the nearest rows that have the entry. */
#ifndef ESTIMATE_MATRIX_COMPLETION_H
#define ESTIMATE_MATRIX_COMPLETION_H

#include "base/diag.h"

struct matrix {
    size_t rows, columns;
    double *cells; /* row by row; NaN is a hole */
};

/* Sets every cell of `guesses`, known ones too; NaN where a row or column has no known cell. False
 * when out of memory, as is the next. */
MUST_USE bool matrix_complete(struct matrix known, double *guesses);
/* Sets each known cell of `guesses` to what is guessed for it while its fifth is hidden. */
MUST_USE bool matrix_cross_validate(struct matrix known, double *guesses);

#endif
