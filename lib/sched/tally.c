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
    int32_t idle;       /* GPUs of that group */
    int32_t share;      /* the most on any of them */
    int32_t room;       /* how many of the job's GPUs it could hold */
    uint8_t level;      /* see sched_level_of_job */
    bool reserved;      /* so that the job may not use it */
    int64_t cpu_milli, memory_mb;
};

/* Whether the job needs one GPU, and can have been refused only because no node has room. */
static bool surely_lacks_node(const struct sched *sched, const struct job *job)
{
    return job->profile->demand.gpus == 1 && sched->placer->ignores_full_nodes &&
           !sched->seen->power.capped && !is_restricted(sched) && sched_fits_when_empty(sched, job);
}

bool sched_tally_begin(struct sched *sched, const struct job *job, int type)
{
    const struct capacity *capacity = &sched->capacity;
    struct preemption_tally *tally = &sched->tally;
    if (sched->counts_suffice || type == NO_TYPE || job->profile->demand.exclusive ||
        !pools_tell_all(sched, &job->profile->demand))
        return false;
    tally->demand = job->profile->demand;
    tally->pool = capacity_pool(capacity, tally->demand.partition, type);
    tally->counts_nodes = quota_counts_nodes(job->quotas);
    tally->run = timed_run_for(sched, job, type);
    bool needs_hosts = tally->demand.cpu_milli || tally->demand.memory_mb;
    /* Without CPUs, memory, fractions or advance reservations, a count of GPUs tells as much. */
    if (!needs_hosts && !tally->pool->leaf_nodes && tally->run.end == TIME_NONE)
        return false;
    tally->lacking = surely_lacks_node(sched, job)
                         ? 1
                         : pool_lack(sched, tally->pool, &tally->demand, &tally->run);
    if (!tally->lacking)
        return false;
    if (!tally->gpus)
        tally->gpus =
            arena_array(&sched->arena, struct tallied_gpu, (size_t)capacity->cluster->gpus);
    if (!tally->nodes)
        tally->nodes =
            arena_array(&sched->arena, struct tallied_node, capacity->cluster->node_count);
    tally->number++;
    const struct level_sets *levels =
        tally->run.end == TIME_NONE ? NULL : node_levels(sched, tally->pool);
    tally->levels = levels ? levels->levels : NULL;
    return tally->gpus && tally->nodes;
}

static int32_t room_on(const struct preemption_tally *tally, const struct tallied_node *node)
{
    int32_t gpus = wants_fraction(&tally->demand) ? node->share >= tally->demand.share : node->idle;
    int32_t served = gpus && !node->reserved
                         ? demand_most_served(&tally->demand, node->cpu_milli, node->memory_mb)
                         : 0;
    return served < gpus ? served : gpus;
}

static int32_t most_free_share(const struct capacity *capacity, const struct group_state *group)
{
    if (group->idle || !group->free_share)
        return group->idle ? WHOLE_GPU : 0;
    int32_t least_used = WHOLE_GPU;
    for (uint32_t gpu = group->first_gpu; gpu < group->end_gpu; gpu++)
        least_used = capacity->used[gpu] < least_used ? capacity->used[gpu] : least_used;
    return WHOLE_GPU - least_used;
}

static uint8_t level_of(const struct preemption_tally *tally, const struct pool_node *pool_node)
{
    return tally->levels ? tally->levels[pool_node - tally->pool->pool_nodes] : 0;
}

/* The node's entry, which begins with what is free there now. */
static struct tallied_node *tallied_node(struct sched *sched, uint32_t index)
{
    const struct preemption_tally *tally = &sched->tally;
    struct tallied_node *node = &tally->nodes[index];
    if (node->number == tally->number)
        return node;
    const struct node_state *state = &sched->capacity.nodes[index];
    *node = (struct tallied_node){tally->number, NO_GROUP,
                                  .reserved = !run_may_use(sched, &tally->run, index),
                                  .cpu_milli = state->cpu_milli, .memory_mb = state->memory_mb};
    for (const struct membership *at = state->members; at < state->members + state->member_count;
         at++)
        if (at->pool == tally->pool) {
            node->gpu_group = at->pool_node->gpu_group;
            node->idle = at->pool_node->idle;
            node->level = level_of(tally, at->pool_node);
            node->share =
                most_free_share(&sched->capacity, &sched->capacity.gpu_groups[node->gpu_group]);
        }
    node->room = room_on(tally, node);
    return node;
}

static void free_gpu(struct sched *sched, struct tallied_node *node, uint32_t index, int32_t share)
{
    struct preemption_tally *tally = &sched->tally;
    struct tallied_gpu *gpu = &tally->gpus[index];
    if (gpu->number != tally->number)
        *gpu = (struct tallied_gpu){tally->number, WHOLE_GPU - sched->capacity.used[index]};
    /* Two jobs may hold the same GPU. */
    bool becomes_idle = gpu->free_share < WHOLE_GPU && gpu->free_share + share >= WHOLE_GPU;
    gpu->free_share += share;
    node->share = gpu->free_share > node->share ? gpu->free_share : node->share;
    node->idle += becomes_idle;
    tally->room.gained_gpus += becomes_idle;
}

static void widen(struct tally_room *room, const struct tallied_node *node)
{
    room->level = node->level > room->level ? node->level : room->level;
    room->share = node->share > room->share ? node->share : room->share;
    room->cpu_milli = node->cpu_milli > room->cpu_milli ? node->cpu_milli : room->cpu_milli;
    room->memory_mb = node->memory_mb > room->memory_mb ? node->memory_mb : room->memory_mb;
}

bool sched_tally_add(struct sched *sched, const struct job *victim)
{
    struct preemption_tally *tally = &sched->tally;
    const struct placement *placement = &victim->staged->placement;
    const struct demand *held = &victim->profile->demand;
    tally->room = (struct tally_room){0};
    for (struct group_span at = {0}; placement_next_span(&sched->capacity, placement, &at);) {
        struct tallied_node *node = tallied_node(sched, at.node);
        for (int32_t i = 0; at.gpu_group == node->gpu_group && i < at.count; i++)
            free_gpu(sched, node, placement->gpus[at.first + i], placement->share);
        node->cpu_milli += demand_part(held, held->cpu_milli, at.count);
        node->memory_mb += demand_part(held, held->memory_mb, at.count);
        if (held->exclusive)
            node->memory_mb = sched->capacity.cluster->nodes[at.node].memory_mb;
        int32_t room = room_on(tally, node);
        tally->lacking -= room - node->room;
        node->room = room;
        widen(&tally->room, node);
    }
    return tally->lacking <= 0;
}

bool sched_tally_needs(const struct sched *sched, const struct job *victim)
{
    const struct placement *placement = &victim->staged->placement;
    if (!sched->placer->ignores_full_nodes || sched->seen->power.capped ||
        sched->tally.counts_nodes)
        return true;
    for (struct group_span at = {0}; placement_next_span(&sched->capacity, placement, &at);)
        if (sched->tally.nodes[at.node].room || sched->tally.nodes[at.node].reserved)
            return true;
    return false;
}

struct tally_room sched_tally_room(const struct sched *sched)
{
    return sched->tally.room;
}

void sched_tally_idle_gpus(const struct sched *sched, int32_t from_level[LEVEL_COUNT])
{
    const struct preemption_tally *tally = &sched->tally;
    const struct pool *pool = tally->pool;
    for (int level = 0; level < LEVEL_COUNT; level++)
        from_level[level] = tally->levels ? 0 : pool->idle;
    if (!tally->levels)
        return;
    for (uint32_t at = 0; at < pool->node_count; at++)
        from_level[tally->levels[at]] += pool->pool_nodes[at].idle;
    for (int level = LEVEL_COUNT - 1; level; level--)
        from_level[level - 1] += from_level[level];
}
