/* Turns reports of steps into a steady rate. The time is cut into batches, and those at the start
 * are dropped as warm-up where that gives the mean of the rest the least standard error (MSER). */
#ifndef PROC_RATE_ESTIMATOR_H
#define PROC_RATE_ESTIMATOR_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_RATE_SAMPLES = 1024 };

/* One report. Each figure is a running total. */
struct rate_sample {
    double seconds, steps;
    double joules; /* NaN if unknown */
};

/* A zeroed estimator is empty. When it fills up it thins its samples, but keeps the latest. */
struct rate_estimator {
    struct rate_sample samples[MAX_RATE_SAMPLES];
    size_t count; /* of `samples` */
    double gap;   /* the least seconds between two samples that are kept */
};

struct rate_estimate {
    double steps_per_sec; /* NaN before the count has risen */
    double deviation;     /* the standard deviation of the batches' rates; NaN with one batch */
    double watts;         /* NaN if unknown */
    bool steady;          /* it was measured long enough, and its standard error is under 1% */
};

/* Adds a report. One whose steps have not risen is ignored. */
void rate_estimator_add(struct rate_estimator *estimator, struct rate_sample sample);
/* Estimates the rate from the reports so far. */
struct rate_estimate rate_estimator_read(const struct rate_estimator *estimator);

/* The seconds from the first report to `now`; 0 without a report. */
static inline double rate_estimator_seconds(const struct rate_estimator *estimator, double now)
{
    return estimator->count ? now - estimator->samples->seconds : 0;
}

#endif
