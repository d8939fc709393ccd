/* drf: Dominant Resource Fairness. A tenant's dominant share is the largest part that it holds of
 * the cluster's GPUs, CPUs or memory. The tenant with the lowest, over its weight, starts its
 * oldest job, again and again. Jobs are never preempted.
 *
 * Ghodsi et al., "Dominant Resource Fairness: Fair Allocation of Multiple Resource Types", NSDI
 * 2011. Its algorithm stops at the first job that does not fit, which is skip=no here. */
#include "policy/common/pending_queue.h"
#include "policy/queue/dominant.h"

struct drf {
    struct dominant dominant;
    struct pending_queue waiting;
    struct diag *diag;
};

static bool create(void *state, const struct policy_setup *setup)
{
    struct drf *self = state;
    self->diag = setup->diag;
    return dominant_create(&self->dominant, setup) &&
           pending_init(&self->waiting, setup, self->dominant.tenants.count,
                        (struct pending_rules){.block = !spec_flag(setup->spec, "skip")});
}

static void destroy(void *state)
{
    struct drf *self = state;
    tenants_free(&self->dominant.tenants);
    pending_free(&self->waiting);
}

static void book(struct drf *self, const struct job *job, int sign)
{
    uint32_t tenant = self->dominant.tenants.of_job[job->index];
    self->waiting.tenants[tenant].offset.value = dominant_book(&self->dominant, job, sign);
    pending_update(&self->waiting, tenant);
}

static bool notify(void *state, struct event event)
{
    struct drf *self = state;
    struct job *job = event.job;
    if (event.type == EVENT_ARRIVAL)
        pending_add(&self->waiting, job_state(job), job, (struct sort_key){0},
                    (struct pending_path){&self->dominant.tenants.of_job[job->index], 1,
                                          .any_demand = self->waiting.rules.block});
    else if (event_is_stop(event))
        book(self, job, -1);
    return true;
}

static bool start(void *state, struct job *job)
{
    struct drf *self = state;
    if (!sched_assign_fastest(self->waiting.sched, job))
        return false;
    pending_remove(&self->waiting, job_state(job));
    book(self, job, 1);
    return true;
}

static bool decide(void *state)
{
    struct drf *self = state;
    pending_schedule_pass(&self->waiting, start, self);
    return !self->waiting.failed || fail_memory(self->diag);
}

static const struct option_spec options[] = {
    {.type = OPTION_GROUP, .group = dominant_options},
    {"skip", OPTION_FLAG, "yes", .help = "pass over a job that does not fit"},
    {0},
};

const struct policy drf_policy = {
    .name = "drf",
    .shape = "queue",
    .summary = "the user with the least dominant share of GPUs, CPUs and memory goes first",
    .options = options,
    .state_bytes = sizeof(struct drf),
    .job_bytes = sizeof(struct pending_entry),
    .create = create,
    .notify = notify,
    .decide = decide,
    .destroy = destroy,
};
