/* The machines that the ranks run on, and which machine and device stand behind each node and GPU
 * of the cluster. */
#ifndef DISPATCH_MACHINES_H
#define DISPATCH_MACHINES_H

#include "model/cluster.h"
#include "proc/ranks.h"

#include <limits.h>

enum { MOST_DEVICES = 64, DEVICE_BYTES = 96 };

/* A GPU that jobs may use. */
struct machine_device {
    char entry[DEVICE_BYTES]; /* as CUDA_VISIBLE_DEVICES names it, or else its position */
    char uuid[DEVICE_BYTES];  /* empty if NVML does not know the device */
    char name[DEVICE_BYTES];  /* its product name; empty if NVML does not know the device */
};

/* Plain data, since it is sent between ranks. */
struct machine {
    char host[HOST_NAME_MAX + 1];
    char no_gpus[256];      /* why no GPU was found, if none was */
    double cpus, memory_gb; /* of the whole machine */
    bool restricted;        /* CUDA_VISIBLE_DEVICES is set */
    /* The entries of CUDA_VISIBLE_DEVICES if it is set, else the GPUs that NVML finds. */
    struct machine_device devices[MOST_DEVICES];
    uint32_t device_count;
};

struct machines {
    struct machine *by_rank;
    int count;  /* of machines, and so of ranks */
    bool found; /* the cluster is that of machines_cluster, so devices go by their UUIDs */
    int *ranks; /* by node: the rank that serves it */
    /* By the GPU's number in the cluster: its entry for CUDA_VISIBLE_DEVICES, or NULL for a slot
     * without a device. */
    const char **devices;
    struct arena arena;
};

/* Describes this machine and collects the descriptions of all. Every rank must call it. */
MUST_USE bool machines_gather(struct machines *machines, const struct ranks *ranks,
                              struct diag *diag);
/* Builds a cluster with a node for each machine, and the GPUs that NVML found there. */
MUST_USE bool machines_cluster(struct machines *machines, struct cluster *cluster,
                               struct diag *diag);
/* Gives each node a machine, and each GPU a device of its own there. A single machine serves all
 * nodes. Several machines serve one node each: by name if all names match, else in order. */
MUST_USE bool machines_assign(struct machines *machines, const struct cluster *cluster,
                              struct diag *diag);
void machines_free(struct machines *machines);

#endif
