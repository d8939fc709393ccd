/* priority: jobs go by class, then by their priority column, then in order of submission, within
 * the GPU quotas of their users and entities. One that does not fit preempts lower ones. With
 * borrow=yes, a job beyond a quota runs on GPUs that would be idle, until any job within its quotas
 * needs them, or until its own quotas have room. */
#include "policy/queue/lending.h"

struct priority {
    struct lending lending;
    const double *classes;
    bool borrow;
};

static bool create(void *state, const struct policy_setup *setup)
{
    struct priority *self = state;
    struct lending_rules rules = {(enum preemption)spec_value(setup->spec, "preempt")->word,
                                  .block = !spec_flag(setup->spec, "skip")};
    self->borrow = spec_flag(setup->spec, "borrow");
    self->classes = read_classes(setup, NULL);
    return self->classes && lending_init(&self->lending, setup, rules);
}

static bool notify(void *state, struct event event)
{
    struct priority *self = state;
    if (event.type == EVENT_ARRIVAL) {
        struct lending_job *job = job_state(event.job);
        job->class_priority = class_priority(self->classes, event.job->spec);
        job->may_claim = true;
        job->may_borrow = self->borrow;
        lending_arrive(&self->lending, event.job);
    } else if (event_is_stop(event)) {
        lending_complete(&self->lending, event.job);
    }
    return true;
}

static bool claim(void *lending, struct job *job)
{
    if (!sched_staged(job) && !lending_seize(lending, job, job->profile->demand.types))
        return false;
    lending_grant(lending, job);
    return true;
}

static bool borrow(void *state, struct job *job)
{
    struct lending *lending = state;
    struct sched *sched = lending->setup.sched;
    if (!sched_assign_back(sched, job) && !sched_assign_fastest(sched, job))
        return false;
    lending_lend(lending, job);
    return true;
}

static bool decide(void *state)
{
    struct lending *lending = state;
    lending_reject(lending);
    lineup_walk(&lending->claims, claim, lending);
    lineup_walk(&lending->loans, borrow, lending);
    return true;
}

static const struct option_spec options[] = {
    {.type = OPTION_GROUP, .group = class_options},
    {"preempt", OPTION_CHOICE, "yes",
     "preempt any lower job, only a lower class, or only borrowers", .words = "yes|class|no"},
    {.type = OPTION_GROUP, .group = quota_options},
    {"borrow", OPTION_FLAG, "no", .help = "run jobs beyond a quota on idle GPUs, until needed"},
    {"skip", OPTION_FLAG, "yes", .help = "pass over a job that does not fit"},
    {0},
};

const struct policy priority_policy = {
    .name = "priority",
    .shape = "queue",
    .summary = "classes and priorities, with GPU quotas, borrowing and preemption",
    .options = options,
    .state_bytes = sizeof(struct priority),
    .job_bytes = sizeof(struct lending_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .applied = lending_applied,
    .finish = lending_finish,
    .destroy = lending_destroy,
};
