/* What the benchmark models are made of. Until a training is RUNNING, these only take memory. */
#ifndef PROFILE_LAYERS_H
#define PROFILE_LAYERS_H

#include "profile/training.h"

/* With random values of about that deviation. */
struct tensor alloc_weights(struct training *training, int rows, int columns, double deviation);
struct tensor alloc_data(struct training *training, int rows,
                         int columns); /* random; no gradient */
const int32_t *alloc_indexes(struct training *training, size_t count, uint32_t below);
struct tensor alloc_tensor(struct training *training, int rows, int columns);

static inline bool is_running(const struct training *training)
{
    return training->stage == RUNNING;
}

struct dense {
    struct tensor in, out, weights, biases;
    bool relu;
};

struct dense dense_forward(struct training *training, struct tensor in, int outputs, bool relu);
/* Sets the gradient of the input, or with `adds` adds to it. */
void dense_backward(struct training *training, const struct dense *layer, bool adds);
/* A last layer with softmax and cross-entropy against random labels, forward and back. */
void classify(struct training *training, struct tensor in, int classes);

#endif
