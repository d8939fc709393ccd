#include "api/sim.h"
#include "sim/wait_reasons.h"

#include <string.h>

/* Callbacks run outside the simulation's region, since a caller within the library allocates. */
static void pass_warning(void *context, const char *text)
{
    const gs_sim *sim = context;
    const struct callbacks *callbacks = &sim->config->callbacks;
    struct mem_region *region = mem_region_enter(NULL);
    if (callbacks->warn && !sim->quiet)
        callbacks->warn(callbacks->warn_context, text);
    mem_region_enter(region);
}

static void pass_progress(void *context, size_t ended, size_t total)
{
    const gs_sim *sim = context;
    const struct callbacks *callbacks = &sim->config->callbacks;
    struct mem_region *region = mem_region_enter(NULL);
    if (callbacks->progress && !sim->quiet)
        callbacks->progress(callbacks->progress_context, ended, total);
    mem_region_enter(region);
}

static bool pass_bytes(const gs_sim *sim, enum run_stream stream, const char *bytes, size_t length)
{
    const struct stream_callback *callback = &sim->config->callbacks.streams[stream];
    struct mem_region *region = mem_region_enter(NULL);
    bool taken = !callback->write || !callback->write(callback->context, bytes, length);
    mem_region_enter(region);
    if (!taken)
        diag_record(&sim->state->diag, FAILURE_CLOSED_PIPE, "the %s callback stopped the run",
                    stream == STREAM_TIMELINE ? "timeline's" : "reasons'");
    return taken;
}

static bool pass_timeline(void *sim, const char *bytes, size_t length)
{
    return pass_bytes(sim, STREAM_TIMELINE, bytes, length);
}

static bool pass_reasons(void *sim, const char *bytes, size_t length)
{
    return pass_bytes(sim, STREAM_REASONS, bytes, length);
}

gs_status sim_enter(struct call *call, gs_sim *sim, enum sim_need need)
{
    if (!call_enter(call, sim, HANDLE_SIM))
        return GS_INVALID;
    struct diag *diag = &sim->handle.diag;
    const struct sim_state *state = sim->state;
    if (sim->busy || state->view.in_call)
        return call_leave(call, fail_usage(diag, "a hook or callback may not call its simulation"));
    if (need >= NEED_STATE && state->diag.failure)
        return call_leave(call, fail_usage(diag, "the run has failed: %s", state->diag.error));
    if (need >= NEED_OPEN && state->finished)
        return call_leave(call, fail_usage(diag, "the run is finished; gs_sim_advance would have "
                                                 "left it open, and gs_sim_reset starts another"));
    sim->busy = true;
    sim->state->view.access = ACCESS_NONE;
    mem_region_enter(sim->region);
    return GS_OK;
}

gs_status sim_leave(struct call *call, bool succeeded)
{
    gs_sim *sim = container_of(call->handle, gs_sim, handle);
    struct sim_state *state = sim->state;
    bool had_failed = state->diag.failure;
    for (int stream = 0; stream < STREAM_COUNT && !had_failed; stream++)
        if (state->streams[stream])
            writer_sync(state->streams[stream]);
    succeeded &= had_failed || !state->diag.failure;
    /* What a hook's own call on the simulation left there is not this call's result. */
    if (succeeded || state->diag.failure)
        sim->handle.diag = (struct diag){0};
    if (!succeeded && state->diag.failure)
        diag_record(&sim->handle.diag, state->diag.failure, "%s", state->diag.error);
    bool may_act = state->view.drives && state->deciding && !state->unreported;
    state->view.access = state->diag.failure ? ACCESS_NONE : may_act ? ACCESS_DECIDE : ACCESS_READ;
    sim->busy = false;
    return call_leave(call, succeeded);
}

bool sim_refused(gs_sim *sim)
{
    struct diag *diag = &sim->state->diag;
    sim->handle.diag = (struct diag){0};
    diag_record(&sim->handle.diag, diag->failure, "%s", diag->error);
    diag->failure = FAILURE_NONE;
    return false;
}

static void end_run(gs_sim *sim)
{
    struct sim_state *state = sim->state;
    sim_free(state->engine);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        writer_abandon(state->streams[stream]);
    mem_free(state->log);
    arena_free(&state->arena);
    *state = (struct sim_state){.view.handle.kind = HANDLE_SCHEDULER};
}

/* Gives the policies and the placer that call out of the library what they need. */
static void link_plugins(gs_sim *sim)
{
    const gs_config *config = sim->config;
    struct sim_state *state = sim->state;
    struct policy_choice *policy = &sim->options.policy;
    state->link = (struct plugin_link){config->policy.size ? &config->policy : NULL,
                                       config->placer.size ? &config->placer : NULL,
                                       config->policy_context, config->placer_context, NULL};
    if (policy->policy == &plugin_policy || policy->policy == &external_policy)
        policy->context = &state->link;
    if (policy->policy == &manual_policy)
        policy->context = &state->view;
    if (sim->options.placer.placer == &plugin_placer)
        sim->options.placer.context = &state->link;
}

static bool open_stream(gs_sim *sim, enum run_stream stream, struct byte_sink sink,
                        const char *header)
{
    const struct stream_callback *callback = &sim->config->callbacks.streams[stream];
    if (!callback->write)
        return true;
    struct writer *out = sim->state->streams[stream] = writer_open_sink(sink, &sim->state->diag);
    if (out && callback->header) {
        write_cells(out, header, strlen(header));
        write_end_row(out);
    }
    return out;
}

/* The policy `manual` has filled the view already; under any other it only reads. */
static void complete_view(gs_sim *sim)
{
    struct sim_state *state = sim->state;
    gs_scheduler *view = &state->view;
    if (!view->drives)
        *view = (gs_scheduler){.handle.kind = HANDLE_SCHEDULER,
                               .sched = sim_sched(state->engine),
                               .workload = sim_config_of(state->engine)->sched.workload,
                               .arena = &state->arena,
                               .region = sim->region,
                               .run_diag = &state->diag};
    view->sim = state->engine;
    view->capacity = sim_capacity(state->engine);
    view->reads_run_times = true;
    view->log = sim_log_action;
    view->log_context = sim;
}

bool sim_start(gs_sim *sim, uint64_t seed)
{
    struct sim_state *state = sim->state;
    end_run(sim);
    state->diag = (struct diag){.warn = pass_warning, .context = sim};
    state->seed = seed;
    link_plugins(sim);
    struct sim_config config = sim->options.sim;
    if (config.sched.policy->policy == &manual_policy &&
        (config.options.schedulers > 1 || config.options.decision_delay))
        return fail_usage(&state->diag, "policy manual needs one scheduler and no decision delay");
    if (config.sched.policy->policy == &manual_policy && config.options.decide_in_rounds)
        return fail_usage(&state->diag, "policy manual needs decide=events: its caller decides");
    if (!open_stream(sim, STREAM_TIMELINE, (struct byte_sink){pass_timeline, sim},
                     TIMELINE_HEADER) ||
        !open_stream(sim, STREAM_REASONS, (struct byte_sink){pass_reasons, sim}, REASONS_HEADER))
        return false;
    config.sched.workload = &sim->config->loaded->inputs.workload;
    config.sched.seed = seed;
    config.timeline = state->streams[STREAM_TIMELINE];
    config.reasons = state->streams[STREAM_REASONS];
    config.progress = pass_progress;
    config.progress_context = sim;
    if (!(state->engine = sim_new(&config, &state->diag)))
        return fail_memory(&state->diag);
    complete_view(sim);
    return true;
}

static void free_handle(gs_sim *sim)
{
    struct mem_region *callers = mem_region_enter(sim->region);
    sim->busy = true;
    if (sim->state)
        end_run(sim);
    mem_free(sim->state);
    mem_region_enter(callers);
    mem_region_free(sim->region);
    gs_config_free(sim->config);
    arena_free(&sim->arena);
    mem_free(sim);
}

gs_sim *sim_handle_new(gs_config *config)
{
    gs_sim *sim = mem_calloc(1, sizeof *sim);
    if (!sim)
        return NULL;
    sim->handle.kind = HANDLE_SIM;
    sim->config = gs_config_copy(config);
    bool parsed = sim->config && config_parse(sim->config, &sim->options, &sim->arena);
    if (sim->config && !parsed)
        diag_record(&config->handle.diag, sim->config->handle.diag.failure, "%s",
                    gs_error(sim->config));
    if (parsed && (!sim->options.snapshots || (sim->region = mem_region_new()))) {
        struct mem_region *callers = mem_region_enter(sim->region);
        sim->state = mem_calloc(1, sizeof *sim->state);
        mem_region_enter(callers);
    }
    if (sim->state)
        return sim;
    free_handle(sim);
    return NULL;
}

static bool new_sim(gs_config *config, gs_sim **result)
{
    if (!require(&config->handle.diag, result, "sim"))
        return false;
    *result = NULL;
    gs_sim *sim = config_load(config) ? sim_handle_new(config) : NULL;
    if (!sim)
        return false;
    gs_status status = gs_sim_reset(sim, sim->options.sim.sched.seed);
    if (status) {
        diag_record(&config->handle.diag, sim->handle.diag.failure, "%s", gs_error(sim));
        free_handle(sim);
    } else {
        *result = sim;
    }
    return !status;
}

gs_status gs_sim_new(gs_config *config, gs_sim **sim)
{
    struct call call;
    if (!call_enter(&call, config, HANDLE_CONFIG))
        return GS_INVALID;
    return call_leave(&call, new_sim(config, sim));
}

gs_status gs_sim_reset(gs_sim *sim, uint64_t seed)
{
    struct call call;
    gs_status status = sim_enter(&call, sim, NEED_HANDLE);
    return status ? status : sim_leave(&call, sim_start(sim, seed));
}

void gs_sim_free(gs_sim *sim)
{
    struct call call;
    if (!handle_is(sim, HANDLE_SIM) || sim->busy || sim->state->view.in_call)
        return;
    struct handle own = {HANDLE_SIM, {0}}; /* outlasts the simulation's */
    if (!call_enter(&call, &own, HANDLE_SIM))
        return;
    free_handle(sim);
    call_leave(&call, true);
}

static bool take_steps(gs_sim *sim, usec until, const atomic_bool *pause, enum sim_stop *stop)
{
    struct sim_state *state = sim->state;
    if (sim->region && !sim_log(sim, (struct logged_call){REQUEST_STEP, .step = {until, 1}}))
        return false;
    *stop = SIM_DECISION;
    if (!state->unreported && !sim_steps(state->engine, until, pause, stop))
        return fail_memory(&state->diag);
    state->unreported = false;
    state->deciding = *stop == SIM_DECISION;
    /* The caller decides before the scheduler would fire the timers. */
    if (state->deciding && state->view.drives && !sched_fire_timers(state->view.sched))
        return fail_memory(&state->diag);
    return !state->diag.failure;
}

bool sim_take_step(gs_sim *sim, usec until, enum sim_stop *stop)
{
    return take_steps(sim, until, NULL, stop);
}

static bool read_until(gs_sim *sim, double seconds, usec *until)
{
    *until = seconds > 0 ? from_seconds(seconds) : 0;
    return !isnan(seconds) || fail_usage(&sim->handle.diag, "until is not a number");
}

static bool step(gs_sim *sim, double seconds, gs_event *event)
{
    static const gs_event_kind kinds[] = {[SIM_DECISION] = GS_EVENT_DECISION,
                                          [SIM_UNTIL] = GS_EVENT_UNTIL,
                                          [SIM_END] = GS_EVENT_IDLE};
    usec until;
    enum sim_stop stop;
    if (!read_until(sim, seconds, &until) || !sim_take_step(sim, until, &stop))
        return false;
    if (event)
        *event = (gs_event){kinds[stop], GS_NO_JOB, gs_now(&sim->state->view)};
    return true;
}

gs_status gs_sim_step(gs_sim *sim, double until, gs_event *event)
{
    struct call call;
    gs_status status = sim_enter(&call, sim, NEED_OPEN);
    return status ? status : sim_leave(&call, step(sim, until, event));
}

static bool advance(gs_sim *sim, double seconds)
{
    usec until;
    if (!read_until(sim, seconds, &until))
        return false;
    /* Steps that are logged, or at which the caller decides, are taken one by one. */
    const atomic_bool *pause = sim->region || sim->state->view.drives ? NULL : &sim->interrupted;
    for (enum sim_stop stop = SIM_DECISION; stop == SIM_DECISION;) {
        if (atomic_load_explicit(&sim->interrupted, memory_order_relaxed)) {
            sim->interrupted = false;
            diag_record(&sim->handle.diag, FAILURE_CLOSED_PIPE, "the run was interrupted");
            return false;
        }
        if (!take_steps(sim, until, pause, &stop))
            return false;
    }
    return true;
}

gs_status gs_sim_advance(gs_sim *sim, double until)
{
    struct call call;
    gs_status status = sim_enter(&call, sim, NEED_OPEN);
    return status ? status : sim_leave(&call, advance(sim, until));
}

bool sim_take_finish(gs_sim *sim)
{
    struct sim_state *state = sim->state;
    if (!sim_log(sim, (struct logged_call){.kind = REQUEST_FINISH}))
        return false;
    sim_finish(state->engine);
    state->finished = true;
    state->deciding = false;
    return !state->diag.failure;
}

/* Applies the decision that is due, so that no staged action is left hanging. */
static bool finish(gs_sim *sim)
{
    enum sim_stop stop = sim->state->deciding ? SIM_DECISION : SIM_UNTIL;
    while (stop == SIM_DECISION)
        if (!sim_take_step(sim, sim_now(sim->state->engine), &stop))
            return false;
    return sim_take_finish(sim);
}

gs_status gs_sim_finish(gs_sim *sim)
{
    struct call call;
    gs_status status = sim_enter(&call, sim, NEED_OPEN);
    return status ? status : sim_leave(&call, finish(sim));
}

gs_status gs_sim_run(gs_sim *sim)
{
    struct call call;
    gs_status status = sim_enter(&call, sim, NEED_OPEN);
    return status ? status : sim_leave(&call, advance(sim, INFINITY) && finish(sim));
}

void gs_sim_interrupt(gs_sim *sim)
{
    if (handle_is(sim, HANDLE_SIM))
        sim->interrupted = true;
}

gs_scheduler *gs_sim_scheduler(gs_sim *sim)
{
    return handle_is(sim, HANDLE_SIM) ? &sim->state->view : NULL;
}
