/* A cluster: nodes, each with a group of GPUs for each type that it has. Plain data, constant once
 * loaded. */
#ifndef MODEL_CLUSTER_H
#define MODEL_CLUSTER_H

#include "base/intern_table.h"
#include "model/gpu_names.h"
#include "table/reader.h"

#define MAX_GPUS 10000000
#define MAX_TYPES 64
#define NO_TYPE (-1)
#define UNLIMITED (INT64_MAX / 4) /* the CPUs or memory of a node that states none */

typedef uint64_t type_set; /* bit k is the cluster's type k */

static inline type_set type_bit(int type)
{
    return (type_set)1 << (type & (MAX_TYPES - 1));
}

struct gpu_type {
    const char *name; /* as first written */
    struct type_key key;
    int32_t gpus;
    int32_t domain_gpus;   /* in its largest NVLink domain; 0 in a pooled cluster */
    double nic_gbps;       /* of its fastest GPU group; NaN if none gives one */
    double speed;          /* of its fastest GPU group */
    double least_speed;    /* of its slowest GPU group */
    double price_per_hour; /* the mean over its GPUs; NaN if any has none */
    double watts;          /* the mean over its busy GPUs; NaN if any has none */
};

/* The GPUs of one type in one node. Never empty. */
struct gpu_group {
    uint32_t node;
    int32_t type, gpus;
    uint32_t first_gpu;   /* GPUs are numbered across the cluster, GPU group after GPU group */
    uint32_t first_index; /* its first GPU's number within the node */
    double speed;
    double price_per_hour, watts, idle_watts; /* per GPU; NaN if not given */
    double nic_gbps;                          /* per GPU; NaN if not given */
    bool mig;                                 /* its GPUs may be cut into MIG slices */
};

struct node {
    const char *name;
    int64_t cpu_milli, memory_mb;
    uint32_t rack;   /* in cluster.racks, or NO_NAME */
    uint32_t domain; /* in cluster.domains; NO_NAME if the node is an NVLink domain by itself */
    uint32_t line;   /* of its first row in the table, for messages */
    uint32_t first_group, gpu_group_count;
    const uint32_t *partitions; /* in cluster.partitions */
    uint32_t partition_count;
    bool spot; /* it may be taken back */
};

struct cluster {
    const char *source;               /* the table's name, for messages; NULL for a shorthand */
    struct gpu_type types[MAX_TYPES]; /* in order of first appearance */
    int type_count;
    struct node *nodes; /* in order of first appearance */
    size_t node_count;
    struct gpu_group *gpu_groups; /* node after node */
    size_t gpu_group_count;
    int32_t gpus;
    bool pooled; /* a shorthand that names no nodes: each of its nodes stands for a pool */
    struct intern_table racks, domains, partitions;
    struct arena arena;
};

/* From a shorthand (`64`, `v100:36,k80:24`, `v100:9x4@2.48`) or the path of a table. The loaders
 * of lib/model zero their result first, and it must be freed whether or not they succeed. */
MUST_USE bool cluster_load(struct cluster *cluster, const char *argument, struct diag *diag);
MUST_USE bool cluster_read(struct cluster *cluster, struct table_source source, struct diag *diag);
bool cluster_names_file(const char *argument); /* whether cluster_load would read a table */
void cluster_free(struct cluster *cluster);

/* By any spelling of its name; NO_TYPE if the cluster has none. */
int cluster_type(const struct cluster *cluster, const char *name);
/* The type of that name, else all that are akin to it: a100 finds a100_40gb and a100_80gb. */
type_set cluster_types(const struct cluster *cluster, const char *name);

/* The most GPUs of those types that one node has, and at least 1. */
int32_t cluster_largest_node(const struct cluster *cluster, type_set types);

#endif
