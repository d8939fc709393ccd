/* Private to the CPU back end. The kernels are described in device.h. */
#ifndef COMPUTE_CPU_KERNELS_H
#define COMPUTE_CPU_KERNELS_H

#include "compute/device.h"

/* Returns how many threads are worth using for that many floats. */
int cpu_threads_for(const struct device *device, size_t floats);

void cpu_combine(struct device *device, float *out, float a, const float *x, float b,
                 const float *y, size_t count);
void cpu_add_bias(struct device *device, float *x, const float *bias, int rows, int columns,
                  bool relu);
void cpu_mask(struct device *device, float *gradient, const float *output, size_t count);
void cpu_scale_columns(struct device *device, float *out, const float *x, const float *factors,
                       int rows, int columns);
void cpu_sum_columns(struct device *device, float *sums, const float *x, const float *y, int rows,
                     int columns);
void cpu_softmax(struct device *device, float *x, int rows, int columns);
void cpu_softmax_backward(struct device *device, float *gradient, const float *output, int rows,
                          int columns);
void cpu_label_gradient(struct device *device, float *gradient, const float *probabilities,
                        const int32_t *labels, int rows, int columns);
void cpu_unfold(struct device *device, float *patches, const float *images, struct windows windows);
void cpu_fold(struct device *device, float *images, const float *patches, struct windows windows);
void cpu_gather(struct device *device, float *sums, const float *table, struct bags bags);
void cpu_scatter(struct device *device, float *table, const float *sums, struct bags bags);

#endif
