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
    int batch_sizes[USUAL_BATCH_SIZES]; /* measured when the user names none */
    /* Runs the forward and backward pass. It is first called before any memory exists, to lay that
     * out. */
    void (*pass)(struct training *training);
};

extern const struct benchmark_model benchmark_models[]; /* ends with a NULL name */

/* Floats on the device, [rows][columns], and beside them their gradients. */
struct device_tensor {
    float *value, *gradient;
    int rows, columns;
};

struct training {
    const struct benchmark_model *benchmark;
    struct device *device;
    int batch; /* the batch size */
    bool tiny; /* shrinks the layers enough for a finite-difference check */

    float *weights, *gradients; /* on the device */
    size_t weight_count;
    /* With labels, the output is class probabilities and the loss is cross-entropy. Without them,
     * the loss is half the output's mean square. */
    struct device_tensor output;
    const int32_t *labels;

    /* The allocator of layers.c. A pass takes memory in the same order each time. */
    enum { MEASURING, FILLING, RUNNING } stage;
    float *scratch;
    size_t weights_taken, scratch_taken;
    struct rng rng;
};

/* Allocates and initialises a model. On failure the device's state tells why. Call training_close
 * even then. */
bool training_open(struct training *training, const struct benchmark_model *benchmark,
                   struct device *device, int batch, bool tiny);
void training_close(struct training *training);

/* Queues a forward and backward pass on the device. */
void training_gradients(struct training *training);
/* Queues a step of gradient descent with that learning rate. */
void training_update(struct training *training, float rate);
/* Returns the loss of the last pass, or NaN on failure. */
double training_loss(struct training *training);

#endif
