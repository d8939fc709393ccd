/* The layers of the benchmark models. Until a training is RUNNING, these functions only lay out
 * memory. */
#ifndef PROFILE_LAYERS_H
#define PROFILE_LAYERS_H

#include "profile/training.h"

/* Allocates weights, filled at random with that standard deviation. */
struct device_tensor alloc_weights(struct training *training, int rows, int columns,
                                   double deviation);
/* Allocates random input data, which has no gradient. */
struct device_tensor alloc_data(struct training *training, int rows, int columns);
/* Allocates random indexes that are less than `below`. */
const int32_t *alloc_indexes(struct training *training, size_t count, uint32_t below);
/* Allocates an intermediate result and its gradient. */
struct device_tensor alloc_tensor(struct training *training, int rows, int columns);

static inline bool is_running(const struct training *training)
{
    return training->stage == RUNNING;
}

/* A fully connected layer. */
struct dense {
    struct device_tensor in, out, weights, biases;
    bool relu; /* a ReLU follows it */
};

/* Allocates a fully connected layer and runs it forward. */
struct dense dense_forward(struct training *training, struct device_tensor in, int outputs,
                           bool relu);
/* Sets the gradient of the input, or with `adds` adds to it. */
void dense_backward(struct training *training, const struct dense *layer, bool adds);
/* Runs a last layer with softmax and cross-entropy against random labels, forward and backward. */
void classify(struct training *training, struct device_tensor in, int classes);

#endif
