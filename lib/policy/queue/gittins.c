/* gittins: as las, but every queue except the last is ordered by the Gittins index, highest first:
 * the chance that a job ends before the next threshold, over the service that it is expected to get
 * until then (Tiresias; Gu et al., NSDI 2019). With thresholds=none the index is the highest over
 * all distances. The distribution of service is that of history=FILE, else that of the jobs
 * finished so far, taken anew each time that they have grown by the share `relearn`. */
#include "estimate/service.h"
#include "policy/queue/feedback_queues.h"

struct gittins {
    struct feedback feedback;
    struct service_samples samples;
    bool learning;
    double relearn;
    struct link scored[2]; /* the jobs with an index: waiting, and running */
    int64_t scored_share;
};

struct gittins_job {
    struct feedback_job feedback;
    struct link link, *list;
};

static void enlist(struct gittins *gittins, struct job *job, struct link *list)
{
    struct gittins_job *state = job_state(job);
    if (state->list == list)
        return;
    gittins->scored_share += (!state->list - !list) * demand_share(&job->profile->demand);
    if (state->list)
        list_remove(&state->link);
    if (list)
        list_append(list, &state->link);
    state->list = list;
}

static void score(struct feedback *feedback, struct job *job, struct queue_key *key)
{
    struct gittins *gittins = container_of(feedback, struct gittins, feedback);
    bool last = feedback->threshold_count && key->tier == feedback->threshold_count;
    enlist(gittins, job, last ? NULL : &gittins->scored[job->running]);
    double attained = feedback_service(feedback, job);
    if (!feedback->threshold_count)
        key->value = -service_best_index(&gittins->samples, attained);
    else if (!last)
        key->value = -service_index(&gittins->samples, attained, feedback->thresholds[key->tier]);
}

static bool add_history(struct gittins *gittins, const struct jobs *jobs,
                        const struct policy_setup *setup)
{
    const struct workload *own = setup->workload;
    struct workload workload;
    struct diag quiet = {0};
    bool ok = workload_bind(&workload, jobs, own->cluster, own->throughputs,
                            &(struct workload_options){0}, &quiet) ||
              fail(setup->diag, "%s", quiet.error);
    for (const struct job_spec *spec = jobs->specs; ok && spec < jobs->specs + jobs->count;
         spec++) {
        double time =
            spec->duration == TIME_NONE ? workload_work(&workload, spec) : (double)spec->duration;
        if (isinf(time))
            ok = fail(setup->diag,
                      "%s:%u: a job of the history needs a duration, or steps that "
                      "can run on this cluster",
                      jobs->source, spec->line);
        else if (!service_add(&gittins->samples, time * workload_profile(&workload, spec)->gpus))
            ok = fail_memory(setup->diag);
    }
    workload_free(&workload);
    return ok && (service_settle(&gittins->samples) || fail_memory(setup->diag));
}

static bool create(void *self, const struct policy_setup *setup)
{
    struct gittins *gittins = self;
    const char *history = spec_value(setup->spec, "history")->text;
    gittins->feedback.score = score;
    gittins->learning = !history;
    gittins->relearn = spec_value(setup->spec, "relearn")->number;
    list_init(&gittins->scored[0]);
    list_init(&gittins->scored[1]);
    if (!feedback_create(self, setup))
        return false;
    if (!history)
        return true;
    struct jobs jobs;
    bool ok = jobs_read(&jobs, (struct table_source){.path = history}, 0, setup->diag) &&
              add_history(gittins, &jobs, setup);
    jobs_free(&jobs);
    return ok;
}

static bool notify(void *self, struct event event)
{
    struct gittins *gittins = self;
    if (event_is_stop(event) || event.type == EVENT_CANCELLATION) {
        enlist(gittins, event.job, NULL);
        double service = (double)event.job->held * event.job->profile->gpus;
        if (gittins->learning && event.type == EVENT_COMPLETION &&
            !service_add(&gittins->samples, service))
            return fail_memory(gittins->feedback.queue.diag);
    }
    return feedback_notify(self, event);
}

static void rescore(struct gittins *gittins, struct link *list)
{
    list_for_each (link, list)
        feedback_rescore(&gittins->feedback,
                         job_of_state(container_of(link, struct gittins_job, link)));
}

/* A running job's index changes all the time, but it counts only when the jobs that have one
 * compete for GPUs. */
static bool order_matters(const struct gittins *gittins)
{
    const struct queue *queue = &gittins->feedback.queue;
    if (queue->cluster->type_count > 1)
        return queue->pending.count;
    if (sched_counts_suffice(queue->sched))
        return gittins->scored_share > (int64_t)queue->cluster->gpus * WHOLE_GPU;
    return !list_empty(&gittins->scored[0]);
}

static bool decide(void *self)
{
    struct gittins *gittins = self;
    struct service_samples *samples = &gittins->samples;
    if ((double)(samples->added - samples->count) > gittins->relearn * (double)samples->count) {
        if (!service_settle(samples))
            return fail_memory(gittins->feedback.queue.diag);
        rescore(gittins, &gittins->scored[0]);
    }
    feedback_change_queues(&gittins->feedback);
    if (order_matters(gittins))
        rescore(gittins, &gittins->scored[1]);
    return queue_schedule_pass(&gittins->feedback.queue);
}

static void destroy(void *self)
{
    service_free(&((struct gittins *)self)->samples);
    feedback_destroy(self);
}

static const struct option_spec options[] = {
    {"history", OPTION_TEXT, .help = "a jobs table to take the distribution of service from"},
    {"relearn", OPTION_NUMBER, "0.01",
     .help = "without history, learn anew when the finished jobs have grown by this share"},
    {.type = OPTION_GROUP, .group = feedback_options},
    {0},
};

const struct policy gittins_policy = {
    .name = "gittins",
    .shape = "queue",
    .summary = "the likeliest to finish soon first, by past jobs (Tiresias)",
    .options = options,
    .state_bytes = sizeof(struct gittins),
    .job_bytes = sizeof(struct gittins_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .applied = feedback_applied,
    .destroy = destroy,
};
