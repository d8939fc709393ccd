/* What a Kubernetes pod asks for and a node offers, by the core/v1 types of k8s.io/api and the
 * resource names of the GPU device plug-ins. */
#ifndef KUBERNETES_RESOURCES_H
#define KUBERNETES_RESOURCES_H

#include "trace/import/json.h"

#define MIG_PREFIX "nvidia.com/mig-"
#define BYTES_PER_GB 1073741824.0

/* What a resource's name stands for. */
enum resource_kind {
    RESOURCE_OTHER,          /* known to be no accelerator */
    RESOURCE_UNKNOWN,        /* an extended resource that may be an accelerator */
    RESOURCE_CPU,            /* cores */
    RESOURCE_MEMORY,         /* bytes */
    RESOURCE_GPU,            /* GPUs, or MIG slices */
    RESOURCE_GPU_PERCENT,    /* hundredths of a GPU */
    RESOURCE_CORE_PERCENT,   /* the part of each GPU's cores */
    RESOURCE_MEMORY_PERCENT, /* the part of each GPU's memory */
    RESOURCE_GPU_MEMORY_MB,  /* mebibytes of each GPU's memory */
};
/* The kind of a resource, with those of --gpu-resource as GPUs. */
enum resource_kind resource_kind(const struct import *import, const char *name);
/* The GPU model or MIG profile within a GPU resource's name; "" if it has none. */
const char *resource_gpu_type(const char *name);

/* A pod gets only GPUs of the vendor whose resource it asks for. */
enum gpu_vendor { ANY_VENDOR, NVIDIA, AMD, INTEL, GPU_VENDORS };
/* The vendor in whose domain the name of a resource or a label is. */
enum gpu_vendor gpu_vendor(const char *name);
/* The usual name of that vendor's GPU resource; "" for ANY_VENDOR. */
const char *vendor_resource(enum gpu_vendor vendor);

/* Reads a quantity: a number, perhaps with a suffix such as m, G or Gi. */
MUST_USE bool read_quantity(struct import *import, const struct json *value, double *quantity);

/* The GPU model that a node's labels or a pod's node selector name; "" if they name none. */
const char *gpu_product(const struct json *labels);
/* Whether the name of a DRA driver or device class is one of GPUs or MIG slices. */
bool is_gpu_device_class(const char *name);

/* The most that a pod holds at once. Its texts are valid as long as the record. */
struct pod_request {
    double cpus, memory_gb;
    double gpus;            /* whole GPUs, slices and known fractions */
    double memory_gpus;     /* further GPUs of which it asks only for some memory */
    double gpu_memory_gb;   /* that memory, over all of them */
    double least_gpus;      /* the cores that it asks of those GPUs, in whole GPUs */
    const char *unknown;    /* the name of an unknown resource that it asks for, or NULL */
    const char *typed;      /* the GPU model or MIG profile that its resource's name gives, or "" */
    enum gpu_vendor vendor; /* of its GPUs */
    char gpu_types[4096];   /* the types that it may use, split by `|`; "" for any */
};
/* Reads the request of a pod or a pod template. */
MUST_USE bool read_pod_request(struct import *import, const struct json *pod,
                               struct pod_request *request);

#endif
