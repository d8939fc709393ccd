/* Turns reports of steps into a steady rate. The time is cut into batches, and those at the start
 * are dropped as warm-up where that gives the mean of the rest the least standard error (MSER). */
#ifndef PROC_RATE_ESTIMATOR_H
#define PROC_RATE_ESTIMATOR_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_RATE_SAMPLES = 1024 };

struct rate_sample {
    double seconds, steps, joules; /* the last is NaN if unknown */
};

/* Zeroed, it is empty. It keeps fewer reports as time goes on, and always the last. */
struct rate_estimator {
    struct rate_sample samples[MAX_RATE_SAMPLES];
    size_t count;
    double gap;
};

struct rate_estimate {
    double steps_per_sec; /* NaN before the count has risen */
    double deviation;     /* of the batches' rates; NaN with one batch */
    double watts;
    bool steady; /* more time would not change it by a hundredth */
};

void rate_estimator_add(struct rate_estimator *estimator, struct rate_sample sample);
struct rate_estimate rate_estimator_read(const struct rate_estimator *estimator);

static inline double rate_estimator_seconds(const struct rate_estimator *estimator, double now)
{
    return estimator->count ? now - estimator->samples->seconds : 0;
}

#endif
