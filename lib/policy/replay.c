/* replay: starts each job at its recorded_start and runs it for its recorded duration, so that a
 * log's real outcome stands beside simulated ones. Logs outlive their nodes: a job for which there
 * is no room runs outside the cluster, and one warning gives the peak excess. */
#include "base/format.h"
#include "policy/actions.h"
#include "policy/policy.h"

struct replay {
    struct sched *sched;
    const struct workload *workload;
    struct diag *diag;
    struct link due;
    int64_t in_use, peak; /* millionths of a GPU, inside the cluster or not */
    usec peak_time;
    size_t outside, unrecorded;
};

static bool create(void *self, const struct policy_setup *setup)
{
    struct replay *replay = self;
    *replay =
        (struct replay){.sched = setup->sched, .workload = setup->workload, .diag = setup->diag};
    list_init(&replay->due);
    return true;
}

static bool notify(void *self, struct event event)
{
    struct replay *replay = self;
    struct job *job = event.job;
    struct link *link = job_state(job);
    if (event_is_stop(event))
        replay->in_use -= demand_share(&job->profile->demand);
    else if (event.type == EVENT_CANCELLATION && link->next)
        list_remove(link);
    else if (event.type == EVENT_CANCELLATION)
        return true; /* its timer ends with it */
    else if (job->spec->recorded_start > sched_now(replay->sched))
        sched_wake_at(replay->sched, job, job->spec->recorded_start);
    else
        list_append(&replay->due, link);
    return true;
}

static bool start_inside(struct replay *replay, struct job *job)
{
    const struct jobs *jobs = replay->workload->jobs;
    if (job->profile->reject_reason != REJECT_NONE)
        return false;
    uint32_t ran_on = jobs->requests[job->spec->request].ran_on;
    type_set recorded = ran_on == NO_NAME ? 0
                                          : cluster_types(replay->workload->cluster,
                                                          interned_text(&jobs->type_names, ran_on));
    return sched_assign_any(replay->sched, job, recorded & job->profile->demand.types) ||
           sched_assign_fastest(replay->sched, job);
}

static void start(struct replay *replay, struct job *job)
{
    if (!start_inside(replay, job)) {
        sched_assign_outside(replay->sched, job);
        replay->outside++;
    }
    replay->in_use += demand_share(&job->profile->demand);
}

static bool decide(void *self)
{
    struct replay *replay = self;
    int64_t passing = 0; /* held by jobs that end at once */
    list_for_each (link, &replay->due) {
        struct job *job = job_of_state(link);
        if (job->spec->recorded_start == TIME_NONE) {
            sched_reject(replay->sched, job);
            replay->unrecorded++;
            continue;
        }
        start(replay, job);
        passing += job->spec->duration ? 0 : demand_share(&job->profile->demand);
    }
    list_init(&replay->due);
    if (replay->in_use - passing > replay->peak) {
        replay->peak = replay->in_use - passing;
        replay->peak_time = sched_now(replay->sched);
    }
    return true;
}

static void finish(void *self)
{
    const struct replay *replay = self;
    int32_t gpus = replay->workload->cluster->gpus;
    double excess = (double)replay->peak / WHOLE_GPU - gpus;
    char time[FORMAT_BYTES + 1];
    *format_time(time, replay->peak_time) = '\0';
    if (excess > 0)
        diag_warn(replay->diag,
                  "replay: the log exceeds the cluster's %d GPUs, by %.10g at its peak (time %s); "
                  "jobs that ran outside the cluster: %zu",
                  gpus, excess, time, replay->outside);
    else if (replay->outside)
        diag_warn(replay->diag,
                  "replay: the log stays within the cluster's %d GPUs, but not within its types, "
                  "partitions, CPUs or memory; jobs that ran outside the cluster: %zu",
                  gpus, replay->outside);
    if (replay->unrecorded)
        diag_warn(replay->diag, "replay: jobs rejected for an empty recorded_start: %zu",
                  replay->unrecorded);
}

const struct policy replay_policy = {
    .name = "replay",
    .shape = "other",
    .summary = "what really happened: each job at its recorded_start",
    .needs = NEEDS_RECORD,
    .state_bytes = sizeof(struct replay),
    .job_bytes = sizeof(struct link),
    .create = create,
    .notify = notify,
    .decide = decide,
    .finish = finish,
};
