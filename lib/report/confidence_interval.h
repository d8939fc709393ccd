/* The mean of a few samples, with its 95% confidence interval by Student's t. */
#ifndef REPORT_CONFIDENCE_INTERVAL_H
#define REPORT_CONFIDENCE_INTERVAL_H

#include <stddef.h>

/* A running mean and variance. A zero-initialised one has no samples. */
struct samples {
    size_t count;
    double mean;
    double squared_deviations; /* the sum of squared distances from the mean */
};

/* Adds a sample. NaN is ignored. */
void samples_add(struct samples *samples, double number);
/* Returns the mean, or NaN if there are no samples. */
double samples_mean(const struct samples *samples);
/* Returns half the interval's width, or NaN with fewer than two samples. */
double samples_ci95(const struct samples *samples);

#endif
