/* The agent picks which of the first waiting jobs starts next, or waits. */
#include "episode.h"

enum { SLOT_FEATURES = 5, OTHER_FEATURES = 3 };

/* Waiting is allowed only while a job runs, since then something is sure to happen. */
static bool offer(struct episode *self)
{
    bool any = false;
    for (size_t slot = 0; slot < self->slots; slot++)
        any |= self->mask[slot] = slot < self->queued && episode_fits(self, slot, GS_ANY_TYPE);
    self->mask[self->slots] = self->may_wait && self->running > 0;
    return any;
}

static bool act(struct episode *self, size_t action)
{
    if (action == self->slots ||
        !episode_check(self, gs_assign(self->scheduler, self->queue[action].id, GS_ANY_TYPE)))
        return false;
    episode_started(self, action);
    return true;
}

static void observe(struct episode *self, float *features)
{
    for (size_t slot = 0; slot < self->slots && slot < self->queued; slot++) {
        const struct queued_job *job = &self->queue[slot];
        float *row = features + slot * SLOT_FEATURES;
        row[0] = 1;
        row[1] = self->mask[slot];
        row[2] = (float)(job->num_gpus / self->gpus);
        row[3] = time_feature(job->run_time);
        row[4] = time_feature(self->now - job->submit_time);
    }
    double free_gpus = 0;
    episode_check(self, gs_types(self->scheduler, self->types, sizeof *self->types,
                                 self->type_count, &self->type_count));
    for (size_t type = 0; type < self->type_count; type++)
        free_gpus += self->types[type].free_gpus;
    float *rest = features + self->slots * SLOT_FEATURES;
    rest[0] = (float)(free_gpus / self->gpus);
    rest[1] = count_feature((double)self->queued);
    rest[2] = count_feature((double)self->running);
}

const struct task order_task = {SLOT_FEATURES, OTHER_FEATURES, 1, offer, act, observe};
