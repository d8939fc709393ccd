/* The rows of a throughput table, for code that works on the table itself. */
#ifndef MODEL_THROUGHPUT_ROW_H
#define MODEL_THROUGHPUT_ROW_H

#include "base/order.h"
#include "model/throughputs.h"

/* A table's rows are sorted by model, type, partner, gpus, spread and batch_size. */
struct throughput_row {
    uint32_t model, type, partner; /* the partner is NO_NAME for the model alone */
    int32_t batch_size;            /* 0 if not given */
    double gpus;
    double steps_per_sec;
    uint32_t line;
    bool spread;
};

/* By model, type and partner. */
static inline int compare_series(const struct throughput_row *a, const struct throughput_row *b)
{
    return a->model != b->model ? COMPARE(a->model, b->model)
           : a->type != b->type ? COMPARE(a->type, b->type)
                                : COMPARE(a->partner, b->partner);
}

/* Fails if two rows with one key give different rates. */
MUST_USE bool throughputs_sort(struct throughputs *result, struct diag *diag);

/* An empty rate is NaN. Such a table is not for throughputs_rate. */
MUST_USE bool throughputs_read_with_holes(struct throughputs *table, struct table_source source,
                                          struct diag *diag);
extern const struct table_schema throughputs_schema;

#endif
