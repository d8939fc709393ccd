/* The kernels of a training step on the CPU. They are the reference against which the CUDA kernels
 * are tested, and so share no code with them. */
#include "compute/cpu_kernels.h"

#include <math.h>
#include <string.h>

/* Most kernels ask the device only for its threads. NOLINTBEGIN(misc-unused-parameters) */
#ifndef _OPENMP
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif

enum { COLUMN_BLOCK = 256 };

static size_t area(int rows, int columns)
{
    return (size_t)rows * (size_t)columns;
}

void cpu_combine(struct device *device, float *out, float a, const float *x, float b,
                 const float *y, size_t count)
{
#pragma omp parallel for simd num_threads(cpu_threads_for(device, count))
    for (size_t i = 0; i < count; i++)
        out[i] = a * x[i] + b * y[i];
}

void cpu_add_bias(struct device *device, float *x, const float *bias, int rows, int columns,
                  bool relu)
{
    float least = relu ? 0 : -INFINITY;
#pragma omp parallel for num_threads(cpu_threads_for(device, area(rows, columns)))
    for (int r = 0; r < rows; r++) {
        float *row = x + area(r, columns);
#pragma omp simd
        for (int c = 0; c < columns; c++) {
            float sum = row[c] + bias[c];
            row[c] = sum < least ? least : sum;
        }
    }
}

void cpu_mask(struct device *device, float *gradient, const float *output, size_t count)
{
#pragma omp parallel for simd num_threads(cpu_threads_for(device, count))
    for (size_t i = 0; i < count; i++) {
        float passed = gradient[i];
        gradient[i] = output[i] > 0 ? passed : 0;
    }
}

void cpu_scale_columns(struct device *device, float *out, const float *x, const float *factors,
                       int rows, int columns)
{
#pragma omp parallel num_threads(cpu_threads_for(device, area(rows, columns)))
    for (int r = 0; r < rows; r++) {
        size_t row = area(r, columns);
#pragma omp for simd nowait
        for (int c = 0; c < columns; c++)
            out[row + c] = x[row + c] * factors[c];
    }
}

static void add_products(float *sums, const float *x, const float *y, int count)
{
    if (y) {
#pragma omp simd
        for (int c = 0; c < count; c++)
            sums[c] += x[c] * y[c];
    } else {
#pragma omp simd
        for (int c = 0; c < count; c++)
            sums[c] += x[c];
    }
}

/* Threads own columns, so that the sums do not depend on their number. */
void cpu_sum_columns(struct device *device, float *sums, const float *x, const float *y, int rows,
                     int columns)
{
#pragma omp parallel for num_threads(cpu_threads_for(device, area(rows, columns)))
    for (int first = 0; first < columns; first += COLUMN_BLOCK) {
        int count = columns - first < COLUMN_BLOCK ? columns - first : COLUMN_BLOCK;
        for (size_t at = (size_t)first; at < area(rows, columns); at += (size_t)columns)
            add_products(sums + first, x + at, y ? y + at : NULL, count);
    }
}

void cpu_softmax(struct device *device, float *x, int rows, int columns)
{
#pragma omp parallel for num_threads(cpu_threads_for(device, 8 * area(rows, columns)))
    for (int r = 0; r < rows; r++) {
        float *row = x + area(r, columns), largest = row[0], sum = 0;
        for (int c = 1; c < columns; c++)
            largest = row[c] > largest ? row[c] : largest;
        for (int c = 0; c < columns; c++)
            sum += row[c] = expf(row[c] - largest);
#pragma omp simd
        for (int c = 0; c < columns; c++)
            row[c] /= sum;
    }
}

void cpu_softmax_backward(struct device *device, float *gradient, const float *output, int rows,
                          int columns)
{
#pragma omp parallel for num_threads(cpu_threads_for(device, area(rows, columns)))
    for (int r = 0; r < rows; r++) {
        float *row = gradient + area(r, columns), mean = 0;
        const float *weights = output + area(r, columns);
#pragma omp simd reduction(+ : mean)
        for (int c = 0; c < columns; c++)
            mean += row[c] * weights[c];
#pragma omp simd
        for (int c = 0; c < columns; c++)
            row[c] = weights[c] * (row[c] - mean);
    }
}

void cpu_label_gradient(struct device *device, float *gradient, const float *probabilities,
                        const int32_t *labels, int rows, int columns)
{
    float share = 1 / (float)rows;
    cpu_combine(device, gradient, share, probabilities, 0, probabilities, area(rows, columns));
    for (int r = 0; r < rows; r++)
        gradient[area(r, columns) + labels[r]] -= share;
}

/* Where in its image the pixel under a window's `tap` (0 to 8) starts, or -1 in the border. */
static ptrdiff_t pixel_under(struct windows windows, int window, int tap)
{
    int y = window / windows.out_side * windows.step + tap / 3 - 1;
    int x = window % windows.out_side * windows.step + tap % 3 - 1;
    if (y < 0 || y >= windows.side || x < 0 || x >= windows.side)
        return -1;
    return (ptrdiff_t)area(y * windows.side + x, windows.channels);
}

void cpu_unfold(struct device *device, float *patches, const float *images, struct windows windows)
{
    int taps = 9 * windows.out_side * windows.out_side, channels = windows.channels;
#pragma omp parallel for num_threads(cpu_threads_for(device, windows.count *area(taps, channels)))
    for (int i = 0; i < windows.count; i++) {
        const float *image = images + i * area(windows.side * windows.side, channels);
        float *out = patches + i * area(taps, channels);
        for (int tap = 0; tap < taps; tap++, out += channels) {
            ptrdiff_t pixel = pixel_under(windows, tap / 9, tap % 9);
            if (pixel < 0)
                memset(out, 0, (size_t)channels * sizeof *out);
            else
                memcpy(out, image + pixel, (size_t)channels * sizeof *out);
        }
    }
}

void cpu_fold(struct device *device, float *images, const float *patches, struct windows windows)
{
    int taps = 9 * windows.out_side * windows.out_side, channels = windows.channels;
    size_t floats = area(windows.side * windows.side, channels);
#pragma omp parallel for num_threads(cpu_threads_for(device, windows.count *area(taps, channels)))
    for (int i = 0; i < windows.count; i++) {
        float *image = images + i * floats;
        const float *in = patches + i * area(taps, channels);
        memset(image, 0, floats * sizeof *image);
        for (int tap = 0; tap < taps; tap++, in += channels) {
            ptrdiff_t pixel = pixel_under(windows, tap / 9, tap % 9);
            if (pixel >= 0)
                add_products(image + pixel, in, NULL, channels);
        }
    }
}

void cpu_gather(struct device *device, float *sums, const float *table, struct bags bags)
{
#pragma omp parallel for num_threads(                                                              \
    cpu_threads_for(device, bags.count *area(bags.size, bags.width)))
    for (int bag = 0; bag < bags.count; bag++) {
        float *sum = sums + area(bag, bags.width);
        const int32_t *rows = bags.rows + area(bag, bags.size);
        memset(sum, 0, (size_t)bags.width * sizeof *sum);
        for (int i = 0; i < bags.size; i++)
            add_products(sum, table + area(rows[i], bags.width), NULL, bags.width);
    }
}

/* Threads own rows of the table, so none needs a lock. */
void cpu_scatter(struct device *device, float *table, const float *sums, struct bags bags)
{
    int owners = cpu_threads_for(device, bags.count * area(bags.size, bags.width));
#pragma omp parallel for num_threads(owners)
    for (int owner = 0; owner < owners; owner++)
        for (size_t i = 0; i < area(bags.count, bags.size); i++)
            if (bags.rows[i] % owners == owner)
                add_products(table + area(bags.rows[i], bags.width),
                             sums + i / bags.size * bags.width, NULL, bags.width);
}
/* NOLINTEND(misc-unused-parameters) */
