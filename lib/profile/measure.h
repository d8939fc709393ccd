/* Times a built-in workload. Over several ranks each takes its part of the batch, and an all-reduce
 * sums the gradients at every step. */
#ifndef PROFILE_MEASURE_H
#define PROFILE_MEASURE_H

#include "proc/ranks.h"
#include "proc/rate_estimator.h"
#include "profile/energy.h"
#include "profile/training.h"

#define LEARNING_RATE 1e-3f

struct measurement {
    const struct benchmark_model *benchmark;
    int batch;      /* the batch size summed over all ranks */
    double seconds; /* how long to measure */
    const struct ranks *ranks;
    struct energy *energy;
};

/* Measures steps per second and power. The rate is 0 if any rank's device ran out of memory. */
MUST_USE bool measure_training(const struct measurement *measurement, struct device *device,
                               struct rate_estimate *reading, struct diag *diag);

#endif
