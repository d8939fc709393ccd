/* sjf: the shortest run time first, without preemption, passing over what does not fit. aging=R
 * takes R seconds off a job's key per second waited. All age alike, so the key need never change:
 * a later arrival simply starts with a higher one. */
#include "estimate/runtime.h"
#include "policy/common/pending_queue.h"

struct sjf {
    struct pending_queue queue;
    struct runtime runtime;
    double aging;
    usec origin; /* the first arrival; counting from it keeps keys exact on a calendar's clock */
};

static bool create(void *self, const struct policy_setup *setup)
{
    struct sjf *sjf = self;
    sjf->aging = spec_value(setup->spec, "aging")->number;
    sjf->origin = TIME_NONE;
    runtime_init(&sjf->runtime, setup->spec, setup->workload, setup->seed, setup->diag);
    return pending_init(&sjf->queue, setup,
                        (struct pending_rules){.block = !spec_flag(setup->spec, "skip")});
}

static bool notify(void *self, struct event event)
{
    struct sjf *sjf = self;
    if (event.type == EVENT_CANCELLATION) {
        pending_remove(&sjf->queue, job_state(event.job));
        return true;
    }
    if (event_is_stop(event))
        return event.type == EVENT_EVICTION || runtime_learn(&sjf->runtime, event.job->spec) ||
               fail_memory(sjf->queue.diag);
    usec now = sched_now(sjf->queue.sched);
    if (sjf->origin == TIME_NONE)
        sjf->origin = now;
    double work = runtime_left(&sjf->runtime, event.job->spec, event.job->work_left);
    /* A job that was evicted keeps the time that it has waited. */
    usec since =
        event.job->first_start == TIME_NONE ? now : event.job->spec->submit_time + event.job->held;
    pending_add(&sjf->queue, job_state(event.job), event.job,
                (struct sort_key){.value = work + sjf->aging * (double)(since - sjf->origin)},
                (struct pending_path){0});
    return true;
}

static void destroy(void *self)
{
    struct sjf *sjf = self;
    pending_free(&sjf->queue);
    runtime_free(&sjf->runtime);
}

static const struct option_spec options[] = {
    {"aging", OPTION_NUMBER, "0", .help = "seconds taken off a job's run time per second waited"},
    {"skip", OPTION_FLAG, "yes", .help = "pass over a job that does not fit"},
    {.type = OPTION_GROUP, .group = runtime_exact_options},
    {0},
};

const struct policy sjf_policy = {
    .name = "sjf",
    .shape = "queue",
    .summary = "shortest job first, without preemption",
    .options = options,
    .needs = NEEDS_RUN_TIME,
    .state_bytes = sizeof(struct sjf),
    .job_bytes = sizeof(struct pending_entry),
    .create = create,
    .notify = notify,
    .decide = pending_policy_decide,
    .destroy = destroy,
};
