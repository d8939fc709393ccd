/* What is free in a cluster, indexed so that a placement does not scan every node. */
#ifndef RESOURCE_CAPACITY_H
#define RESOURCE_CAPACITY_H

#include "base/list.h"
#include "base/mask_tree.h"
#include "base/random.h"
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
    int32_t drains;     /* above 0 while it drains */
    uint64_t changed;   /* capacity.clock at its last change */
    struct link recent; /* in capacity.recent */
};

struct group_state {
    int32_t idle;
    int64_t free_share;
    uint64_t fingerprint; /* of its partly used GPUs, in any order */
};

/* The nodes and pools of one partition, or of the whole cluster. */
struct partition_state {
    uint32_t *nodes; /* in the cluster's order; NULL for the whole cluster */
    uint32_t node_count;
    bool shares_indexed;    /* its GPU pools have by_share */
    struct pool *gpu_pools; /* by GPU type; NULL until a job of the partition is admitted */
    struct pool *cpu_pool;  /* NULL until a CPU job of the partition is admitted */
};

struct capacity {
    const struct cluster *cluster;
    struct arena *arena;
    struct node_state *nodes;           /* by node */
    struct group_state *gpu_groups;     /* by GPU group */
    struct partition_state *partitions; /* the whole cluster, then each named partition */
    uint32_t *group_of;                 /* by GPU: its GPU group */
    int32_t *used;                      /* by GPU: the share that is taken */
    uint8_t *mig_slots;                 /* by GPU: the memory slots that MIG slices take */
    uint64_t *idle_bits;                /* a bit per GPU, set while nothing is on it */
    struct mask_tree idle_words;        /* bit 0: that word of idle_bits is not 0 */
    uint32_t *rack_numbers;             /* scratch by rack; NULL unless pools have racks */
    size_t pool_count;                  /* racks included */
    int32_t drains;                     /* the sum of the nodes' drains */
    uint64_t clock;                     /* counts changes of nodes */
    struct link recent;                 /* all nodes, the last changed last */
};

/* Makes the index of an empty cluster, with a pool for each GPU type. It lives in `arena`. */
MUST_USE bool capacity_init(struct capacity *capacity, const struct cluster *cluster,
                            struct arena *arena);

/* Divides every pool of GPUs into racks, now and when it is made. Without racks, does nothing. */
MUST_USE bool capacity_add_racks(struct capacity *capacity);

/* The slow path of capacity_admit. */
MUST_USE bool capacity_add_pools(struct capacity *capacity, const struct demand *demand);

/* Makes the pools that a job of this profile is placed from, at any of its sizes. Jobs may be
 * running. Booking needs no admission. Returns false if memory runs out. */
MUST_USE static inline bool capacity_admit(struct capacity *capacity,
                                           const struct job_profile *profile)
{
    const struct demand *demand = &profile->demand;
    const struct partition_state *state = &capacity->partitions[(uint32_t)(demand->partition + 1)];
    bool ready = !demand->gpus               ? state->cpu_pool != NULL
                 : demand->share < WHOLE_GPU ? state->shares_indexed
                                             : state->gpu_pools != NULL;
    return ready || capacity_add_pools(capacity, demand);
}

/* The pool of a GPU type, or for NO_TYPE that of CPU jobs. The whole cluster's GPU pools always
 * exist. Any other exists once a job that is placed from it has been admitted. */
static inline struct pool *capacity_pool(const struct capacity *capacity, uint32_t partition,
                                         int type)
{
    const struct partition_state *state = &capacity->partitions[(uint32_t)(partition + 1)];
    return type == NO_TYPE ? state->cpu_pool : &state->gpu_pools[type];
}

/* `sign` is 1 to take and -1 to give back. GPUs and hosts (CPUs and memory) are booked apart,
 * since two jobs on the same GPUs each need their own hosts. */
void capacity_book_gpus(struct capacity *capacity, const struct placement *placement, int sign);
void capacity_book_hosts(struct capacity *capacity, const struct placement *placement,
                         const struct demand *demand, int sign);
/* All of an empty node, so that not even a job that needs nothing fits. */
void capacity_book_node(struct capacity *capacity, uint32_t node, int sign);
/* Starts (sign 1) or ends (-1) a drain. A draining node keeps its jobs, and its pools show no room
 * on it. capacity_gpus_free and capacity_hosts_free ignore drains, so that a job can stay put. */
void capacity_drain_node(struct capacity *capacity, uint32_t node, int sign);
/* Whether any node of the placement is draining. */
bool capacity_is_draining(const struct capacity *capacity, const struct placement *placement);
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

/* Mixes bits for the fingerprints of free capacity. */
static inline uint64_t scramble(uint64_t bits)
{
    return rng_next(&(struct rng){bits});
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
