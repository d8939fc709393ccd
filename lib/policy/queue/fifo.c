/* fifo: jobs start in the order of submission and are never preempted. One that does not fit
 * blocks those behind it; skip=yes passes over it. */
#include "policy/common/queue.h"

static bool create(void *self, const struct policy_setup *setup)
{
    return queue_init(self, setup, (struct queue_rules){.block = !spec_flag(setup->spec, "skip")});
}

static bool notify(void *self, struct event event)
{
    if (event.type == EVENT_ARRIVAL)
        queue_set(self, event.job, (struct queue_key){0});
    return true;
}

static const struct option_spec options[] = {
    {"skip", OPTION_FLAG, "no", .help = "pass over a job that does not fit"},
    {0},
};

const struct policy fifo_policy = {
    .name = "fifo",
    .shape = "queue",
    .summary = "first come, first served",
    .options = options,
    .state_bytes = sizeof(struct queue),
    .job_bytes = sizeof(struct queue_entry),
    .create = create,
    .notify = notify,
    .decide = queue_policy_decide,
    .destroy = queue_policy_destroy,
};
