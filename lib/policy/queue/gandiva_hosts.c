#include "policy/queue/gandiva_hosts.h"

#include "policy/room_bounds.h"

enum { MOST_TRIES = 32 };

void hosts_clear(struct hosts *hosts)
{
    for (size_t i = 0; i < hosts->list_count; i++)
        hosts->lists[i].count = 0;
}

void hosts_free(struct hosts *hosts)
{
    for (size_t i = 0; i < hosts->list_count; i++) {
        mem_free(hosts->lists[i].jobs);
        mem_free(hosts->lists[i].rooms);
    }
    mem_free(hosts->lists);
}

/* NULL if no host has had that many GPUs. */
static struct host_list *list_for(const struct hosts *hosts, int32_t gpus)
{
    for (size_t i = 0; i < hosts->list_count; i++)
        if (hosts->lists[i].gpus == gpus)
            return &hosts->lists[i];
    return NULL;
}

bool hosts_add(struct hosts *hosts, struct job *job)
{
    struct host_list *list = list_for(hosts, job->profile->demand.gpus);
    if (!list) {
        if (!array_reserve(hosts->lists, hosts->list_capacity, hosts->list_count + 1))
            return false;
        list = &hosts->lists[hosts->list_count++];
        *list = (struct host_list){.gpus = job->profile->demand.gpus};
    }
    if (!array_reserve(list->jobs, list->capacity, list->count + 1) ||
        !array_reserve(list->rooms, list->room_capacity, list->count + 1))
        return false;
    list->jobs[list->count++] = job;
    return true;
}

static bool includes(const struct resources *room, const struct resources *other)
{
    return room->of[RESOURCE_CPUS] >= other->of[RESOURCE_CPUS] &&
           room->of[RESOURCE_MEMORY] >= other->of[RESOURCE_MEMORY];
}

static bool some_room_includes(const struct host_list *list, const struct resources *other)
{
    for (size_t i = 0; i < list->room_count; i++)
        if (includes(&list->rooms[i], other))
            return true;
    return false;
}

static void measure(const struct sched *sched, struct host_list *list)
{
    list->room_count = list->failed_tries = 0;
    for (size_t h = 0; h < list->count; h++) {
        if (!sched_staged(list->jobs[h]) || sched_staged_partner(list->jobs[h]))
            continue;
        struct resources room = sched_most_room_beside(sched, list->jobs[h]);
        if (some_room_includes(list, &room))
            continue;
        size_t kept = 0;
        for (size_t i = 0; i < list->room_count; i++)
            if (!includes(&room, &list->rooms[i]))
                list->rooms[kept++] = list->rooms[i];
        list->rooms[kept] = room;
        list->room_count = kept + 1;
    }
}

void hosts_measure(struct hosts *hosts)
{
    for (size_t i = 0; i < hosts->list_count; i++)
        measure(hosts->sched, &hosts->lists[i]);
}

bool hosts_may_hold(const struct hosts *hosts, int32_t gpus, const struct resources *wanted)
{
    const struct host_list *list = list_for(hosts, gpus);
    return list && some_room_includes(list, wanted);
}

/* The hosts that were tried stand at the start of the list, so none is drawn twice. */
bool hosts_draw(struct hosts *hosts, struct job *job,
                bool (*pack)(void *context, struct job *job, struct job *host), void *context)
{
    struct host_list *list = list_for(hosts, job->profile->demand.gpus);
    if (!list)
        return false;
    size_t tried = 0;
    while (tried < list->count && tried < MOST_TRIES) {
        size_t at = tried + rng_below(&hosts->rng, (uint32_t)(list->count - tried));
        struct job *host = list->jobs[at];
        bool packed = pack(context, job, host);
        if (sched_staged_partner(host)) {
            list->jobs[at] = list->jobs[--list->count];
        } else {
            list->jobs[at] = list->jobs[tried];
            list->jobs[tried++] = host;
        }
        if (packed)
            return true;
    }
    /* Measuring again then costs no more than the tries did. */
    if ((list->failed_tries += tried) >= list->count)
        measure(hosts->sched, list);
    return false;
}
