/* plugin: a gs_policy, whose hooks get a checked view of the scheduler. One without a decide hook
 * only sets keys, and the queue that the built-in policies share decides for it. */
#include "api/plugin.h"

#include "policy/common/queue.h"

struct hosted_policy {
    gs_policy hooks;
    gs_setup setup;
    void *state;
    gs_scheduler view;

    /* For a policy without a decide hook. */
    bool preempts;
    struct queue queue;           /* holds every job, if it preempts */
    struct pending_queue pending; /* else holds the waiting jobs */
    const struct job *changing;   /* it is arriving or leaving, so it is in neither */
};

union hosted_job {
    struct queue_entry in_queue;
    struct pending_entry in_pending;
};

static void dequeue(struct hosted_policy *self, struct job *job)
{
    if (self->preempts)
        queue_forget(&self->queue, job);
    else
        pending_remove(&self->pending, job_state(job));
}

static void enqueue(gs_scheduler *view, struct job *job)
{
    struct hosted_policy *self = container_of(view, struct hosted_policy, view);
    double key = view->slots[job->index].key;
    if (job == self->changing)
        return;
    if (self->preempts) {
        queue_set(&self->queue, job, (struct queue_key){.value = key});
    } else if (!job->running) {
        dequeue(self, job);
        pending_add(&self->pending, job_state(job), job, (struct sort_key){.value = key},
                    (struct pending_path){0});
    }
}

static bool start_queue(struct hosted_policy *self, const struct policy_setup *setup)
{
    struct pending_rules rules = {.block = !(self->hooks.flags & GS_QUEUE_SKIP)};
    self->view.key_changed = enqueue;
    self->preempts = self->hooks.flags & GS_QUEUE_PREEMPT;
    return self->preempts ? queue_init(&self->queue, setup, (struct queue_rules){.preempt = true})
                          : pending_init(&self->pending, setup, rules);
}

static bool find_hooks(struct hosted_policy *self, const struct policy_setup *setup)
{
    struct plugin_link *link = setup->context;
    const gs_policy *given = link ? link->policy : NULL;
    if (given)
        self->setup.context = link->policy_context;
    else
        given = plugin_load(setup->spec, "gs_plugin_policy", setup->arena, setup->diag);
    if (!given || !plugin_read_policy(&self->hooks, given, setup->diag))
        return false;
    if (link && self->hooks.flags & GS_OUTSIDE_STATE)
        link->outside_state = self->hooks.name;
    return true;
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct hosted_policy *self = state;
    const gs_policy *hooks = &self->hooks;
    gs_scheduler *view = &self->view;
    self->setup = plugin_setup(setup->spec, setup->seed);
    self->setup.round = to_seconds(setup->round);
    self->setup.overhead = to_seconds(setup->overhead);
    if (!find_hooks(self, setup))
        return false;
    scheduler_for_policy(view, setup);
    view->reads_run_times = hooks->flags & GS_READS_RUN_TIMES;
    view->job_bytes = hooks->job_bytes;
    if (!hooks->decide && !start_queue(self, setup))
        return false;
    if (!(self->state = arena_alloc(setup->arena, 1, hooks->state_bytes)))
        return fail_memory(setup->diag);
    return !hooks->create ||
           hook_end(view, hooks->name,
                    hooks->create(self->state, hook_begin(view, ACCESS_NOTIFY), &self->setup));
}

static bool tell(struct hosted_policy *self, gs_event event)
{
    return !self->hooks.notify ||
           hook_end(
               &self->view, self->hooks.name,
               self->hooks.notify(self->state, hook_begin(&self->view, ACCESS_NOTIFY), &event));
}

static bool notify(void *state, struct event event)
{
    struct hosted_policy *self = state;
    gs_scheduler *view = &self->view;
    struct job *job = event.job;
    if (event.type == EVENT_TIMER)
        return tell(self, scheduler_event(view, event));
    if (event.type == EVENT_ARRIVAL && !scheduler_add_job(view, job))
        return fail_memory(view->run_diag);
    self->changing = job;
    bool told = tell(self, scheduler_event(view, event));
    self->changing = NULL;
    if (view->key_changed && event.type == EVENT_ARRIVAL)
        enqueue(view, job);
    else if (view->key_changed)
        dequeue(self, job);
    if (event.type != EVENT_ARRIVAL)
        scheduler_remove_job(view, job->index);
    return told;
}

/* A failure stays in the run's diag, which ends the run after the decision. */
static void capacity_changed(void *state)
{
    struct hosted_policy *self = state;
    if (!self->view.run_diag->failure)
        tell(self, (gs_event){GS_EVENT_CAPACITY, GS_NO_JOB, gs_now(&self->view)});
}

static bool decide(void *state)
{
    struct hosted_policy *self = state;
    gs_scheduler *view = &self->view;
    if (view->run_diag->failure)
        return false;
    if (self->hooks.decide)
        return hook_end(view, self->hooks.name,
                        self->hooks.decide(self->state, hook_begin(view, ACCESS_DECIDE)));
    return self->preempts ? queue_schedule_pass(&self->queue)
                          : pending_policy_decide(&self->pending);
}

static bool applied(void *state)
{
    struct hosted_policy *self = state;
    size_t count = self->preempts ? queue_take_changed(&self->queue) : 0;
    for (size_t i = 0; i < count; i++)
        enqueue(&self->view, self->queue.changed[i]);
    return true;
}

static void destroy(void *state)
{
    struct hosted_policy *self = state;
    if (self->state && self->hooks.destroy)
        self->hooks.destroy(self->state);
    queue_free(&self->queue);
    pending_free(&self->pending);
}

const struct policy plugin_policy = {
    .name = "plugin",
    .shape = "other",
    .summary = "a shared object of your own, built against gpusched.h",
    .options = plugin_options,
    .needs = NEEDS_SPEEDS,
    .reads_priority = true,
    .state_bytes = sizeof(struct hosted_policy),
    .job_bytes = sizeof(union hosted_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .capacity_changed = capacity_changed,
    .applied = applied,
    .destroy = destroy,
};
