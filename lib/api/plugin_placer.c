/* plugin: a gs_placer. It may refuse any job, so it is asked at each action, and always sees what
 * the earlier ones left. */
#include "api/plugin.h"

#include "place/pool_nodes.h"

struct hosted_placer {
    gs_placer hooks;
    gs_setup setup;
    void *state;
    gs_scheduler view;
};

static bool find_hooks(struct hosted_placer *self, const struct placer_setup *setup)
{
    struct plugin_link *link = setup->context;
    const gs_placer *given = link ? link->placer : NULL;
    if (given)
        self->setup.context = link->placer_context;
    else
        given = plugin_load(setup->spec, "gs_plugin_placer", setup->arena, setup->diag);
    if (!given || !plugin_read_placer(&self->hooks, given, setup->diag))
        return false;
    if (link && self->hooks.flags & GS_OUTSIDE_STATE)
        link->outside_state = self->hooks.name;
    return true;
}

static bool create(void *state, struct placer_setup *setup)
{
    struct hosted_placer *self = state;
    const gs_placer *hooks = &self->hooks;
    self->setup = plugin_setup(setup->spec, setup->seed);
    if (!find_hooks(self, setup))
        return false;
    setup->may_refuse = true;
    scheduler_for_placer(&self->view, setup);
    self->view.reads_run_times = hooks->flags & GS_READS_RUN_TIMES;
    if (!(self->state = arena_alloc(setup->arena, 1, hooks->state_bytes)))
        return fail_memory(setup->diag);
    return !hooks->create ||
           hook_end(&self->view, hooks->name,
                    hooks->create(self->state, hook_begin(&self->view, ACCESS_READ), &self->setup));
}

/* A failure stays in the run's diag, which ends the run after the decision. */
static bool place(void *state, const struct place_request *request, struct placement *placement)
{
    struct hosted_placer *self = state;
    gs_scheduler *view = &self->view;
    if (view->run_diag->failure)
        return false;
    view->request = request;
    view->answer = placement;
    view->answered = false;
    gs_status status = self->hooks.place(self->state, hook_begin(view, ACCESS_PLACE),
                                         request->spec->index, request->pool->type);
    view->request = NULL;
    if (status == GS_OK && !view->answered)
        status = gs_fail(view, "the placer gave GS_OK and no nodes; to refuse, give GS_NO_FIT");
    return hook_end(view, self->hooks.name, status == GS_NO_FIT ? GS_OK : status) && !status;
}

static uint32_t class_of(void *state, const struct job_spec *spec,
                         const struct job_profile *profile)
{
    (void)profile;
    return ((struct hosted_placer *)state)->hooks.flags & GS_REFUSES_BY_JOB ? spec->index + 1 : 0;
}

static void destroy(void *state)
{
    struct hosted_placer *self = state;
    if (self->state && self->hooks.destroy)
        self->hooks.destroy(self->state);
}

const struct placer plugin_placer = {
    .name = "plugin",
    .summary = "a shared object of your own, built against gpusched.h",
    .options = plugin_options,
    .state_bytes = sizeof(struct hosted_placer),
    .create = create,
    .place = place,
    .class_of = class_of,
    .destroy = destroy,
};
