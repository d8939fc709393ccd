/* srtf and srsf: at each event, take all jobs by their remaining time, or by that times their GPUs
 * (remaining service), and give GPUs to each that still fits. These are the two orders with which
 * Tiresias (Gu et al., NSDI 2019) compares itself.
 *
 * A job that outlives its estimate is taken to be half done. */
#include "estimate/runtime.h"
#include "policy/common/queue.h"

struct remaining {
    struct queue queue;
    struct runtime runtime;
    bool by_service;
    bool news; /* more has happened than the end of a restart, which is no reason to decide */
};

struct remaining_job {
    struct queue_entry entry;
    double error; /* the estimate less the truth, in work */
};

static bool create_srtf(void *self, const struct policy_setup *setup)
{
    struct remaining *policy = self;
    runtime_init(&policy->runtime, setup->spec, setup->workload, setup->seed, setup->diag);
    struct queue_rules rules = {.preempt = true, .move = spec_flag(setup->spec, "move")};
    return queue_init(&policy->queue, setup, rules);
}

static bool create_srsf(void *self, const struct policy_setup *setup)
{
    ((struct remaining *)self)->by_service = true;
    return create_srtf(self, setup);
}

static double estimated_left(const struct remaining *policy, struct job *job, usec now)
{
    struct remaining_job *state = job_state(job);
    double left = job_work_left(job, now);
    if (state->error < 0 && left + state->error < 1) {
        double done = workload_work(policy->runtime.workload, job->spec) - left;
        state->error = fmax(done, (double)SECOND) - left;
    }
    return left + state->error;
}

/* The key falls steadily until a restart's overhead ends or the estimate runs out. */
static void enter(void *self, struct job *job)
{
    struct remaining *policy = self;
    const struct remaining_job *state = job_state(job);
    usec now = sched_now(policy->queue.sched), next = TIME_NEVER;
    double left = estimated_left(policy, job, now);
    double weight = policy->by_service ? job->profile->gpus : 1;
    struct queue_key key = {.value = weight * left};
    if (job->running && now < job->progress_from) {
        next = job->progress_from;
    } else if (job->running && job->speed > 0) {
        key.drift = -weight * job->speed;
        if (state->error < 0)
            next = now + usec_max(1, usec_round(ceil(left / job->speed)));
    }
    queue_set(&policy->queue, job, key);
    sched_wake_at(policy->queue.sched, job, next);
}

static bool notify(void *self, struct event event)
{
    struct remaining *policy = self;
    struct job *job = event.job;
    policy->news |=
        event.type != EVENT_TIMER || job->progress_from != sched_now(policy->queue.sched);
    if (event_is_stop(event) || event.type == EVENT_CANCELLATION) {
        queue_forget(&policy->queue, job);
        return event.type != EVENT_COMPLETION || runtime_learn(&policy->runtime, job->spec) ||
               fail_memory(policy->queue.diag);
    }
    if (event.type == EVENT_ARRIVAL && !runtime_is_exact(&policy->runtime))
        ((struct remaining_job *)job_state(job))->error =
            runtime_estimate(&policy->runtime, job->spec) -
            workload_work(policy->runtime.workload, job->spec);
    enter(policy, job);
    return true;
}

static void capacity_changed(void *self)
{
    ((struct remaining *)self)->news = true;
}

static bool decide(void *self)
{
    struct remaining *policy = self;
    bool news = policy->news;
    policy->news = false;
    if (news && policy->queue.pending.count)
        queue_follow_speeds(&policy->queue, enter, policy);
    return !news || queue_schedule_pass(&policy->queue);
}

static bool applied(void *self)
{
    struct remaining *policy = self;
    size_t count = queue_take_changed(&policy->queue);
    for (size_t i = 0; i < count; i++)
        enter(policy, policy->queue.changed[i]);
    return true;
}

static void destroy(void *self)
{
    struct remaining *policy = self;
    queue_free(&policy->queue);
    runtime_free(&policy->runtime);
}

static const struct option_spec options[] = {
    {.type = OPTION_GROUP, .group = runtime_exact_options},
    {.type = OPTION_GROUP, .group = queue_move_options},
    {0},
};

#define REMAINING_POLICY                                                                           \
    .shape = "queue", .options = options, .needs = NEEDS_RUN_TIME,                                 \
    .state_bytes = sizeof(struct remaining), .job_bytes = sizeof(struct remaining_job),            \
    .notify = notify, .decide = decide, .capacity_changed = capacity_changed, .applied = applied,  \
    .destroy = destroy

const struct policy srtf_policy = {
    .name = "srtf",
    .summary = "shortest remaining time first",
    .create = create_srtf,
    REMAINING_POLICY,
};

const struct policy srsf_policy = {
    .name = "srsf",
    .summary = "shortest remaining service (time times GPUs) first",
    .create = create_srsf,
    REMAINING_POLICY,
};
