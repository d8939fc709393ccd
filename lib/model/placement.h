/* Where one job runs. */
#ifndef MODEL_PLACEMENT_H
#define MODEL_PLACEMENT_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_PARAM_SERVERS 8 /* placed per job; further ones cause no interference */

/* The GPUs of one job, those of a GPU group together. A CPU job has a node and no GPU. */
struct placement {
    uint32_t *gpus; /* by their numbers across the cluster */
    int32_t count;
    uint32_t node;      /* of a CPU job */
    int32_t node_count; /* that it touches */
    int32_t share;      /* of each GPU: the job's own, or that of its MIG slice */
    uint8_t mig_slots;  /* the slice's memory slots, a bit each */
    bool has_param_servers;   /* the placer chose the nodes of the job's parameter servers */
    uint32_t param_servers[MAX_PARAM_SERVERS];
    uint32_t note; /* for the placer's own books */
    double cost;   /* to the placer; the lowest wins between equally fast types */
};

#endif
