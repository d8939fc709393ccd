/* The machines that the ranks are on, and which of them serves each node of a cluster. */
#ifndef DISPATCH_MACHINES_H
#define DISPATCH_MACHINES_H

#include "model/cluster.h"
#include "proc/ranks.h"

#include <limits.h>

enum { MOST_DEVICES = 64, DEVICE_BYTES = 96 };

struct machine {
    char host[HOST_NAME_MAX + 1];
    char no_gpus[256]; /* why NVML found none */
    double cpus, memory_gb;
    /* Those of CUDA_VISIBLE_DEVICES, else all that NVML finds if it was asked. */
    struct device_entry {
        char entry[DEVICE_BYTES], name[DEVICE_BYTES];
    } devices[MOST_DEVICES];
    uint32_t device_count;
};

struct machines {
    struct machine *by_rank;
    int count;
    int *ranks;            /* by node */
    const char ***devices; /* by node and index: what CUDA_VISIBLE_DEVICES calls each GPU */
    struct arena arena;
};

/* Collective. */
MUST_USE bool machines_gather(struct machines *machines, const struct ranks *ranks, bool ask_nvml,
                              struct diag *diag);
/* A node for each machine, with what NVML found there. */
MUST_USE bool machines_cluster(const struct machines *machines, struct cluster *cluster,
                               struct diag *diag);
/* A single machine serves all nodes. Several serve one each: by name if they all match, else in
 * order. */
MUST_USE bool machines_assign(struct machines *machines, const struct cluster *cluster,
                              struct diag *diag);
void machines_free(struct machines *machines);

#endif
