/* Chooses and loads a back end. OpenBLAS and the CUDA plug-in are loaded at run time, so nothing
 * needs them to build, and a program loads only the one that it uses. */
#ifndef COMPUTE_BACKEND_H
#define COMPUTE_BACKEND_H

#include "base/diag.h"
#include "compute/device.h"

enum backend_choice { BACKEND_AUTO, BACKEND_CPU, BACKEND_CUDA };
/* The name of each choice, ending with NULL. */
extern const char *const backend_names[];

struct backend {
    enum backend_choice kind; /* never BACKEND_AUTO */
    const struct device_ops *ops;
    int device_count;
    char why_no_cuda[512]; /* the reason, if BACKEND_AUTO chose the CPU */
};

/* Loads a back end. The plug-in is $GPUSCHED_CUDA_PLUGIN, else where make or make install put it,
 * relative to the running program. It stays loaded. */
MUST_USE bool backend_load(struct backend *backend, enum backend_choice choice, struct diag *diag);

/* Opens a device. Returns NULL on failure, with the cause in `diag`. */
struct device *backend_open(const struct backend *backend, int index, int threads,
                            struct diag *diag);
/* Waits for the device, and records its failure if it has one. */
MUST_USE bool device_finish(struct device *device, struct diag *diag);

/* Stores the path of the running program. */
MUST_USE bool own_path(char *path, size_t room);

#endif
