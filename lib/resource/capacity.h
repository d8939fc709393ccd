/* What is free in a cluster, indexed so that a placement does not scan every node. */
#ifndef RESOURCE_CAPACITY_H
#define RESOURCE_CAPACITY_H

#include "base/list.h"
#include "base/mask_tree.h"
#include "model/placement.h"
#include "model/workload.h"

#define NO_GROUP UINT32_MAX
#define NO_GPU UINT32_MAX

/* A GPU group, or in a pool for CPU jobs a node. */
struct pool_node {
    uint32_t node, gpu_group;
    int32_t idle;        /* GPUs with nothing on them */
    uint32_t first_leaf; /* of its GPUs in the pool's by_share */
    int64_t free_share;  /* over all its GPUs */
};

/* The pool nodes that jobs of one partition may use on one type, in the order of the cluster table.
 */
struct pool {
    uint32_t id;
    int type; /* NO_TYPE: for CPU jobs */
    uint32_t partition;
    struct pool_node *pool_nodes;
    uint32_t node_count;
    int32_t gpus, idle;
    int64_t free_share;
    /* By pool node. Bit n: it has n idle GPUs, 63 meaning at least so many. For CPU jobs, bit n:
     * its free thousandths of a CPU take n binary digits. */
    struct mask_tree by_room;
    /* By GPU, only if some job wants a fraction. Bit n: partly used, with n/64 of it free. */
    struct mask_tree by_share;
    uint32_t *leaf_nodes;
    /* Only after capacity_add_racks. A rack is a pool of its own, for whole GPUs. */
    struct pool *racks, *whole; /* `whole` is set in a rack: the pool that it is part of */
    uint32_t rack_count;
    int32_t largest_rack;
    struct mask_tree by_rack; /* the bit is rack_bit of its idle GPUs */
};

struct membership {
    struct pool *pool;
    struct pool_node *pool_node;
};

struct node_state {
    int64_t cpu_milli, memory_mb; /* free */
    struct membership *members;
    uint32_t member_count;
    uint64_t changed;   /* capacity.clock at its last change */
    struct link recent; /* in capacity.recent */
};

struct group_state {
    int32_t idle;
    int64_t free_share;
    uint64_t fingerprint; /* of its partly used GPUs, in any order */
};

struct capacity {
    const struct cluster *cluster;
    struct node_state *nodes;
    struct group_state *gpu_groups;
    uint32_t *group_of; /* by GPU */
    int32_t *used;      /* by GPU, only if some job wants a fraction */
    uint8_t *mig_slots; /* likewise */
    uint64_t *idle_bits;
    struct mask_tree idle_words; /* bit 0: that word of idle_bits is not 0 */
    struct pool **pools;         /* see capacity_pool */
    size_t pool_count;
    uint64_t clock;
    struct link recent;    /* all nodes, the last changed last */
    struct ranker *ranker; /* see ranking.h */
};

/* Everything is free at first, and lives in `arena`. */
MUST_USE bool capacity_init(struct capacity *capacity, const struct workload *workload,
                            struct arena *arena);

/* Divides every pool of GPUs into racks. Call it before anything is placed. */
MUST_USE bool capacity_add_racks(struct capacity *capacity, struct arena *arena);

static inline size_t pool_slot(const struct cluster *cluster, uint32_t partition, int type)
{
    return (size_t)(uint32_t)(partition + 1) * (size_t)(cluster->type_count + 1) +
           (size_t)(type + 1);
}

/* There is a pool for every type without a partition, and for whatever a job may ask for. */
static inline struct pool *capacity_pool(const struct capacity *capacity, uint32_t partition,
                                         int type)
{
    return capacity->pools[pool_slot(capacity->cluster, partition, type)];
}

/* `sign` is 1 to take and -1 to give back. GPUs and hosts (CPUs and memory) are booked apart,
 * since two jobs on the same GPUs each need their own hosts. */
void capacity_book_gpus(struct capacity *capacity, const struct placement *placement, int sign);
void capacity_book_hosts(struct capacity *capacity, const struct placement *placement,
                         const struct demand *demand, int sign);
/* All of an empty node, so that not even a job that needs nothing fits. */
void capacity_book_node(struct capacity *capacity, uint32_t node, int sign);
bool capacity_gpus_free(const struct capacity *capacity, const struct placement *placement);
/* Also checks that the nodes are in the demand's partition. */
bool capacity_hosts_free(const struct capacity *capacity, const struct placement *placement,
                         const struct demand *demand);
/* How many of the placement's GPUs are in the partition. */
int32_t capacity_gpus_within(const struct capacity *capacity, const struct placement *placement,
                             uint32_t partition);

/* The first idle GPU at or after `from`, or NO_GPU. */
uint32_t capacity_next_idle(const struct capacity *capacity, uint32_t from);

/* Of a placement with GPUs: the first in the cluster's order. */
static inline uint32_t placement_first_group(const struct capacity *capacity,
                                             const struct placement *placement)
{
    uint32_t first = placement->gpus[0];
    for (int32_t i = 1; i < placement->count; i++)
        first = placement->gpus[i] < first ? placement->gpus[i] : first;
    return capacity->group_of[first];
}

struct group_range {
    uint32_t first, end;
};

/* The pool node's own GPU group, or for a CPU job all of its node's. */
static inline struct group_range pool_node_groups(const struct capacity *capacity,
                                                  const struct pool_node *pool_node)
{
    const struct node *node = &capacity->cluster->nodes[pool_node->node];
    return pool_node->gpu_group == NO_GROUP
               ? (struct group_range){node->first_group, node->first_group + node->gpu_group_count}
               : (struct group_range){pool_node->gpu_group, pool_node->gpu_group + 1};
}

/* The count itself where racks have at most 63 GPUs, else 63rds of the largest, rounded up. */
static inline int rack_bit(const struct pool *pool, int32_t idle)
{
    int64_t largest = pool->largest_rack;
    return largest <= 63 ? idle : (int)(((int64_t)idle * 63 + largest - 1) / largest);
}

static inline int idle_bit(int32_t idle)
{
    return idle < 63 ? idle : 63;
}

static inline int cpu_bit(int64_t cpu_milli)
{
    return cpu_milli > 0 ? highest_bit((uint64_t)cpu_milli) + 1 : 0;
}

static inline int share_bit(int32_t free_share)
{
    return (int)((int64_t)free_share * 64 / WHOLE_GPU);
}

#endif
