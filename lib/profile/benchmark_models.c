/* The five built-in workloads. */
#include "profile/layers.h"

static int sized(const struct training *training, int usual, int tiny)
{
    return training->tiny ? tiny : usual;
}

static void mlp(struct training *training)
{
    int width = sized(training, 1024, 7);
    struct device_tensor data = alloc_data(training, training->batch, sized(training, 784, 5));
    struct dense first = dense_forward(training, data, width, true);
    struct dense second = dense_forward(training, first.out, width, true);
    classify(training, second.out, 10);
    dense_backward(training, &second, false);
    dense_backward(training, &first, false);
}

/* A convolution is a dense layer over the unfolded windows. */
static void conv(struct training *training)
{
    enum { DEPTH = 3 };
    struct device *device = training->device;
    int side = sized(training, 32, 5), batch = training->batch;
    struct device_tensor images[DEPTH + 1] = {alloc_data(training, batch * side * side, 3)};
    struct windows windows[DEPTH];
    struct dense layers[DEPTH];
    for (int l = 0; l < DEPTH; l++) {
        int step = l ? 2 : 1, out_side = (side - 1) / step + 1;
        windows[l] = (struct windows){batch, side, images[l].columns, step, out_side};
        struct device_tensor patches =
            alloc_tensor(training, batch * out_side * out_side, 9 * images[l].columns);
        patches.gradient = l ? patches.gradient : NULL;
        if (is_running(training))
            device->ops->unfold(device, patches.value, images[l].value, windows[l]);
        layers[l] = dense_forward(training, patches, sized(training, 32 << l, 2 + l), true);
        images[l + 1] = layers[l].out;
        side = out_side;
    }
    struct device_tensor last = images[DEPTH];
    classify(training,
             (struct device_tensor){last.value, last.gradient, batch, side * side * last.columns},
             10);
    for (int l = DEPTH; is_running(training) && l--;) {
        dense_backward(training, &layers[l], false);
        if (l)
            device->ops->fold(device, images[l].gradient, layers[l].in.gradient, windows[l]);
    }
}

struct heads {
    int count, tokens, width; /* the last of one head */
    struct device_tensor parts, scores,
        mixed; /* the first holds queries, keys and values side by side */
};

enum part { QUERIES, KEYS, VALUES };

/* One head's columns of every sequence. */
static struct operand columns_of(const struct heads *heads, const float *at, int pitch, int first,
                                 bool transposed)
{
    return (struct operand){at + (ptrdiff_t)first * heads->width, pitch, transposed,
                            (int64_t)heads->tokens * pitch};
}

static struct operand part_of(const struct heads *heads, bool gradient, enum part part, int head,
                              bool transposed)
{
    return columns_of(heads, gradient ? heads->parts.gradient : heads->parts.value,
                      heads->parts.columns, (int)part * heads->count + head, transposed);
}

static struct operand scores_of(const struct heads *heads, bool gradient, int head, bool transposed)
{
    int64_t square = (int64_t)heads->tokens * heads->tokens;
    return (struct operand){(gradient ? heads->scores.gradient : heads->scores.value) +
                                head * square,
                            heads->tokens, transposed, heads->count * square};
}

/* A square result, from width deep; or one as wide as a head, from tokens deep. */
static void multiply(const struct training *training, const struct heads *heads, bool square,
                     float scale, struct operand a, struct operand b, struct operand c)
{
    training->device->ops->gemm(training->device,
                                &(struct gemm){heads->tokens, square ? heads->tokens : heads->width,
                                               square ? heads->width : heads->tokens, scale, 0, a,
                                               b, c, training->batch});
}

static void attend(const struct training *training, const struct heads *heads)
{
    float scale = 1 / sqrtf((float)heads->width);
    for (int h = 0; h < heads->count; h++)
        multiply(training, heads, true, scale, part_of(heads, false, QUERIES, h, false),
                 part_of(heads, false, KEYS, h, true), scores_of(heads, false, h, false));
    training->device->ops->softmax(training->device, heads->scores.value, heads->scores.rows,
                                   heads->tokens);
    for (int h = 0; h < heads->count; h++)
        multiply(training, heads, false, 1, scores_of(heads, false, h, false),
                 part_of(heads, false, VALUES, h, false),
                 columns_of(heads, heads->mixed.value, heads->mixed.columns, h, false));
}

static void attend_backward(const struct training *training, const struct heads *heads)
{
    float scale = 1 / sqrtf((float)heads->width);
    for (int h = 0; h < heads->count; h++) {
        struct operand from =
            columns_of(heads, heads->mixed.gradient, heads->mixed.columns, h, false);
        multiply(training, heads, true, 1, from, part_of(heads, false, VALUES, h, true),
                 scores_of(heads, true, h, false));
        multiply(training, heads, false, 1, scores_of(heads, false, h, true), from,
                 part_of(heads, true, VALUES, h, false));
    }
    training->device->ops->softmax_backward(training->device, heads->scores.gradient,
                                            heads->scores.value, heads->scores.rows, heads->tokens);
    for (int h = 0; h < heads->count; h++) {
        multiply(training, heads, false, scale, scores_of(heads, true, h, false),
                 part_of(heads, false, KEYS, h, false), part_of(heads, true, QUERIES, h, false));
        multiply(training, heads, false, scale, scores_of(heads, true, h, true),
                 part_of(heads, false, QUERIES, h, false), part_of(heads, true, KEYS, h, false));
    }
}

/* One transformer block, without normalisation, and a class for each token. */
static void attention(struct training *training)
{
    struct device *device = training->device;
    struct heads heads = {sized(training, 4, 2), sized(training, 64, 3),
                          .width = sized(training, 64, 2)};
    int rows = training->batch * heads.tokens, width = heads.count * heads.width;
    size_t count = (size_t)rows * (size_t)width;
    struct device_tensor data = alloc_data(training, rows, width);
    struct dense parts = dense_forward(training, data, 3 * width, false);
    heads.parts = parts.out;
    heads.scores = alloc_tensor(training, rows * heads.count, heads.tokens);
    heads.mixed = alloc_tensor(training, rows, width);
    if (is_running(training))
        attend(training, &heads);
    struct dense joined = dense_forward(training, heads.mixed, width, false);
    if (is_running(training))
        device->ops->combine(device, joined.out.value, 1, joined.out.value, 1, data.value, count);
    struct dense wide = dense_forward(training, joined.out, 4 * width, true);
    struct dense narrow = dense_forward(training, wide.out, width, false);
    if (is_running(training))
        device->ops->combine(device, narrow.out.value, 1, narrow.out.value, 1, joined.out.value,
                             count);
    classify(training, narrow.out, sized(training, 100, 5));
    if (!is_running(training))
        return;
    device->ops->copy(device, STREAM_COMPUTE, joined.out.gradient, narrow.out.gradient,
                      count * sizeof(float));
    dense_backward(training, &narrow, false);
    dense_backward(training, &wide, true);
    dense_backward(training, &joined, false);
    attend_backward(training, &heads);
    dense_backward(training, &parts, false);
}

static void embedding(struct training *training)
{
    struct device *device = training->device;
    int size = sized(training, 32, 3), width = sized(training, 64, 4);
    struct device_tensor table =
        alloc_weights(training, sized(training, 1 << 16, 9), width, 1 / sqrt(size));
    struct bags bags = {
        alloc_indexes(training, (size_t)training->batch * (size_t)size, (uint32_t)table.rows),
        training->batch, size, width};
    struct device_tensor sums = alloc_tensor(training, training->batch, width);
    if (is_running(training))
        device->ops->gather(device, sums.value, table.value, bags);
    struct dense top = dense_forward(training, sums, 2 * width, true);
    classify(training, top.out, 2);
    dense_backward(training, &top, false);
    if (is_running(training))
        device->ops->scatter(device, table.gradient, sums.gradient, bags);
}

/* One weight for each column, and a few operations for each float that moves. */
static void stream(struct training *training)
{
    struct device *device = training->device;
    int rows = training->batch, width = sized(training, 1 << 18, 6);
    struct device_tensor data = alloc_data(training, rows, width),
                         weights = alloc_weights(training, 1, width, 1);
    struct device_tensor out = training->output = alloc_tensor(training, rows, width);
    if (!is_running(training))
        return;
    device->ops->scale_columns(device, out.value, data.value, weights.value, rows, width);
    device->ops->combine(device, out.value, 1, out.value, -1, data.value,
                         (size_t)rows * (size_t)width);
    device->ops->combine(device, out.gradient, 1 / (float)rows, out.value, 0, out.value,
                         (size_t)rows * (size_t)width);
    device->ops->sum_columns(device, weights.gradient, out.gradient, data.value, rows, width);
}

const struct benchmark_model benchmark_models[] = {
    {"mlp", "three dense layers, 1,024 wide", {64, 256, 1024}, mlp},
    {"conv", "three 3 x 3 convolutions on images of 32 x 32", {16, 64, 256}, conv},
    {"attention", "a transformer block, 256 wide, on 64 tokens", {8, 32, 128}, attention},
    {"embedding", "bags of 32 from a table of 65,536 x 64", {256, 1024, 4096}, embedding},
    {"stream", "an element-wise layer, bound by memory", {8, 32, 128}, stream},
    {0},
};
