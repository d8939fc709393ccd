/* Counts the room that running jobs would leave to a job that may preempt them. */
#include "policy/room_bounds.h"

#include "place/pool_nodes.h"
#include "resource/group_span.h"
#include "sched/internal.h"

/* What a GPU would have free. */
struct tallied_gpu {
    uint64_t number; /* of the last tally that came to it */
    int32_t free_share;
};

/* What a node would have free. */
struct tallied_node {
    uint64_t number;    /* of the last tally that came to it */
    uint32_t gpu_group; /* its group in the tally's pool, or NO_GROUP */
    int32_t gpus;       /* of that group, with room for the job's share */
    int32_t room;       /* how many of the job's GPUs it could hold */
    int64_t cpu_milli, memory_mb;
};

bool sched_tally_begin(struct sched *sched, const struct job *job, int type)
{
    const struct capacity *capacity = &sched->capacity;
    struct tally *tally = &sched->tally;
    if (sched->counts_suffice || type == NO_TYPE || !pools_tell_all(sched, &job->profile->demand))
        return false;
    tally->demand = job->profile->demand;
    tally->pool = capacity_pool(capacity, tally->demand.partition, type);
    struct demand gpus_alone = tally->demand;
    gpus_alone.cpu_milli = gpus_alone.memory_mb = 0;
    tally->lacking = tally->gpus_lacking = pool_lack(sched, tally->pool, &gpus_alone);
    if (tally->demand.cpu_milli || tally->demand.memory_mb)
        tally->lacking = pool_lack(sched, tally->pool, &tally->demand);
    else if (!tally->pool->leaf_nodes)
        return false;
    /* There were too many nodes to count. */
    if (tally->lacking < tally->gpus_lacking) {
        tally->demand = gpus_alone;
        tally->lacking = tally->gpus_lacking;
    }
    if (!tally->lacking)
        return false;
    if (!tally->gpus)
        tally->gpus =
            arena_array(&sched->arena, struct tallied_gpu, (size_t)capacity->cluster->gpus);
    if (!tally->nodes)
        tally->nodes =
            arena_array(&sched->arena, struct tallied_node, capacity->cluster->node_count);
    tally->number++;
    tally->most_free = 0;
    return tally->gpus && tally->nodes;
}

static int32_t room_on(const struct tally *tally, const struct tallied_node *node)
{
    int32_t served =
        node->gpus ? demand_most_served(&tally->demand, node->cpu_milli, node->memory_mb) : 0;
    return served < node->gpus ? served : node->gpus;
}

/* The node's entry, which begins with what is free there now. */
static struct tallied_node *tallied_node(struct sched *sched, uint32_t index)
{
    const struct tally *tally = &sched->tally;
    struct tallied_node *node = &tally->nodes[index];
    if (node->number == tally->number)
        return node;
    const struct node_state *state = &sched->capacity.nodes[index];
    *node = (struct tallied_node){tally->number, NO_GROUP, .cpu_milli = state->cpu_milli,
                                  .memory_mb = state->memory_mb};
    for (const struct membership *at = state->members; at < state->members + state->member_count;
         at++)
        if (at->pool == tally->pool) {
            node->gpu_group = at->pool_node->gpu_group;
            node->gpus = at->pool_node->idle;
            if (wants_fraction(&tally->demand) && !node->gpus)
                node->gpus = node_shared_gpu_for(&sched->capacity, tally->pool, at->pool_node,
                                                 tally->demand.share) != NO_GPU;
        }
    node->room = room_on(tally, node);
    return node;
}

/* Frees a share of a GPU. Returns whether the GPU has just come to have room for the job. */
static bool free_gpu(struct sched *sched, uint32_t index, int32_t share)
{
    struct tally *tally = &sched->tally;
    struct tallied_gpu *gpu = &tally->gpus[index];
    if (gpu->number != tally->number)
        *gpu = (struct tallied_gpu){tally->number, WHOLE_GPU - sched->capacity.used[index]};
    bool had_room = gpu->free_share >= tally->demand.share;
    gpu->free_share += share;
    tally->most_free = gpu->free_share > tally->most_free ? gpu->free_share : tally->most_free;
    return !had_room && gpu->free_share >= tally->demand.share;
}

bool sched_tally_add(struct sched *sched, const struct job *victim)
{
    struct tally *tally = &sched->tally;
    const struct placement *placement = &victim->staged->placement;
    const struct demand *held = &victim->profile->demand;
    for (struct group_span at = {0}; placement_next_span(&sched->capacity, placement, &at);) {
        struct tallied_node *node = tallied_node(sched, at.node);
        for (int32_t i = 0; at.gpu_group == node->gpu_group && i < at.count; i++) {
            bool gained = free_gpu(sched, placement->gpus[at.first + i], placement->share);
            node->gpus += gained;
            tally->gpus_lacking -= gained;
        }
        node->cpu_milli += demand_part(held, held->cpu_milli, at.count);
        node->memory_mb += demand_part(held, held->memory_mb, at.count);
        int32_t room = room_on(tally, node);
        tally->lacking -= room - node->room;
        node->room = room;
    }
    return tally->lacking <= 0;
}

bool sched_tally_needs(const struct sched *sched, const struct job *victim)
{
    const struct placement *placement = &victim->staged->placement;
    if (!sched->placer->ignores_full_nodes || sched->seen->power.capped)
        return true;
    for (struct group_span at = {0}; placement_next_span(&sched->capacity, placement, &at);)
        if (sched->tally.nodes[at.node].room)
            return true;
    return false;
}

int64_t sched_tally_room(const struct sched *sched)
{
    const struct tally *tally = &sched->tally;
    if (sched->has_mig || tally->gpus_lacking <= 0)
        return INT64_MAX;
    if (tally->gpus_lacking < tally->demand.gpus)
        return (int64_t)(tally->demand.gpus - tally->gpus_lacking) * WHOLE_GPU;
    int64_t most = pool_most_room(tally->pool);
    most = most > tally->most_free ? most : tally->most_free;
    return most < tally->demand.share ? most : tally->demand.share - 1;
}
