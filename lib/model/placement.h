/* Where one job runs. */
#ifndef MODEL_PLACEMENT_H
#define MODEL_PLACEMENT_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_PARAM_SERVERS 8 /* placed per job; further ones cause no interference */

/* The GPUs of one job, those of a GPU group together. A CPU job has nodes and no GPU. */
struct placement {
    uint32_t *gpus; /* their numbers across the cluster; for a CPU job on several nodes, those */
    int32_t count;
    uint32_t node;          /* the first of a CPU job */
    int32_t node_count;     /* that it touches */
    int32_t share;          /* of each GPU: the job's own, or that of its MIG slice */
    uint8_t mig_slots;      /* the slice's memory slots, a bit each */
    bool has_param_servers; /* the placer chose the nodes of the job's parameter servers */
    uint32_t param_servers[MAX_PARAM_SERVERS];
    uint32_t note; /* for the placer's own books */
    double cost;   /* to the placer; the lowest wins between equally fast types */
};

/* How many entries of `gpus` are in use. */
static inline int32_t placement_entries(const struct placement *placement)
{
    return placement->count || placement->node_count < 2 ? placement->count : placement->node_count;
}

/* One of the node_count nodes of a CPU job. */
static inline uint32_t placement_node(const struct placement *placement, int32_t index)
{
    return placement->node_count > 1 ? placement->gpus[index] : placement->node;
}

#endif
