/* What a job is billed for each second, by Slurm's TRESBillingWeights. */
#ifndef MODEL_BILLING_H
#define MODEL_BILLING_H

#include "model/site_rules.h"

#include <strings.h>

/* A job's trackable resources. */
struct tres_amounts {
    double cpus, memory_mb, nodes, gpus;
    const char *gpu_type; /* NULL if it has none */
};

/* The weight of the type's own entry; 0 without one. */
static inline double type_weight(const struct tres_weights *weights, const char *type)
{
    for (size_t i = 0; type && i < weights->type_count; i++)
        if (!strcasecmp(weights->by_type[i].type, type))
            return weights->by_type[i].weight;
    return 0;
}

/* Without weights a job is billed its CPUs. */
static inline double tres_billing(const struct tres_weights *weights, unsigned priority_flags,
                                  struct tres_amounts job)
{
    if (!weights->given)
        return job.cpus;
    double cpu = weights->cpu * job.cpus, memory = weights->memory * job.memory_mb;
    double node = weights->node * job.nodes, gpu = weights->gpu * job.gpus;
    double typed = type_weight(weights, job.gpu_type) * job.gpus;
    if (priority_flags & PRIORITY_MAX_TRES_GRES)
        return fmax(fmax(cpu, memory), node) + gpu + typed;
    if (priority_flags & PRIORITY_MAX_TRES)
        return fmax(fmax(fmax(cpu, memory), node), fmax(gpu, typed));
    return cpu + memory + node + gpu + typed;
}

#endif
