/* Layers of a neural network, recorded as they run so that their gradients can follow. Matrices are
 * row-major floats, a row for each item. */
#ifndef NN_TAPE_H
#define NN_TAPE_H

#include "base/diag.h"
#include "base/memory.h"

#include <stdint.h>

struct tensor {
    int rows, columns;
    float *value, *gradient; /* the second only on a tape that has gradients */
};

/* Its weights, [inputs][outputs], and then its biases. */
struct layer {
    size_t offset;
    int inputs, outputs;
};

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
    void *context;

    float *memory;
    size_t used, room;
    struct step *steps;
    int step_count;
};

/* Room is for the values and gradients of everything recorded at once; running out aborts. */
MUST_USE bool tape_open(struct tape *tape, size_t floats);
void tape_close(struct tape *tape);
void tape_rewind(struct tape *tape);

struct tensor tape_input(struct tape *tape, int rows, int columns); /* zeroed; has no gradient */
struct tensor tape_linear(struct tape *tape, struct tensor x, struct layer layer);
struct tensor tape_relu(struct tape *tape, struct tensor x);
/* A `y` of one row is added to every row of `x`. */
struct tensor tape_add(struct tape *tape, struct tensor x, struct tensor y);
struct tensor tape_mean(struct tape *tape, struct tensor x); /* of its rows */
/* Multi-head self-attention. A row holds its query, key and value. */
struct tensor tape_attention(struct tape *tape, struct tensor x, int heads);
/* Each row becomes the sum of those with an edge to it. The edges must outlive the pass back. */
struct tensor tape_message_pass(struct tape *tape, struct tensor x, const struct edge *edges,
                                int count);

/* Carries back whatever has been put into the gradients of the results. */
void tape_backward(struct tape *tape);

/* The softmax of those logits that are not -INFINITY, in place. */
void softmax(float *logits, int count);

#endif
