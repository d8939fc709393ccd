/* The mean of a few samples, with its 95% confidence interval by Student's t. */
#ifndef REPORT_CONFIDENCE_INTERVAL_H
#define REPORT_CONFIDENCE_INTERVAL_H

#include <stddef.h>

/* Zeroed, it is empty. */
struct samples {
    size_t count;
    double mean, squared_deviations;
};

void samples_add(struct samples *samples, double number); /* NaN is no sample */
double samples_mean(const struct samples *samples);       /* NaN without any */
/* Half the interval's width; NaN with fewer than two. */
double samples_ci95(const struct samples *samples);

#endif
