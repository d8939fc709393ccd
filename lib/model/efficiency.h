/* An efficiency table: the steps of work that one step does, by model, batch size and progress. */
#ifndef MODEL_EFFICIENCY_H
#define MODEL_EFFICIENCY_H

#include "base/intern_table.h"
#include "table/reader.h"

/* One model's gains. A phase lasts from one listed progress to the next. */
struct gains {
    int32_t *batch_sizes; /* rising */
    double *phase_starts; /* rising, from 0 */
    double *values;       /* by batch size, then phase */
    int batch_count, phase_count;
};

/* A zeroed table is empty. */
struct efficiency {
    struct intern_table models;
    struct gains *gains; /* by model */
};

/* The gains live in `arena`. Free `models` whether or not it succeeds. */
MUST_USE bool efficiency_read(struct efficiency *efficiency, struct table_source source,
                              struct arena *arena, struct diag *diag);
/* NULL for a model without rows, whose gain is 1. */
const struct gains *efficiency_find(const struct efficiency *efficiency, const char *model);

/* Linear between listed batch sizes, in proportion below them, and constant above. Batch size 0
 * is the smallest listed. */
double gain_at(const struct gains *gains, int32_t batch_size, int phase);

static inline double phase_length(const struct gains *gains, int phase)
{
    return (phase + 1 < gains->phase_count ? gains->phase_starts[phase + 1] : 1) -
           gains->phase_starts[phase];
}

#endif
