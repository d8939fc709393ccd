#include "profile/measure.h"

#include "compute/backend.h"
#include "proc/clock.h"

#include <stdlib.h>

enum { FEWEST_STEPS = 4 };
#define ENERGY_SECONDS 0.01 /* between readings of the energy, which take time themselves */

static void share_gradients(struct training *training, const struct ranks *ranks, float *staging)
{
    struct device *device = training->device;
    size_t bytes = training->weight_count * sizeof(float);
    if (staging)
        device->ops->copy(device, STREAM_COMPUTE, staging, training->gradients, bytes);
    device->ops->wait(device);
    ranks_sum(ranks, staging ? staging : training->gradients, training->weight_count);
    if (staging)
        device->ops->copy(device, STREAM_COMPUTE, training->gradients, staging, bytes);
}

static void train(const struct measurement *measurement, struct training *training, float *staging,
                  struct rate_estimator *estimator)
{
    const struct ranks *ranks = measurement->ranks;
    double marked = 0;
    for (int64_t steps = 1;; steps++) {
        training_gradients(training);
        if (ranks->count > 1)
            share_gradients(training, ranks, staging);
        training_update(training, LEARNING_RATE / (float)ranks->count);
        bool over = !training->device->ops->wait(training->device);
        double now = clock_seconds();
        if (now - marked >= fmin(ENERGY_SECONDS, measurement->seconds / 100)) {
            rate_estimator_add(estimator, (struct rate_sample){marked = now, (double)steps,
                                                               energy_joules(measurement->energy)});
            over |= estimator->count >= FEWEST_STEPS &&
                    (rate_estimator_seconds(estimator, now) >= measurement->seconds ||
                     (estimator->count % 64 == 0 && rate_estimator_read(estimator).steady));
        }
        if (ranks_max(ranks, over) > 0)
            return;
    }
}

bool measure_training(const struct measurement *measurement, struct device *device,
                      struct rate_estimate *reading, struct diag *diag)
{
    const struct ranks *ranks = measurement->ranks;
    struct training training;
    struct rate_estimator *estimator = calloc(1, sizeof *estimator);
    if (!estimator)
        return fail_memory(diag);
    training_open(&training, measurement->benchmark, device,
                  (measurement->batch + ranks->count - 1 - ranks->rank) / ranks->count, false);
    float *staging =
        ranks->count > 1 && !device->works_in_place
            ? device->ops->allocate_staging(device, training.weight_count * sizeof(float))
            : NULL;
    if (ranks_max(ranks, device->state) == DEVICE_OK)
        train(measurement, &training, staging, estimator);
    bool whole = ranks_max(ranks, device->state) == DEVICE_OK;
    *reading = whole ? rate_estimator_read(estimator) : (struct rate_estimate){0, NAN, NAN, false};
    device->ops->release_staging(device, staging);
    training_close(&training);
    free(estimator);
    return device->state != DEVICE_FAILED || device_finish(device, diag);
}
