/* The steps that placers are made of: finding pool nodes with room, and adding their GPUs. */
#ifndef PLACE_POOL_NODES_H
#define PLACE_POOL_NODES_H

#include "model/mig.h"
#include "place/placer.h"

/* Whether the job asks for a part of one GPU. */
static inline bool wants_fraction(const struct demand *demand)
{
    return demand->gpus && demand->share < WHOLE_GPU;
}

/* The job's GPUs, or 1 for a CPU job: a pool node with this much room holds all of it. */
static inline int32_t demand_units(const struct demand *demand)
{
    return demand->gpus ? demand->gpus : 1;
}

/* How many of the job's units the pool node could hold. */
int32_t node_room(const struct place_request *request, const struct pool_node *pool_node);
/* How many of the job's units the node's free CPUs and memory could serve. */
int32_t node_serves(const struct place_request *request, const struct pool_node *pool_node);
/* The pool node's fullest partly used GPU with room for a fraction, or NO_GPU. On a pool
 * node of more than 64 GPUs, the fullest to within a 64th of a GPU. */
uint32_t pool_node_shared_gpu(const struct capacity *capacity, const struct pool *pool,
                              const struct pool_node *pool_node, int32_t share);

/* The same, for the job's fraction. */
static inline uint32_t node_shared_gpu(const struct place_request *request,
                                       const struct pool_node *pool_node)
{
    return pool_node_shared_gpu(request->capacity, request->pool, pool_node,
                                request->profile->demand.share);
}

/* The pool node's free millionths of a GPU; for a CPU job, over all GPUs of the node. */
int64_t node_free_share(const struct capacity *capacity, const struct pool_node *pool_node);

/* Whether a fraction fits on this very GPU of the GPU group. */
static inline bool gpu_has_room(const struct capacity *capacity, const struct gpu_group *gpu_group,
                                uint32_t gpu, int32_t share)
{
    if (!gpu_group->mig)
        return capacity->used[gpu] + share <= WHOLE_GPU;
    return capacity->used[gpu] < WHOLE_GPU && mig_slice(capacity->mig_slots[gpu], share).slots;
}

/* The pool node's index in the request's pool. */
static inline uint32_t node_position(const struct place_request *request,
                                     const struct pool_node *pool_node)
{
    return (uint32_t)(pool_node - request->pool->pool_nodes);
}

/* Adds `units` of a pool node that has the room: its first idle GPUs, or for a fraction its fullest
 * GPU that fits. Once per pool node. */
void placement_add(struct placement *placement, const struct place_request *request,
                   const struct pool_node *pool_node, int32_t units);
/* Puts a fraction on a GPU that has the room. */
void placement_add_share(struct placement *placement, const struct place_request *request,
                         uint32_t gpu);
/* Takes all the room of one pool node after another until the job is whole; false if it is not. */
bool placement_fill(struct placement *placement, const struct place_request *request,
                    const struct node_room *pool_nodes, size_t count);

/* Puts the GPUs in the cluster's order, and counts their nodes. */
void placement_sort(struct placement *placement, const struct capacity *capacity);

/* Sorts the roomiest first, ties in the cluster's order. */
void node_rooms_sort(struct node_room *pool_nodes, size_t count);

/* Empties a placement and keeps its array. */
static inline void placement_clear(struct placement *placement)
{
    *placement = (struct placement){.gpus = placement->gpus};
}

/* Places a job on the fewest nodes that have the room now, and among those the fullest. */
bool place_packed(const struct place_request *request, struct placement *placement);
/* Packs a job, and returns false if the result is spread. */
bool place_unspread(const struct place_request *request, struct placement *placement);
/* Packs a job that no one node holds, at a cost above that of any single node. With `strict`,
 * returns false if the result is spread. */
bool place_across(const struct place_request *request, struct placement *placement, bool strict);

#define ACROSS_COST 0x1p32 /* above any node_cost */

/* The option of every placer that can wait for a packed place. */
#define STRICT_OPTION                                                                              \
    {                                                                                              \
        "strict", OPTION_FLAG, "no", .help = "wait rather than run spread"                         \
    }

#endif
