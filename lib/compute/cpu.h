/* The CPU as a device. OpenMP threads share each kernel, and each calls OpenBLAS for its part of a
 * product. OpenBLAS's own threads stay idle, since two pools would fight for the cores. */
#ifndef COMPUTE_CPU_H
#define COMPUTE_CPU_H

#include "compute/device.h"

extern const struct device_ops cpu_ops;

/* Multiplies by one plain call of OpenBLAS on `threads` of its own threads, for comparison. It sets
 * a count that the whole process shares, so no other product may run meanwhile. */
void cpu_vendor_gemm(struct device *device, const struct gemm *gemm, int threads);

/* Whether the build has OpenMP. Without it, everything runs on one thread. */
bool cpu_has_threads(void);
/* Stores the processor's model name. */
void cpu_name(char *name, size_t room);

#endif
