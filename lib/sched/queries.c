/* What a policy may ask about the state, as staged. */
#include "sched/internal.h"

bool sched_staged(const struct job *job)
{
    return job->staged;
}

int sched_staged_type(const struct job *job)
{
    return job->staged ? job->staged->type : NO_TYPE;
}

struct job *sched_staged_partner(const struct job *job)
{
    return job->staged ? job->staged->holders[job->staged->holders[0] == job] : NULL;
}

int32_t sched_idle_gpus(const struct sched *sched, int type)
{
    return sched->counts_suffice ? sched->idle[type]
                                 : capacity_pool(&sched->capacity, NO_NAME, type)->idle;
}

int32_t sched_gpus_up(const struct sched *sched, int type)
{
    const struct capacity *capacity = &sched->capacity;
    const struct pool *pool = capacity_pool(capacity, NO_NAME, type);
    int32_t gpus = pool->gpus - sched->down[type];
    for (uint32_t i = 0; capacity->drains && i < pool->node_count; i++)
        if (capacity->nodes[pool->pool_nodes[i].node].drains)
            gpus -= capacity->gpu_groups[pool->pool_nodes[i].gpu_group].idle;
    return gpus;
}

const struct capacity *sched_watch_capacity(struct sched *sched)
{
    return sched_track_nodes(sched) ? &sched->capacity : NULL;
}

const struct placement *sched_last_placement(const struct job *job)
{
    return job->alloc ? sched_placement(job) : NULL;
}

uint32_t sched_first_group(const struct sched *sched, const struct job *job)
{
    const struct placement *placement = job->alloc ? sched_placement(job) : NULL;
    return placement && placement->count ? placement_first_group(&sched->capacity, placement)
                                         : NO_NAME;
}

int64_t sched_free_share(const struct sched *sched, uint32_t partition, int type)
{
    if (sched->counts_suffice)
        return (int64_t)sched->idle[type] * WHOLE_GPU;
    return capacity_pool(&sched->capacity, partition, type)->free_share;
}

int64_t sched_share_within(const struct sched *sched, const struct job *job, uint32_t partition)
{
    const struct gpu_alloc *alloc = job->staged;
    if (sched->counts_suffice)
        return (int64_t)alloc->gpus * WHOLE_GPU;
    return (int64_t)capacity_gpus_within(&sched->capacity, &alloc->placement, partition) *
           alloc->placement.share;
}

bool sched_counts_suffice(const struct sched *sched)
{
    return sched->counts_suffice;
}

bool sched_only_counts_matter(const struct sched *sched)
{
    return sched->counts_suffice && !sched->quotas->active && !sched->driver.pinned;
}

uint32_t sched_placer_class(const struct sched *sched, const struct job *job)
{
    if (sched->driver.jobs_stay && job->first_start != TIME_NONE)
        return UINT32_MAX - job->index;
    uint32_t own = untimed_class(sched, job);
    return reservations_lie_ahead(sched) ? reservation_class(sched, job, own) : own;
}

struct job *sched_next_running(struct sched *sched, const struct job *job)
{
    struct link *next = job ? job->running_link.next : sched->running.next;
    return next == &sched->running ? NULL : container_of(next, struct job, running_link);
}

uint64_t sched_speed_changes(const struct sched *sched)
{
    return sched->driver.speed_changes ? *sched->driver.speed_changes : 0;
}
