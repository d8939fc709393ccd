/* Energy used so far: by some GPUs, through NVML, or by the machine's processors, through RAPL.
 * Untested on a GPU. */
#ifndef PROFILE_ENERGY_H
#define PROFILE_ENERGY_H

#include "proc/nvml.h"

enum { MAX_ENERGY_SOURCES = 64 };

/* Zeroed, it meters nothing. */
struct energy {
    const struct nvml *nvml;
    struct energy_source {
        const struct nvml_gpu *gpu; /* NULL for a package of RAPL */
        double last;                /* joules, or for a GPU without a counter watts */
    } sources[MAX_ENERGY_SOURCES];
    int count;
    double joules, seconds;
    bool unreadable;
};

/* By an entry of CUDA_VISIBLE_DEVICES. `nvml` may be NULL; it must outlive the meter. */
void energy_add_gpu(struct energy *energy, const struct nvml *nvml, const char *entry);
/* Under $GPUSCHED_POWERCAP, or else /sys/class/powercap. */
void energy_add_processors(struct energy *energy);
/* Since the first call; NaN unless every source can be read. */
double energy_joules(struct energy *energy);

#endif
