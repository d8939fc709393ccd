/* The sets of GPUs that a planner counts when it does not plan by node. Each GPU type is a pool,
 * and so are a partition's GPUs of a type, if it has some but not all of them. */
#ifndef POLICY_PLAN_GPU_POOLS_H
#define POLICY_PLAN_GPU_POOLS_H

#include "policy/actions.h"
#include "policy/policy.h"

struct gpu_pool {
    uint32_t partition; /* NO_NAME: the whole type */
    int32_t gpus;
    uint32_t *within; /* the pools that have all of its GPUs, itself included */
    uint32_t within_count;
};

/* It lives in the setup's arena. */
struct gpu_pools {
    const struct workload *workload;
    struct sched *sched;
    struct gpu_pool *items;        /* type after type */
    uint32_t count;                /* of items */
    uint32_t first[MAX_TYPES + 1]; /* by type: its first pool, which is the whole type */
    uint32_t *of_partition;        /* by partition and type */
    type_set overlapping;          /* the types with a node that is in several partitions' pools */
    int64_t *shares;               /* scratch, by pool */
    int64_t *in_service;           /* scratch, by GPU group */
};

/* False when out of memory. */
MUST_USE bool gpu_pools_init(struct gpu_pools *pools, const struct policy_setup *setup);

/* The pool in which the job runs on one of its types. */
static inline uint32_t gpu_pool_of(const struct gpu_pools *pools, const struct job *job, int type)
{
    size_t types = (size_t)pools->workload->cluster->type_count;
    uint32_t partition = job->profile->demand.partition;
    return partition == NO_NAME ? pools->first[type]
                                : pools->of_partition[partition * types + (size_t)type];
}

/* Sets each pool's GPUs in service, as sched_gpus_up counts them for a type. `draining` may give,
 * by type, the GPUs that jobs hold on draining nodes. No pool then counts those. */
void gpu_pools_count(const struct gpu_pools *pools, const int32_t *draining, int32_t *gpus);

#endif
