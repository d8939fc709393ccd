/* Layers of a neural network, recorded as they run so that their gradients can follow. Matrices are
 * row-major floats, a row for each item. */
#ifndef NN_TAPE_H
#define NN_TAPE_H

#include "base/diag.h"
#include "base/memory.h"

#include <stdint.h>

struct tensor {
    int rows, columns;
    float *value;
    float *gradient; /* NULL for an input, and on a tape without gradients */
};

/* A linear layer. At `offset` are its weights, [inputs][outputs], and then its biases. */
struct layer {
    size_t offset;
    int inputs, outputs;
};

/* A directed edge between two rows. */
struct edge {
    int from, to;
};

/* c (m x n) += a (m x k) b (k x n), either of which may be stored transposed. */
struct product {
    int m, n, k;
    const float *a, *b;
    bool a_transposed, b_transposed;
    float *c;
};

struct tape {
    const float *weights;
    float *gradients; /* beside the weights, and added to; NULL to run forward only */
    void (*multiply)(void *context, const struct product *product); /* NULL: plain C */
    void *context;                                                  /* for multiply */

    float *memory;      /* for the values and gradients of all tensors */
    size_t used, room;  /* in floats */
    struct step *steps; /* the operations so far, on a tape with gradients */
    int step_count;
    bool failed; /* it ran out of room; from then on every operation returns an empty tensor */
};

/* Makes a tape with room for that many floats. False when out of memory. Close it either way. */
MUST_USE bool tape_open(struct tape *tape, size_t floats);
void tape_close(struct tape *tape);
/* Forgets all tensors and operations. A tape that has failed stays failed. */
void tape_rewind(struct tape *tape);

/* A tensor of zeros for the caller to fill. */
struct tensor tape_input(struct tape *tape, int rows, int columns);
/* Multiplies each row by the layer's weights and adds its biases. */
struct tensor tape_linear(struct tape *tape, struct tensor x, struct layer layer);
/* Replaces negative values by 0. */
struct tensor tape_relu(struct tape *tape, struct tensor x);
/* The sum of two tensors. A `y` of one row is added to every row of `x`. */
struct tensor tape_add(struct tape *tape, struct tensor x, struct tensor y);
/* The mean of the rows. */
struct tensor tape_mean(struct tape *tape, struct tensor x);
/* Multi-head self-attention. A row holds its query, key and value. */
struct tensor tape_attention(struct tape *tape, struct tensor x, int heads);
/* Each row becomes the sum of those with an edge to it. The edges must outlive tape_backward. */
struct tensor tape_message_pass(struct tape *tape, struct tensor x, const struct edge *edges,
                                int count);

/* Backpropagates the gradients that the caller has put on the results. */
void tape_backward(struct tape *tape);

/* The softmax of those logits that are not -INFINITY, in place. */
void softmax(float *logits, int count);

#endif
