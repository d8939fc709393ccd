/* The built-in workloads: their gradients, on both back ends, and that they learn. */
#include "../support/check.h"
#include "../support/devices.h"

#include "profile/training.h"

static float read_float(struct device *device, const float *at)
{
    float value;
    device->ops->copy(device, STREAM_COMPUTE, &value, at, sizeof value);
    CHECK(device->ops->wait(device));
    return value;
}

static double loss_with(struct training *training, size_t at, float weight)
{
    struct device *device = training->device;
    device->ops->copy(device, STREAM_COMPUTE, training->weights + at, &weight, sizeof weight);
    training_gradients(training);
    return training_loss(training);
}

static double slope(struct training *training, size_t at, float step)
{
    float weight = read_float(training->device, training->weights + at);
    double rise = loss_with(training, at, weight + step);
    rise -= loss_with(training, at, weight - step);
    loss_with(training, at, weight);
    return rise / (2 * step);
}

/* A step may cross a rectifier's corner, so a shorter one is tried before giving up. */
static void check_gradients(enum backend_choice choice, size_t stride)
{
    for (const struct benchmark_model *benchmark = benchmark_models; benchmark->name; benchmark++) {
        struct device *device = test_device(choice);
        struct training training;
        double largest = 0;
        CHECK(training_open(&training, benchmark, device, 3, true));
        training_gradients(&training);
        for (size_t at = 0; at < training.weight_count; at += stride) {
            double gradient = read_float(device, training.gradients + at);
            double tolerance = 5e-4 + 0.01 * fabs(gradient);
            check_context("%s, weight %zu", benchmark->name, at);
            if (!(fabs(slope(&training, at, 4e-3F) - gradient) <= tolerance))
                CHECK_NEAR(slope(&training, at, 4e-4F), gradient, 2 * tolerance);
            largest = fmax(largest, fabs(gradient));
        }
        CHECK(largest > 0.02);
        training_close(&training);
        device->ops->close(device);
    }
}

TEST(gradients_on_the_cpu_pass_a_finite_difference_check)
{
    check_gradients(BACKEND_CPU, 1);
}

TEST(so_do_those_of_the_cuda_kernels)
{
    check_gradients(BACKEND_CUDA, 7);
}

TEST(training_lowers_the_loss)
{
    for (const struct benchmark_model *benchmark = benchmark_models; benchmark->name; benchmark++) {
        struct device *device = test_device(BACKEND_CPU);
        struct training training;
        CHECK(training_open(&training, benchmark, device, 4, true));
        training_gradients(&training);
        double first = training_loss(&training);
        for (int step = 0; step < 100; step++) {
            training_update(&training, 0.02F);
            training_gradients(&training);
        }
        check_context("%s", benchmark->name);
        CHECK(training_loss(&training) < 0.8 * first);
        training_close(&training);
        device->ops->close(device);
    }
}
