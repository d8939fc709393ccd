/* Estimates for the holes of a throughput table: rows with an empty rate, rows that other models
 * have and this one lacks, and pairs that are missing where any are measured. */
#ifndef ESTIMATE_IMPUTATION_H
#define ESTIMATE_IMPUTATION_H

#include "model/throughput_row.h"

/* The relative errors of known rates, each estimated while hidden. NaN without any. */
struct validation {
    size_t count;
    double median, p90;
};

/* Zeroed, it is empty. */
struct estimates {
    struct throughput_row *rows;
    size_t count, capacity;
    size_t unreachable; /* rows with an empty rate of which nothing is known */
    struct validation alone, paired;
};

/* The table may have NaN rates. Free `rows` whether or not it succeeds. */
MUST_USE bool impute_missing_rates(struct estimates *estimates, const struct throughputs *table,
                                   struct diag *diag);

#endif
