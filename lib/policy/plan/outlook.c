#include "policy/plan/outlook.h"

#include <stdlib.h>
#include <string.h>

static bool make_room(struct outlook *outlook)
{
    outlook->failed |=
        !array_reserve(outlook->steps, outlook->step_capacity, outlook->step_count + 1);
    return !outlook->failed;
}

void outlook_open(struct outlook *outlook, const struct sched *sched, uint32_t partition, int type,
                  struct tree_node *const *running)
{
    outlook->sched = sched;
    outlook->partition = partition;
    outlook->running = running;
    outlook->reserved = NULL;
    outlook->step_count = 0;
    if (make_room(outlook))
        outlook->steps[outlook->step_count++] =
            (struct outlook_step){sched_now(sched), sched_free_share(sched, partition, type)};
}

void outlook_free(struct outlook *outlook)
{
    mem_free(outlook->steps);
}

static usec horizon(const struct outlook *outlook)
{
    return outlook->steps[outlook->step_count - 1].time;
}

static const struct job *job_at(const struct tree_node *node)
{
    return container_of(node, struct release, node)->job;
}

static struct tree_node *first_beyond_horizon(const struct outlook *outlook, struct tree_node *tree)
{
    struct tree_node last = {.key = horizon(outlook), .id = UINT32_MAX};
    return tree_next(tree, outlook->step_count > 1 ? &last : NULL);
}

/* Moves the horizon to the next release, or to `limit` if that is sooner. False if it stays. */
static bool extend(struct outlook *outlook, usec limit)
{
    struct tree_node *running = first_beyond_horizon(outlook, *outlook->running);
    struct tree_node *reserved = first_beyond_horizon(outlook, outlook->reserved);
    usec time = usec_min(running ? running->key : limit, reserved ? reserved->key : limit);
    struct outlook_step step = {usec_max(usec_min(time, limit), horizon(outlook) + 1),
                                outlook->steps[outlook->step_count - 1].free};
    if (step.time >= TIME_NEVER || !make_room(outlook))
        return false;
    for (; running && running->key <= step.time; running = tree_next(*outlook->running, running))
        step.free += sched_share_within(outlook->sched, job_at(running), outlook->partition);
    for (; reserved && reserved->key <= step.time;
         reserved = tree_next(outlook->reserved, reserved))
        step.free += demand_share(&job_at(reserved)->profile->demand);
    outlook->steps[outlook->step_count++] = step;
    return true;
}

usec outlook_window(const struct outlook *outlook, int64_t share)
{
    for (size_t i = 0; i < outlook->step_count; i++)
        if (outlook->steps[i].free < share)
            return outlook->steps[i].time - outlook->steps[0].time;
    return TIME_NEVER;
}

usec outlook_earliest(struct outlook *outlook, int64_t share, usec length)
{
    if (outlook->failed)
        return TIME_NEVER;
    usec start = TIME_NEVER;
    for (size_t i = 0; i < outlook->step_count || (start == TIME_NEVER && extend(outlook, start));
         i++) {
        const struct outlook_step *step = &outlook->steps[i];
        if (step->time >= start + length)
            break;
        if (step->free < share)
            start = TIME_NEVER;
        else if (start == TIME_NEVER)
            start = step->time;
    }
    return start;
}

/* The step that begins at `time`, which is made if need be. It must be within the horizon. */
static size_t step_at(struct outlook *outlook, usec time)
{
    size_t low = 0;
    for (size_t high = outlook->step_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(outlook->steps[middle].time <= time ? &low : &high) = middle;
    }
    if (outlook->steps[low].time == time || !make_room(outlook))
        return low;
    memmove(&outlook->steps[low + 1], &outlook->steps[low],
            (outlook->step_count++ - low) * sizeof *outlook->steps);
    outlook->steps[low + 1].time = time;
    return low + 1;
}

static void take(struct outlook *outlook, int64_t share, usec start, usec end)
{
    if (outlook->failed)
        return;
    while (horizon(outlook) < start)
        if (!extend(outlook, start))
            return;
    size_t first = step_at(outlook, start);
    size_t last = end <= horizon(outlook) ? step_at(outlook, end) : outlook->step_count;
    for (size_t i = first; i < last; i++)
        outlook->steps[i].free -= share;
}

void outlook_reserve(struct outlook *outlook, struct release *release, usec start)
{
    take(outlook, demand_share(&release->job->profile->demand), start, release->node.key);
    if (!outlook->failed && release->node.key > horizon(outlook))
        tree_insert(&outlook->reserved, &release->node);
}

void outlook_started(struct outlook *outlook, const struct release *release)
{
    take(outlook, sched_share_within(outlook->sched, release->job, outlook->partition),
         sched_now(outlook->sched), release->node.key);
}
