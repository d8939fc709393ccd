/* manual: collects the events for the caller of gs_sim_step, who stages the actions. */
#include "api/plugin.h"

struct manual {
    gs_scheduler *view;
};

static bool create(void *state, const struct policy_setup *setup)
{
    struct manual *self = state;
    self->view = setup->context;
    scheduler_for_policy(self->view, setup);
    return true;
}

static bool keep(gs_scheduler *view, gs_event event)
{
    if (!arena_reserve(view->arena, view->events, view->event_capacity, view->event_count + 1))
        return fail_memory(view->run_diag);
    view->events[view->event_count++] = event;
    return true;
}

static bool notify(void *state, struct event event)
{
    gs_scheduler *view = ((struct manual *)state)->view;
    return keep(view, scheduler_event(view, event));
}

static void capacity_changed(void *state)
{
    gs_scheduler *view = ((struct manual *)state)->view;
    keep(view, (gs_event){GS_EVENT_CAPACITY, GS_NO_JOB, gs_now(view)});
}

static bool decide(void *state)
{
    ((struct manual *)state)->view->event_count = 0;
    return true;
}

const struct policy manual_policy = {
    .name = "manual",
    .shape = "other",
    .summary = "the caller of the library decides",
    .needs = NEEDS_SPEEDS,
    .state_bytes = sizeof(struct manual),
    .create = create,
    .notify = notify,
    .decide = decide,
    .capacity_changed = capacity_changed,
};
