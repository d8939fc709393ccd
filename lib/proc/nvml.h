/* The machine's GPUs, through the driver's libnvidia-ml.so.1, which is loaded at run time.
 * Tested against a mock of that library, and untested on a GPU. */
#ifndef PROC_NVML_H
#define PROC_NVML_H

#include "base/diag.h"

/* A GPU, or a MIG slice of one. */
struct nvml_gpu {
    char name[96];    /* "NVIDIA A100-SXM4-80GB"; a slice's ends as in "MIG 1g.10gb" */
    char uuid[96];    /* "GPU-..." or "MIG-...", as CUDA_VISIBLE_DEVICES takes it */
    double memory_gb; /* in GiB; 0 if unknown */
    void *handle;     /* the library's */
};

struct nvml;

/* Loads the library and lists the GPUs. Without a working driver, returns NULL and says in `diag`
 * what is missing. */
struct nvml *nvml_open(struct diag *diag);
/* Unloads the library. NULL is allowed. */
void nvml_close(struct nvml *nvml);

/* The number of whole GPUs that this process may use, whatever CUDA_VISIBLE_DEVICES says. */
size_t nvml_count(const struct nvml *nvml);
/* One of those GPUs, in the order of the PCI bus. */
const struct nvml_gpu *nvml_gpu(const struct nvml *nvml, size_t position);
/* Finds the GPU or slice that an entry of CUDA_VISIBLE_DEVICES names: a UUID, a unique prefix of
 * one, or a position as CUDA counts under CUDA_DEVICE_ORDER=PCI_BUS_ID. NULL if there is none. */
const struct nvml_gpu *nvml_find(const struct nvml *nvml, const char *entry);

/* Reads the energy that the whole GPU has used since the driver was loaded. False for GPUs before
 * Volta. The counter moves in jumps, so measure over seconds. */
MUST_USE bool nvml_joules(const struct nvml *nvml, const struct nvml_gpu *gpu, double *joules);
/* Reads the power that the whole GPU draws now. False if it does not tell. */
MUST_USE bool nvml_watts(const struct nvml *nvml, const struct nvml_gpu *gpu, double *watts);

#endif
