/* Jobs start first come, first served, and the agent picks each job's nodes, one after another. */
#include "episode.h"

#include <string.h>

enum { SLOT_FEATURES = 5, OTHER_FEATURES = 5 };

/* Allows the nodes with room on a type. A node with several types keeps its first. */
static void offer_type(struct episode *self, int32_t type)
{
    size_t count = 0;
    episode_check(self, gs_rooms(self->scheduler, self->queue->id, type, self->listed,
                                 sizeof *self->listed, self->slots, &count));
    for (const gs_room *room = self->listed; room < self->listed + count; room++)
        if (!self->mask[room->node]) {
            self->mask[room->node] = true;
            self->rooms[room->node] = *room;
        }
}

static bool offer(struct episode *self)
{
    if (self->chosen_count)
        return true;
    memset(self->mask, false, self->slots);
    if (!self->queued)
        return false;
    if (self->queue->num_gpus == 0 && episode_fits(self, 0, GS_ANY_TYPE))
        offer_type(self, GS_ANY_TYPE);
    for (size_t type = 0; self->queue->num_gpus > 0 && type < self->type_count; type++)
        if (episode_fits(self, 0, (int32_t)type))
            offer_type(self, (int32_t)type);
    return memchr(self->mask, true, self->slots);
}

/* The first pick settles the GPU type. If all its nodes together will not do, as for a job that
 * cannot run spread, the placer chooses. */
static bool act(struct episode *self, size_t node)
{
    int32_t type = self->rooms[node].type;
    self->chosen[self->chosen_count++] = (uint32_t)node;
    for (size_t other = 0; other < self->slots; other++)
        self->mask[other] &= other != node && self->rooms[other].type == type;
    gs_status status = gs_assign_nodes(self->scheduler, self->queue->id, type, self->chosen, NULL,
                                       self->chosen_count);
    if (status == GS_NO_FIT && memchr(self->mask, true, self->slots))
        return true;
    if (status == GS_NO_FIT)
        status = gs_assign(self->scheduler, self->queue->id, type);
    self->chosen_count = 0;
    if (!episode_check(self, status))
        return false;
    episode_started(self, 0);
    return true;
}

static float speed_on(struct episode *self, int32_t type, bool spread)
{
    double speed = 0;
    episode_check(self, gs_job_speed(self->scheduler, self->queue->id, type, spread, &speed));
    return (float)fmin(1, speed);
}

static void observe(struct episode *self, float *features)
{
    const struct queued_job *job = self->queue;
    double units = fmax(1, ceil(job->num_gpus)), needed = units;
    size_t count;
    episode_check(self,
                  gs_nodes(self->scheduler, self->nodes, sizeof *self->nodes, self->slots, &count));
    for (size_t i = 0; i < self->chosen_count; i++)
        needed = fmax(1, needed - self->rooms[self->chosen[i]].gpus);
    for (size_t node = 0; node < self->slots; node++) {
        float *row = features + node * SLOT_FEATURES;
        if (self->nodes[node].gpus)
            row[1] = (float)(self->nodes[node].free_gpus / self->nodes[node].gpus);
        if (!self->mask[node])
            continue;
        row[0] = 1;
        row[2] = (float)fmin(1, self->rooms[node].gpus / needed);
        row[3] = speed_on(self, self->rooms[node].type, false);
        row[4] = speed_on(self, self->rooms[node].type, true);
    }
    float *rest = features + self->slots * SLOT_FEATURES;
    rest[0] = (float)(job->num_gpus / self->gpus);
    rest[1] = (float)(needed / units);
    rest[2] = time_feature(job->run_time);
    rest[3] = count_feature((double)self->queued);
    rest[4] = count_feature((double)self->running);
}

const struct task place_task = {SLOT_FEATURES, OTHER_FEATURES, 0, offer, act, observe};
