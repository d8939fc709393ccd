#include "nn/tape.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

enum { MOST_STEPS = 1024 };

struct step {
    void (*backward)(const struct tape *tape, const struct step *step);
    struct tensor out, x, y;
    struct layer layer;
    const struct edge *edges;
    int count; /* of edges, or heads */
};

bool tape_open(struct tape *tape, size_t floats)
{
    *tape = (struct tape){.memory = mem_alloc(floats * sizeof(float)),
                          .room = floats,
                          .steps = mem_alloc(MOST_STEPS * sizeof(struct step))};
    return tape->memory && tape->steps;
}

void tape_close(struct tape *tape)
{
    mem_free(tape->memory);
    mem_free(tape->steps);
}

void tape_rewind(struct tape *tape)
{
    tape->used = 0;
    tape->step_count = 0;
}

static size_t area(struct tensor x)
{
    return (size_t)x.rows * (size_t)x.columns;
}

static float *row_of(float *matrix, int columns, int row)
{
    return matrix + (size_t)row * (size_t)columns;
}

struct tensor tape_input(struct tape *tape, int rows, int columns)
{
    struct tensor x = {rows, columns, tape->memory + tape->used, NULL};
    tape->failed |= area(x) > tape->room - tape->used;
    if (tape->failed)
        return (struct tensor){0};
    tape->used += area(x);
    memset(x.value, 0, area(x) * sizeof(float));
    return x;
}

/* Makes the step's output, and keeps the step for the backward pass. Check tape->failed. */
static struct tensor record(struct tape *tape, int rows, int columns, struct step step)
{
    tape->failed |= tape->gradients && tape->step_count == MOST_STEPS;
    step.out = tape_input(tape, rows, columns);
    if (tape->gradients)
        step.out.gradient = tape_input(tape, rows, columns).value;
    if (tape->failed)
        return (struct tensor){0};
    if (tape->gradients)
        tape->steps[tape->step_count++] = step;
    return step.out;
}

typedef float four_floats __attribute__((vector_size(16), aligned(4), may_alias));

static inline void add_scaled(float *restrict sum, float factor, const float *restrict x,
                              size_t count)
{
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        *(four_floats *)(sum + i) += factor * *(const four_floats *)(x + i);
    for (; i < count; i++)
        sum[i] += factor * x[i];
}

static float dot(const float *x, const float *y, int count)
{
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += x[i] * y[i];
    return sum;
}

/* Adds row i of the product to that of c. Sixteen columns at a time stay in registers. */
static void multiply_row(const struct product *p, int i)
{
    const float *a = p->a + (p->a_transposed ? i : (ptrdiff_t)i * p->k);
    ptrdiff_t a_step = p->a_transposed ? p->m : 1;
    float *row = row_of(p->c, p->n, i);
    int j = 0;
    for (; !p->b_transposed && j + 16 <= p->n; j += 16) {
        four_floats *c = (four_floats *)(row + j), c0 = c[0], c1 = c[1], c2 = c[2], c3 = c[3];
        for (ptrdiff_t l = 0; l < p->k; l++) {
            const four_floats *b = (const four_floats *)(p->b + l * p->n + j);
            c0 += a[l * a_step] * b[0];
            c1 += a[l * a_step] * b[1];
            c2 += a[l * a_step] * b[2];
            c3 += a[l * a_step] * b[3];
        }
        c[0] = c0, c[1] = c1, c[2] = c2, c[3] = c3;
    }
    for (; j < p->n; j++)
        for (ptrdiff_t l = 0; l < p->k; l++)
            row[j] +=
                a[l * a_step] * p->b[p->b_transposed ? (ptrdiff_t)j * p->k + l : l * p->n + j];
}

static void multiply(const struct tape *tape, struct product p)
{
    if (tape->multiply) {
        tape->multiply(tape->context, &p);
        return;
    }
    for (int i = 0; i < p.m; i++)
        multiply_row(&p, i);
}

static size_t biases_of(struct layer layer)
{
    return layer.offset + (size_t)layer.inputs * (size_t)layer.outputs;
}

static void linear_backward(const struct tape *tape, const struct step *step)
{
    struct layer layer = step->layer;
    float *from = step->out.gradient;
    multiply(tape, (struct product){layer.inputs, layer.outputs, step->x.rows, step->x.value, from,
                                    true, false, tape->gradients + layer.offset});
    for (int r = 0; r < step->x.rows; r++)
        add_scaled(tape->gradients + biases_of(layer), 1, row_of(from, layer.outputs, r),
                   (size_t)layer.outputs);
    if (step->x.gradient)
        multiply(tape,
                 (struct product){step->x.rows, layer.inputs, layer.outputs, from,
                                  tape->weights + layer.offset, false, true, step->x.gradient});
}

struct tensor tape_linear(struct tape *tape, struct tensor x, struct layer layer)
{
    struct tensor out =
        record(tape, x.rows, layer.outputs, (struct step){linear_backward, .x = x, .layer = layer});
    if (tape->failed)
        return out;
    for (int r = 0; r < x.rows; r++)
        memcpy(row_of(out.value, out.columns, r), tape->weights + biases_of(layer),
               (size_t)out.columns * sizeof(float));
    multiply(tape, (struct product){x.rows, layer.outputs, layer.inputs, x.value,
                                    tape->weights + layer.offset, false, false, out.value});
    return out;
}

typedef int32_t four_words __attribute__((vector_size(16)));

/* Adds each x whose test is positive. A branch would be mispredicted half of the time. */
static void add_if_positive(float *restrict sum, const float *x, const float *test, size_t count)
{
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        four_words positive = *(const four_floats *)(test + i) > 0;
        *(four_floats *)(sum + i) +=
            (four_floats)((four_words) * (const four_floats *)(x + i) & positive);
    }
    for (; i < count; i++)
        sum[i] += test[i] > 0 ? x[i] : 0;
}

static void relu_backward(const struct tape *tape, const struct step *step)
{
    (void)tape;
    add_if_positive(step->x.gradient, step->out.gradient, step->x.value, area(step->x));
}

struct tensor tape_relu(struct tape *tape, struct tensor x)
{
    struct tensor out = record(tape, x.rows, x.columns, (struct step){relu_backward, .x = x});
    if (tape->failed)
        return out;
    add_if_positive(out.value, x.value, x.value, area(x));
    return out;
}

static void add_backward(const struct tape *tape, const struct step *step)
{
    (void)tape;
    int columns = step->x.columns;
    add_scaled(step->x.gradient, 1, step->out.gradient, area(step->x));
    for (int r = 0; r < step->x.rows; r++)
        add_scaled(row_of(step->y.gradient, columns, r % step->y.rows), 1,
                   row_of(step->out.gradient, columns, r), (size_t)columns);
}

struct tensor tape_add(struct tape *tape, struct tensor x, struct tensor y)
{
    struct tensor out =
        record(tape, x.rows, x.columns, (struct step){add_backward, .x = x, .y = y});
    if (tape->failed)
        return out;
    memcpy(out.value, x.value, area(x) * sizeof(float));
    for (int r = 0; r < x.rows; r++)
        add_scaled(row_of(out.value, x.columns, r), 1, row_of(y.value, x.columns, r % y.rows),
                   (size_t)x.columns);
    return out;
}

static void mean_backward(const struct tape *tape, const struct step *step)
{
    (void)tape;
    for (int r = 0; r < step->x.rows; r++)
        add_scaled(row_of(step->x.gradient, step->x.columns, r), 1 / (float)step->x.rows,
                   step->out.gradient, (size_t)step->x.columns);
}

struct tensor tape_mean(struct tape *tape, struct tensor x)
{
    struct tensor out = record(tape, 1, x.columns, (struct step){mean_backward, .x = x});
    if (tape->failed)
        return out;
    for (int r = 0; r < x.rows; r++)
        add_scaled(out.value, 1 / (float)x.rows, row_of(x.value, x.columns, r), (size_t)x.columns);
    return out;
}

void softmax(float *logits, int count)
{
    float largest = -INFINITY, sum = 0;
    for (int i = 0; i < count; i++)
        largest = logits[i] > largest ? logits[i] : largest;
    for (int i = 0; i < count; i++)
        sum += logits[i] = expf(logits[i] - largest);
    for (int i = 0; i < count; i++)
        logits[i] /= sum;
}

enum part { QUERY, KEY, VALUE };

static float *part_of(float *matrix, struct tensor x, int width, int row, enum part part, int head)
{
    return row_of(matrix, x.columns, row) + (ptrdiff_t)part * (x.columns / 3) +
           (ptrdiff_t)head * width;
}

/* step->y has the weights, by head and query. */
static void attention_backward(const struct tape *tape, const struct step *step)
{
    (void)tape;
    struct tensor x = step->x;
    int width = step->out.columns / step->count;
    for (int at = 0; at < step->count * x.rows; at++) {
        int head = at / x.rows, i = at % x.rows;
        const float *weights = row_of(step->y.value, x.rows, at);
        const float *from =
            row_of(step->out.gradient, step->out.columns, i) + (ptrdiff_t)head * width;
        float mean = dot(
            from, row_of(step->out.value, step->out.columns, i) + (ptrdiff_t)head * width, width);
        for (int j = 0; j < x.rows; j++) {
            float score = weights[j] *
                          (dot(from, part_of(x.value, x, width, j, VALUE, head), width) - mean) /
                          sqrtf((float)width);
            add_scaled(part_of(x.gradient, x, width, j, VALUE, head), weights[j], from,
                       (size_t)width);
            add_scaled(part_of(x.gradient, x, width, i, QUERY, head), score,
                       part_of(x.value, x, width, j, KEY, head), (size_t)width);
            add_scaled(part_of(x.gradient, x, width, j, KEY, head), score,
                       part_of(x.value, x, width, i, QUERY, head), (size_t)width);
        }
    }
}

struct tensor tape_attention(struct tape *tape, struct tensor x, int heads)
{
    struct tensor all = tape_input(tape, heads * x.rows, x.rows);
    struct tensor out = record(tape, x.rows, x.columns / 3,
                               (struct step){attention_backward, .x = x, .y = all, .count = heads});
    if (tape->failed)
        return out;
    int width = out.columns / heads;
    for (int at = 0; at < heads * x.rows; at++) {
        int head = at / x.rows, i = at % x.rows;
        float *weights = row_of(all.value, x.rows, at);
        for (int j = 0; j < x.rows; j++)
            weights[j] = dot(part_of(x.value, x, width, i, QUERY, head),
                             part_of(x.value, x, width, j, KEY, head), width) /
                         sqrtf((float)width);
        softmax(weights, x.rows);
        for (int j = 0; j < x.rows; j++)
            add_scaled(row_of(out.value, out.columns, i) + (ptrdiff_t)head * width, weights[j],
                       part_of(x.value, x, width, j, VALUE, head), (size_t)width);
    }
    return out;
}

static void message_pass_backward(const struct tape *tape, const struct step *step)
{
    (void)tape;
    int columns = step->x.columns;
    for (const struct edge *edge = step->edges; edge < step->edges + step->count; edge++)
        add_scaled(row_of(step->x.gradient, columns, edge->from), 1,
                   row_of(step->out.gradient, columns, edge->to), (size_t)columns);
}

struct tensor tape_message_pass(struct tape *tape, struct tensor x, const struct edge *edges,
                                int count)
{
    struct tensor out =
        record(tape, x.rows, x.columns,
               (struct step){message_pass_backward, .x = x, .edges = edges, .count = count});
    if (tape->failed)
        return out;
    for (const struct edge *edge = edges; edge < edges + count; edge++)
        add_scaled(row_of(out.value, x.columns, edge->to), 1,
                   row_of(x.value, x.columns, edge->from), (size_t)x.columns);
    return out;
}

void tape_backward(struct tape *tape)
{
    for (int s = tape->failed ? 0 : tape->step_count; s--;)
        tape->steps[s].backward(tape, &tape->steps[s]);
}
