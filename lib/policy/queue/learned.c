/* learned: a network that `train-placer --task order` has taught picks which waiting job to start,
 * or to wait, again and again (DeepRM: Mao et al., HotNets 2016). Messages from the jobs that come
 * after a candidate are passed to it (Decima: Mao et al., SIGCOMM 2019). Jobs are never preempted.
 *
 * Departures: the candidates are the 8 shortest jobs that fit, not the oldest; they are described
 * by a few numbers, not an image; and no limit on parallelism is chosen. */
#include "policy/queue/learned.h"

#include "estimate/runtime.h"
#include "model/successors.h"
#include "nn/model_file.h"
#include "policy/common/backlog.h"

/* GPUs are left idle only while each candidate has waited less than its run time over this.
 * Training on short traces would otherwise learn to starve long jobs until the arrivals end. */
#define PATIENCE 2
#define MEMORY 50.0 /* arrivals, over which the usual run time is averaged */

struct waiting_job {
    struct timer place;
    usec work, since;
};

struct learned {
    struct policy_setup setup;
    struct network network;
    struct tape tape;
    struct runtime runtime;
    struct successors successors;
    struct backlog waiting;
    size_t waiting_count, running_count, arrivals, window_count;
    double usual; /* the mean logarithm of run times */
    struct job *window[ORDER_WINDOW];
};

struct net_output order_forward(const struct network *network, struct tape *tape,
                                const struct order_view *view)
{
    struct tensor items = {view->item_count, WAITING_FEATURES, (float *)view->items, NULL};
    struct tensor context = {1, QUEUE_FEATURES, (float *)view->context, NULL};
    return network_act(network, tape, items, context, view->edges, view->edge_count);
}

static double log_time(double microseconds)
{
    return log(fmax(microseconds, 1e3));
}

static bool notify(void *state, struct event event)
{
    struct learned *self = state;
    struct waiting_job *job = job_state(event.job);
    if (event_is_stop(event)) {
        self->running_count--;
        return event.type == EVENT_EVICTION || runtime_learn(&self->runtime, event.job->spec) ||
               fail_memory(self->setup.diag);
    }
    job->work = usec_round(runtime_left(&self->runtime, event.job->spec, event.job->work_left));
    self->usual +=
        (log_time((double)job->work) - self->usual) / fmin((double)++self->arrivals, MEMORY);
    job->since = sched_now(self->setup.sched);
    self->waiting_count++;
    return backlog_add(&self->waiting, event.job, job->work) || fail_memory(self->setup.diag);
}

static enum offer_result consider(void *state, struct job *job)
{
    struct learned *self = state;
    if (self->window_count == ORDER_WINDOW)
        return OFFER_STOP;
    bool fits = !job->profile->demand.gpus && sched_fits(self->setup.sched, job, NO_TYPE);
    for (int i = 0; !fits && i < job->profile->type_count; i++)
        fits = sched_fits(self->setup.sched, job, job->profile->fastest_first[i]);
    if (fits)
        self->window[self->window_count++] = job;
    return fits ? OFFER_TAKEN : OFFER_PASSED;
}

static void add_item(const struct learned *self, struct order_view *view,
                     const struct job_spec *spec, double work, double free)
{
    double gpus = workload_profile(self->setup.workload, spec)->gpus,
           wait = (double)(view->time - spec->submit_time);
    double shortest = (double)((struct waiting_job *)job_state(self->window[0]))->work;
    bool follows = view->item_count > (int)self->window_count;
    const double facts[WAITING_FEATURES] = {
        0,
        follows,
        (log_time(work) - self->usual) / 2,
        fmin(log_time(work) - log_time(shortest), 4),
        log1p(gpus) / 2,
        log1p(wait / fmax(work, 1e3)) / 4,
        fmin(gpus / fmax(free, 1), 2),
        view->item_count == 1,
    };
    for (int f = 0; f < WAITING_FEATURES; f++)
        view->items[view->item_count][f] = (float)facts[f];
    view->allowed[(ptrdiff_t)view->item_count++ * ACTIONS] = !follows;
}

/* Breadth first from the candidates, over jobs that have been submitted. */
static void add_successors(const struct learned *self, struct order_view *view, uint32_t *jobs,
                           double free)
{
    const struct successors *successors = &self->successors;
    for (int item = 1; successors->start && item < view->item_count; item++)
        for (uint32_t link = successors->start[jobs[item]];
             link < successors->start[jobs[item] + 1] && view->item_count < ORDER_ITEMS; link++) {
            const struct job_spec *spec =
                &self->setup.workload->jobs->specs[successors->jobs[link]];
            if (spec->submit_time > view->time)
                continue;
            jobs[view->item_count] = successors->jobs[link];
            view->edges[view->edge_count++] = (struct edge){view->item_count, item};
            add_item(self, view, spec, runtime_estimate(&self->runtime, spec), free);
        }
}

static void describe(const struct learned *self, struct order_view *view)
{
    const struct cluster *cluster = self->setup.workload->cluster;
    double free = 0;
    uint32_t jobs[ORDER_ITEMS] = {0};
    for (int type = 0; type < cluster->type_count; type++)
        free += (double)sched_free_share(self->setup.sched, NO_NAME, type) / WHOLE_GPU;
    double all = fmax(1, cluster->gpus);
    *view = (struct order_view){sched_now(self->setup.sched), .item_count = 1, .items = {{1}},
                                .allowed = {self->running_count > 0},
                                .context = {(float)(free / all), (float)(1 / fmax(free, 1)),
                                            (float)log1p((double)self->waiting_count / all),
                                            (float)self->window_count / ORDER_WINDOW,
                                            (float)fmin((double)self->running_count / all, 2)}};
    for (size_t i = 0; i < self->window_count; i++) {
        jobs[i + 1] = self->window[i]->index;
        add_item(self, view, self->window[i]->spec,
                 (double)((struct waiting_job *)job_state(self->window[i]))->work, free);
    }
    for (size_t i = 0; i < self->window_count; i++) {
        const struct waiting_job *job = job_state(self->window[i]);
        view->allowed[0] &= view->time - job->since < job->work / PATIENCE;
    }
    add_successors(self, view, jobs, free);
}

/* The item that is chosen. */
static size_t choose(struct learned *self)
{
    struct order_agent *agent = self->setup.context;
    struct order_view view;
    describe(self, &view);
    if (agent)
        return (size_t)agent->choose(agent, &view) / ACTIONS;
    tape_rewind(&self->tape);
    struct tensor logits = order_forward(&self->network, &self->tape, &view).logits;
    return (size_t)best_action(logits.value, view.allowed, logits.rows * ACTIONS) / ACTIONS;
}

static bool decide(void *state)
{
    struct learned *self = state;
    for (bool started = true; started;) {
        self->window_count = 0;
        backlog_offer(&self->waiting, consider, self);
        size_t item = self->window_count ? choose(self) : 0;
        started = item && sched_assign_fastest(self->setup.sched, self->window[item - 1]);
        self->running_count += started;
        self->waiting_count -= started;
        for (size_t i = 0; i < self->window_count; i++)
            if (!sched_staged(self->window[i]) &&
                !backlog_add(&self->waiting, self->window[i],
                             ((struct waiting_job *)job_state(self->window[i]))->work))
                return fail_memory(self->setup.diag);
    }
    return true;
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct learned *self = state;
    self->setup = *setup;
    runtime_init(&self->runtime, setup->spec, setup->workload, setup->seed, setup->diag);
    if (!setup->context) {
        if (!model_load(spec_value(setup->spec, "model")->text, TASK_ORDER, setup->seed,
                        &self->network, setup->diag))
            return false;
        if (!tape_open(&self->tape, ACTOR_FLOATS))
            return fail_memory(setup->diag);
        self->tape.weights = self->network.weights;
    }
    return (successors_list(&self->successors, setup->workload->jobs, setup->arena) ||
            fail_memory(setup->diag)) &&
           backlog_init(&self->waiting, setup);
}

static void destroy(void *state)
{
    struct learned *self = state;
    network_free(&self->network);
    tape_close(&self->tape);
    runtime_free(&self->runtime);
    backlog_free(&self->waiting);
}

static const struct option_spec options[] = {
    {"model", OPTION_TEXT, .help = "a file of train-placer --task order, or untrained"},
    {.type = OPTION_GROUP, .group = runtime_exact_options},
    {0},
};

const struct policy learned_policy = {
    .name = "learned",
    .shape = "queue",
    .summary = "a network that has learned which job to start, for the least slowdown",
    .options = options,
    .needs = NEEDS_RUN_TIME,
    .state_bytes = sizeof(struct learned),
    .job_bytes = sizeof(struct waiting_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .destroy = destroy,
};
