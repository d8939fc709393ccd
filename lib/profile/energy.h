/* Energy used so far: by some GPUs, through NVML, or by the machine's processors, through RAPL.
 * Untested on a GPU. */
#ifndef PROFILE_ENERGY_H
#define PROFILE_ENERGY_H

#include "proc/nvml.h"

enum { MAX_ENERGY_SOURCES = 64 };

/* An energy meter. A zero-initialised one has no sources. */
struct energy {
    const struct nvml *nvml;
    struct energy_source {
        const struct nvml_gpu *gpu; /* NULL for a package of RAPL */
        double last; /* the last reading: joules, or watts for a GPU without an energy counter */
    } sources[MAX_ENERGY_SOURCES];
    int count;       /* sources in use */
    double joules;   /* the total so far */
    double seconds;  /* the clock at the last reading */
    bool unreadable; /* some source could not be read */
};

/* Adds the GPU named by an entry of CUDA_VISIBLE_DEVICES. `nvml` may be NULL; it must outlive the
 * meter. */
void energy_add_gpu(struct energy *energy, const struct nvml *nvml, const char *entry);
/* Adds the processor packages under $GPUSCHED_POWERCAP, or else /sys/class/powercap. */
void energy_add_processors(struct energy *energy);
/* Returns the energy used since the first call, or NaN unless every source can be read. */
double energy_joules(struct energy *energy);

#endif
