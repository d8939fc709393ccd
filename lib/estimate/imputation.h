/* Estimates for the rates that a throughput table lacks: rows with an empty rate, rows that other
 * models have and this one lacks, and pairs that are missing where any are measured. */
#ifndef ESTIMATE_IMPUTATION_H
#define ESTIMATE_IMPUTATION_H

#include "model/throughput_row.h"

/* The cross-validation of known rates, each estimated while it was hidden. */
struct validation {
    size_t count;       /* of rates */
    double median, p90; /* of their relative errors; NaN without any */
};

/* The result of an imputation. A zeroed one is empty. */
struct estimates {
    struct throughput_row *rows; /* with estimated rates */
    size_t count, capacity;
    size_t unreachable;       /* rows with an empty rate of which nothing is known */
    struct validation alone;  /* for rates without a partner */
    struct validation paired; /* for rates beside a partner */
};

/* Estimates the missing rates. The table may have NaN rates. Free `rows` whether or not it
 * succeeds. */
MUST_USE bool impute_missing_rates(struct estimates *estimates, const struct throughputs *table,
                                   struct diag *diag);

#endif
