/* learned: a network that `train-placer --task order` has taught picks which waiting job to start,
 * or to wait, again and again (DeepRM: Mao et al., HotNets 2016). Messages from the jobs that come
 * after a candidate are passed to it (Decima: Mao et al., SIGCOMM 2019). Jobs are never preempted.
 *
 * Departures: the candidates are the 8 shortest jobs that fit, not the oldest; they are described
 * by a few numbers, not an image; and no limit on parallelism is chosen. */
#include "policy/queue/learned.h"

#include "estimate/runtime.h"
#include "nn/model_file.h"
#include "policy/common/pending_queue.h"
#include "policy/queue/successor_lists.h"

/* GPUs are left idle only while each candidate has waited less than its run time over this.
 * Training on short traces would otherwise learn to starve long jobs until the arrivals end. */
#define PATIENCE 2
#define MEMORY 50.0 /* arrivals, over which the usual run time is averaged */

struct waiting_job {
    struct pending_entry entry;
    usec work, since;
};

struct learned {
    struct policy_setup setup;
    struct network network;
    struct tape tape;
    struct runtime runtime;
    struct successor_lists successors;
    struct pending_queue waiting;
    size_t running_count, arrivals, window_count;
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
    if (event.type == EVENT_CANCELLATION) {
        pending_remove(&self->waiting, &job->entry);
        return true;
    }
    if (event_is_stop(event)) {
        self->running_count--;
        return event.type == EVENT_EVICTION || runtime_learn(&self->runtime, event.job->spec) ||
               fail_memory(self->setup.diag);
    }
    job->work = usec_round(runtime_left(&self->runtime, event.job->spec, event.job->work_left));
    self->usual +=
        (log_time((double)job->work) - self->usual) / fmin((double)++self->arrivals, MEMORY);
    job->since = sched_now(self->setup.sched);
    pending_add(&self->waiting, &job->entry, event.job, (struct sort_key){.order = job->work},
                (struct pending_path){0});
    return true;
}

static bool fits(struct sched *sched, const struct job *job)
{
    for (int i = 0; i < job->profile->type_count; i++)
        if (sched_fits(sched, job, job->profile->fastest_first[i]))
            return true;
    return !job->profile->demand.gpus && sched_fits(sched, job, NO_TYPE);
}

static void fill_window(struct learned *self)
{
    struct pending_entry *entry;
    self->window_count = 0;
    pending_begin_pass(&self->waiting, pending_has_room, self->setup.sched);
    while (self->window_count < ORDER_WINDOW && (entry = pending_next(&self->waiting))) {
        if (!fits(self->setup.sched, entry->job)) {
            pending_rule_out(&self->waiting, entry);
            continue;
        }
        self->window[self->window_count++] = entry->job;
        pending_set_aside(&self->waiting, entry);
    }
    pending_restore(&self->waiting);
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
    const struct successor_lists *lists = &self->successors;
    for (int item = 1; item < view->item_count; item++)
        for (const struct successor *next = successors_of(lists, jobs[item]);
             next && view->item_count < ORDER_ITEMS; next = next->next) {
            const struct job_spec *spec = &self->setup.workload->jobs->specs[next->job];
            if (spec->submit_time > view->time)
                break;
            jobs[view->item_count] = next->job;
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
                                            (float)log1p((double)self->waiting.count / all),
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
    if (self->tape.failed)
        return 0;
    return (size_t)best_action(logits.value, view.allowed, logits.rows * ACTIONS) / ACTIONS;
}

static bool decide(void *state)
{
    struct learned *self = state;
    if (!successor_lists_update(&self->successors, self->setup.workload->jobs, self->setup.arena))
        return fail_memory(self->setup.diag);
    for (;;) {
        fill_window(self);
        size_t item = self->window_count ? choose(self) : 0;
        if (self->tape.failed)
            return fail_memory(self->setup.diag);
        if (!item || !sched_assign_fastest(self->setup.sched, self->window[item - 1]))
            return pending_check(&self->waiting);
        pending_remove(&self->waiting, job_state(self->window[item - 1]));
        self->running_count++;
    }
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
    return pending_init(&self->waiting, setup, (struct pending_rules){0});
}

static void destroy(void *state)
{
    struct learned *self = state;
    network_free(&self->network);
    tape_close(&self->tape);
    runtime_free(&self->runtime);
    pending_free(&self->waiting);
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
