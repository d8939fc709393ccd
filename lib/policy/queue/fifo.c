/* fifo: jobs start in the order of submission and are never preempted. One that does not fit
 * blocks those behind it; skip=yes passes over it. */
#include "policy/common/pending_queue.h"

static bool create(void *self, const struct policy_setup *setup)
{
    struct pending_rules rules = {.block = !spec_flag(setup->spec, "skip"), .files_late = true};
    return pending_init(self, setup, rules);
}

static bool notify(void *self, struct event event)
{
    if (event.type == EVENT_ARRIVAL)
        pending_add(self, job_state(event.job), event.job, (struct sort_key){0},
                    (struct pending_path){0});
    else if (event.type == EVENT_CANCELLATION)
        pending_remove(self, job_state(event.job));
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
    .state_bytes = sizeof(struct pending_queue),
    .job_bytes = sizeof(struct pending_entry),
    .create = create,
    .notify = notify,
    .decide = pending_policy_decide,
    .destroy = pending_policy_destroy,
};
