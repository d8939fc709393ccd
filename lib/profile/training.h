/* The built-in workloads: small networks that do a whole training step, forward, backward and
 * update, on random data. */
#ifndef PROFILE_TRAINING_H
#define PROFILE_TRAINING_H

#include "base/random.h"
#include "compute/device.h"

enum { USUAL_BATCH_SIZES = 3, MAX_BATCH_SIZE = 1 << 20 }; /* so that rows fit an int */

struct training;

struct benchmark_model {
    const char *name, *summary;
    int batch_sizes[USUAL_BATCH_SIZES];
    /* Forward and backward. It is also called first without a device to lay out memory. */
    void (*pass)(struct training *training);
};

extern const struct benchmark_model benchmark_models[]; /* ends with a zeroed one */

/* Floats on the device, [rows][columns], and beside them their gradients. */
struct tensor {
    float *value, *gradient;
    int rows, columns;
};

struct training {
    const struct benchmark_model *benchmark;
    struct device *device;
    int batch;
    bool tiny; /* the same layers, small enough for finite differences */

    float *weights, *gradients; /* on the device */
    size_t weight_count;
    struct tensor
        output; /* probabilities; or without labels, what the loss is half the mean square of */
    const int32_t *labels;

    /* For layers.c. A pass takes memory in the same order each time. */
    enum { MEASURING, FILLING, RUNNING } stage;
    float *scratch;
    size_t weights_taken, scratch_taken;
    struct rng rng;
};

/* On failure the device's state tells why. Close it whether or not it succeeds. */
bool training_open(struct training *training, const struct benchmark_model *benchmark,
                   struct device *device, int batch, bool tiny);
void training_close(struct training *training);

/* Both are queued on the device. */
void training_gradients(struct training *training);
void training_update(struct training *training, float rate);
/* Of the last pass; NaN on failure. */
double training_loss(struct training *training);

#endif
