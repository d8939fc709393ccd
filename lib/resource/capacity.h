/* What is free in a cluster, indexed so that a placement does not scan every node. */
#ifndef RESOURCE_CAPACITY_H
#define RESOURCE_CAPACITY_H

#include "base/level_sets.h"
#include "base/list.h"
#include "base/mask_tree.h"
#include "base/random.h"
#include "model/placement.h"
#include "model/workload.h"

#define NO_GROUP UINT32_MAX
#define NO_GPU UINT32_MAX

enum { SMALL_GROUP = 64 }; /* up to this many GPUs of a group are looked at one by one */

/* One entry of a pool: a GPU group, or in a pool for CPU jobs a whole node. */
struct pool_node {
    uint32_t node;
    uint32_t gpu_group;  /* NO_GROUP in a pool for CPU jobs */
    int32_t idle;        /* GPUs with nothing on them; 0 while the node drains */
    uint32_t first_leaf; /* of its GPUs in the pool's by_share */
    int64_t free_share;  /* in millionths of a GPU; 0 while the node drains */
};

/* Where the jobs of one partition may run on one GPU type. */
struct pool {
    uint32_t id; /* below capacity.pool_count */
    int type;    /* NO_TYPE: for CPU jobs */
    uint32_t partition;
    struct pool_node *pool_nodes; /* in the order of the cluster table */
    uint32_t node_count;
    int32_t gpus;       /* in all */
    int32_t idle;       /* the sum over its pool nodes */
    int64_t free_share; /* the sum over its pool nodes */
    /* By pool node. The bit is idle_bit of its idle GPUs, or for CPU jobs cpu_bit of its CPUs. */
    struct mask_tree by_room;
    /* By GPU, once a job has asked for a fraction. A partly used GPU has its free share_bit. */
    struct mask_tree by_share;
    uint32_t *leaf_nodes; /* by leaf of by_share: the position of its pool node */
    /* By pool node, for node_search.h: its node's free CPUs and memory, and with by_share the most
     * that is free on a partly used GPU. They catch up with the nodes when a search begins. */
    struct level_sets by_cpus, by_memory, by_most_share;
    struct pool *racks; /* see capacity_add_racks; they serve whole GPUs */
    struct pool *whole; /* in a rack: the pool that it is part of */
    uint32_t rack_count;
    int32_t largest_rack;     /* in GPUs */
    struct mask_tree by_rack; /* by rack. The bit is rack_bit of its idle GPUs. */
};

/* A node's entry in one pool. */
struct membership {
    struct pool *pool;
    struct pool_node *pool_node;
};

struct node_state {
    int64_t cpu_milli;          /* free; negative while the node is down */
    int64_t memory_mb;          /* free; negative while an exclusive job has the node */
    struct membership *members; /* its entries in all pools */
    uint32_t member_count;
    int32_t drains;     /* above 0 while it drains */
    uint64_t changed;   /* capacity.clock at its last change */
    struct link recent; /* in capacity.recent */
};

/* What is free in a GPU group, whether or not its node drains. */
struct group_state {
    int32_t idle;                /* GPUs with nothing on them */
    uint32_t node;               /* as in struct gpu_group, which booking then need not fetch */
    uint32_t first_gpu, end_gpu; /* its GPUs are from the first to just before the end */
    int64_t free_share;          /* in millionths of a GPU */
    uint64_t fingerprint;        /* of its partly used GPUs, in any order */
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
    uint64_t *idle_words;               /* a bit per word of idle_bits, set while that is not 0 */
    uint32_t *rack_numbers;             /* scratch by rack; NULL unless pools have racks */
    size_t pool_count;                  /* racks included */
    int32_t drains;                     /* the sum of the nodes' drains */
    uint64_t clock;                     /* counts changes of nodes */
    uint64_t *levels_clock;             /* the pools' levels lack the changes from this clock on */
    struct link recent;                 /* all nodes, the last changed last */
};

/* Makes the index of an empty cluster, with a pool for each GPU type. It lives in `arena`. */
MUST_USE bool capacity_init(struct capacity *capacity, const struct cluster *cluster,
                            struct arena *arena);

/* Divides every pool of GPUs into racks, now and when it is made. An NVLink domain of several nodes
 * counts as a rack of its own. Without racks or domains, does nothing. */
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

/* How many GPUs of a type a partition has in all. No job need have been admitted. */
int32_t capacity_partition_gpus(const struct capacity *capacity, uint32_t partition, int type);

/* Takes (sign 1) or gives back (-1) the GPUs of a placement. */
void capacity_book_gpus(struct capacity *capacity, const struct placement *placement, int sign);
/* Takes or gives back a job's CPUs and memory. They are booked apart from the GPUs, since two jobs
 * on the same GPUs each need their own. An exclusive job leaves no room for any other. */
void capacity_book_hosts(struct capacity *capacity, const struct placement *placement,
                         const struct demand *demand, int sign);
/* Takes an empty node down (sign 1), so that no job at all fits there, or brings it up (-1). */
void capacity_book_node(struct capacity *capacity, uint32_t node, int sign);
/* Starts (sign 1) or ends (-1) a drain. A draining node keeps its jobs, and its pools show no room
 * on it. capacity_gpus_free and capacity_hosts_free ignore drains, so that a job can stay put. */
void capacity_drain_node(struct capacity *capacity, uint32_t node, int sign);
/* Whether any node of the placement is draining. */
bool capacity_is_draining(const struct capacity *capacity, const struct placement *placement);
/* Whether the GPUs of a placement, or its share of one, are free. */
bool capacity_gpus_free(const struct capacity *capacity, const struct placement *placement);
/* Whether the placement's nodes are in the demand's partition and have its CPUs and memory free, or
 * for an exclusive job are idle. */
bool capacity_hosts_free(const struct capacity *capacity, const struct placement *placement,
                         const struct demand *demand);
/* Whether no job holds anything of a node that is up. */
bool capacity_node_is_idle(const struct capacity *capacity, uint32_t node);
/* How many of the placement's GPUs are in the partition. */
int32_t capacity_gpus_within(const struct capacity *capacity, const struct placement *placement,
                             uint32_t partition);

/* The first idle GPU at or after `from`, or NO_GPU. */
uint32_t capacity_next_idle(const struct capacity *capacity, uint32_t from);

/* The node that has a GPU. */
static inline uint32_t capacity_node_of(const struct capacity *capacity, uint32_t gpu)
{
    return capacity->cluster->gpu_groups[capacity->group_of[gpu]].node;
}

/* The first GPU group, in the cluster's order, of a placement with GPUs. */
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

/* The bit for a rack's idle GPUs: their number if no rack has over 63, else 63rds of the largest
 * rack, rounded up. */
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

/* The bit for a number of idle GPUs. 63 means at least that many. */
static inline int idle_bit(int32_t idle)
{
    return idle < 63 ? idle : 63;
}

/* The bit for free CPUs: how many binary digits their thousandths take. */
static inline int cpu_bit(int64_t cpu_milli)
{
    return cpu_milli > 0 ? highest_bit((uint64_t)cpu_milli) + 1 : 0;
}

/* The bit for the free share of a GPU, in 64ths. */
static inline int share_bit(int32_t free_share)
{
    return (int)((int64_t)free_share * 64 / WHOLE_GPU);
}

#endif
