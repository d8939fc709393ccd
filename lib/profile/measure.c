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
                  struct meter *meter)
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
            meter_add(meter, (struct mark){marked = now, (double)steps,
                                           energy_joules(measurement->energy)});
            over |= meter->count >= FEWEST_STEPS &&
                    (meter_seconds(meter, now) >= measurement->seconds ||
                     (meter->count % 64 == 0 && meter_read(meter).steady));
        }
        if (ranks_max(ranks, over) > 0)
            return;
    }
}

bool measure_training(const struct measurement *measurement, struct device *device,
                      struct reading *reading, struct diag *diag)
{
    const struct ranks *ranks = measurement->ranks;
    struct training training;
    struct meter *meter = calloc(1, sizeof *meter);
    if (!meter)
        return fail_memory(diag);
    training_open(&training, measurement->benchmark, device,
                  (measurement->batch + ranks->count - 1 - ranks->rank) / ranks->count, false);
    float *staging =
        ranks->count > 1 && !device->works_in_place
            ? device->ops->allocate_staging(device, training.weight_count * sizeof(float))
            : NULL;
    if (ranks_max(ranks, device->state) == DEVICE_OK)
        train(measurement, &training, staging, meter);
    bool whole = ranks_max(ranks, device->state) == DEVICE_OK;
    *reading = whole ? meter_read(meter) : (struct reading){0, NAN, NAN, false};
    device->ops->release_staging(device, staging);
    training_close(&training);
    free(meter);
    return device->state != DEVICE_FAILED || device_finish(device, diag);
}
