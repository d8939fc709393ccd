#include "profile/layers.h"

#include <stdlib.h>

enum { ALIGNMENT = 64 }; /* floats */

static size_t area(int rows, int columns)
{
    return (size_t)rows * (size_t)columns;
}

static float *take(const struct training *training, float *memory, size_t *taken, size_t count)
{
    size_t offset = *taken;
    *taken += training->tiny ? count : (count + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return memory ? memory + offset : NULL;
}

/* Uniform numbers of that deviation, or for 0 indexes. */
static void fill(struct training *training, float *at, size_t count, double deviation,
                 uint32_t below)
{
    struct device *device = training->device;
    union cell {
        float number;
        int32_t index;
    } *cells = training->stage == FILLING
                   ? device->ops->allocate_staging(device, count * sizeof *cells)
                   : NULL;
    if (!cells)
        return;
    for (size_t i = 0; i < count; i++)
        cells[i] =
            deviation > 0
                ? (union cell){(float)(deviation * sqrt(3) * (2 * rng_uniform(&training->rng) - 1))}
                : (union cell){.index = (int32_t)rng_below(&training->rng, below)};
    device->ops->copy(device, STREAM_COMPUTE, at, cells, count * sizeof *cells);
    device->ops->release_staging(device, cells);
}

struct device_tensor alloc_weights(struct training *training, int rows, int columns,
                                   double deviation)
{
    float *gradient = training->gradients ? training->gradients + training->weights_taken : NULL;
    float *value = take(training, training->weights, &training->weights_taken, area(rows, columns));
    fill(training, value, area(rows, columns), deviation, 0);
    return (struct device_tensor){value, gradient, rows, columns};
}

struct device_tensor alloc_data(struct training *training, int rows, int columns)
{
    float *value = take(training, training->scratch, &training->scratch_taken, area(rows, columns));
    fill(training, value, area(rows, columns), 1, 0);
    return (struct device_tensor){value, NULL, rows, columns};
}

const int32_t *alloc_indexes(struct training *training, size_t count, uint32_t below)
{
    float *at = take(training, training->scratch, &training->scratch_taken, count);
    fill(training, at, count, 0, below);
    return (const int32_t *)(void *)at;
}

struct device_tensor alloc_tensor(struct training *training, int rows, int columns)
{
    float *value = take(training, training->scratch, &training->scratch_taken, area(rows, columns));
    return (struct device_tensor){
        value, take(training, training->scratch, &training->scratch_taken, area(rows, columns)),
        rows, columns};
}

static struct operand matrix(const float *at, int pitch, bool transposed)
{
    return (struct operand){at, pitch, transposed, 0};
}

struct dense dense_forward(struct training *training, struct device_tensor in, int outputs,
                           bool relu)
{
    struct dense layer = {.in = in, .out = alloc_tensor(training, in.rows, outputs), .relu = relu};
    struct device *device = training->device;
    layer.weights = alloc_weights(training, in.columns, outputs, sqrt((1.0 + relu) / in.columns));
    layer.biases = alloc_weights(training, 1, outputs, 0.1);
    if (!is_running(training))
        return layer;
    device->ops->gemm(device, &(struct gemm){in.rows, outputs, in.columns, 1, 0,
                                             matrix(in.value, in.columns, false),
                                             matrix(layer.weights.value, outputs, false),
                                             matrix(layer.out.value, outputs, false), 1});
    device->ops->add_bias(device, layer.out.value, layer.biases.value, in.rows, outputs, relu);
    return layer;
}

void dense_backward(struct training *training, const struct dense *layer, bool adds)
{
    struct device *device = training->device;
    int rows = layer->in.rows, inputs = layer->in.columns, outputs = layer->out.columns;
    struct operand from = matrix(layer->out.gradient, outputs, false);
    if (!is_running(training))
        return;
    if (layer->relu)
        device->ops->mask(device, layer->out.gradient, layer->out.value, area(rows, outputs));
    device->ops->sum_columns(device, layer->biases.gradient, layer->out.gradient, NULL, rows,
                             outputs);
    device->ops->gemm(device, &(struct gemm){inputs, outputs, rows, 1, 0,
                                             matrix(layer->in.value, inputs, true), from,
                                             matrix(layer->weights.gradient, outputs, false), 1});
    if (layer->in.gradient)
        device->ops->gemm(device, &(struct gemm){rows, inputs, outputs, 1, adds, from,
                                                 matrix(layer->weights.value, outputs, true),
                                                 matrix(layer->in.gradient, inputs, false), 1});
}

void classify(struct training *training, struct device_tensor in, int classes)
{
    struct device *device = training->device;
    struct dense last = dense_forward(training, in, classes, false);
    training->labels = alloc_indexes(training, (size_t)in.rows, (uint32_t)classes);
    training->output = last.out;
    if (!is_running(training))
        return;
    device->ops->softmax(device, last.out.value, in.rows, classes);
    device->ops->label_gradient(device, last.out.gradient, last.out.value, training->labels,
                                in.rows, classes);
    dense_backward(training, &last, false);
}

static void pass(struct training *training)
{
    training->weights_taken = training->scratch_taken = 0;
    training->benchmark->pass(training);
}

bool training_open(struct training *training, const struct benchmark_model *benchmark,
                   struct device *device, int batch, bool tiny)
{
    const struct device_ops *ops = device->ops;
    *training = (struct training){benchmark, device, batch, tiny, .stage = MEASURING, .rng = {1}};
    pass(training);
    size_t bytes = (training->weight_count = training->weights_taken) * sizeof(float);
    training->weights = ops->allocate(device, bytes);
    training->gradients = ops->allocate(device, bytes);
    training->scratch = ops->allocate(device, training->scratch_taken * sizeof(float));
    if (device->state != DEVICE_OK)
        return false;
    ops->clear(device, training->weights, bytes);
    training->stage = FILLING;
    pass(training);
    training->stage = RUNNING;
    return ops->wait(device);
}

void training_close(struct training *training)
{
    struct device *device = training->device;
    device->ops->release(device, training->weights);
    device->ops->release(device, training->gradients);
    device->ops->release(device, training->scratch);
}

void training_gradients(struct training *training)
{
    training->device->ops->clear(training->device, training->gradients,
                                 training->weight_count * sizeof(float));
    pass(training);
}

void training_update(struct training *training, float rate)
{
    training->device->ops->combine(training->device, training->weights, 1, training->weights, -rate,
                                   training->gradients, training->weight_count);
}

double training_loss(struct training *training)
{
    struct device *device = training->device;
    struct device_tensor output = training->output;
    size_t count = area(output.rows, output.columns);
    float *values = calloc(count, sizeof *values);
    int32_t *labels = calloc((size_t)output.rows, sizeof *labels);
    double sum = values && labels ? 0 : NAN;
    if (sum == 0) {
        device->ops->copy(device, STREAM_COMPUTE, values, output.value, count * sizeof *values);
        if (training->labels)
            device->ops->copy(device, STREAM_COMPUTE, labels, training->labels,
                              (size_t)output.rows * sizeof *labels);
        sum = device->ops->wait(device) ? 0 : NAN;
    }
    for (size_t i = 0; values && labels && !isnan(sum) && i < count; i++)
        if (!training->labels)
            sum += (double)values[i] * values[i] / 2;
        else if ((int32_t)(i % (size_t)output.columns) == labels[i / (size_t)output.columns])
            sum -= log((double)values[i]);
    free(values);
    free(labels);
    return sum / output.rows;
}
