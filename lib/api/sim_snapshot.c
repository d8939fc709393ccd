/* Copies of a simulation. A snapshot is a copy of its memory region. A fork cannot be one, since
 * the addresses are taken, so it repeats the log of calls in a new simulation. */
#include "api/sim.h"

#include <string.h>

static const void *keep_bytes(struct arena *arena, const void *bytes, size_t length)
{
    void *copy = bytes ? arena_alloc(arena, 1, length + 1) : NULL;
    return copy ? memcpy(copy, bytes, length) : NULL;
}

static void keep_arguments(struct arena *arena, struct logged_call *logged)
{
    if (logged->kind == REQUEST_SUBMIT) {
        struct table_source *jobs = &logged->submit.jobs;
        jobs->path = keep_bytes(arena, jobs->path, strlen(jobs->path));
        jobs->text = keep_bytes(arena, jobs->text, jobs->text_bytes);
        logged->submit.gpus =
            keep_bytes(arena, logged->submit.gpus, logged->submit.gpu_count * sizeof(uint32_t));
    } else if (logged->kind == REQUEST_ACTION) {
        struct action *action = &logged->action;
        action->ids = keep_bytes(arena, action->ids, action->count * sizeof *action->ids);
        action->counts = keep_bytes(arena, action->counts, action->count * sizeof *action->counts);
    }
}

bool sim_log(gs_sim *sim, struct logged_call logged)
{
    struct sim_state *state = sim->state;
    if (!sim->region || state->link.outside_state)
        return true;
    struct logged_call *last = state->log_count ? &state->log[state->log_count - 1] : NULL;
    if (logged.kind == REQUEST_STEP && last && last->kind == REQUEST_STEP &&
        last->step.until == logged.step.until) {
        last->step.count++;
        return true;
    }
    keep_arguments(&state->arena, &logged);
    if (state->arena.failed ||
        !array_reserve(state->log, state->log_capacity, state->log_count + 1))
        return fail_memory(&state->diag);
    state->log[state->log_count++] = logged;
    return true;
}

bool sim_log_action(void *sim, const struct action *action)
{
    return sim_log(sim, (struct logged_call){REQUEST_ACTION, .action = *action});
}

static bool check_copyable(gs_sim *sim)
{
    struct diag *diag = &sim->handle.diag;
    const char *outside = sim->state->link.outside_state;
    if (!sim->region)
        return fail_usage(diag, "the option snapshots is off");
    return !outside ||
           fail_usage(diag, "%s has state outside the simulation, which cannot be copied",
                      escaped(outside).text);
}

static bool take_snapshot(gs_sim *sim, gs_snapshot **snapshot)
{
    if (!require(&sim->handle.diag, snapshot, "snapshot"))
        return false;
    *snapshot = check_copyable(sim) ? (gs_snapshot *)mem_snapshot_take(sim->region) : NULL;
    return *snapshot;
}

gs_status gs_sim_snapshot(gs_sim *sim, gs_snapshot **snapshot)
{
    struct call call;
    gs_status status = sim_enter(&call, sim, NEED_STATE);
    return status ? status : sim_leave(&call, take_snapshot(sim, snapshot));
}

static bool restore(gs_sim *sim, const gs_snapshot *snapshot)
{
    struct diag *diag = &sim->handle.diag;
    return require(diag, snapshot, "snapshot") && check_copyable(sim) &&
           (mem_snapshot_restore(sim->region, (const struct mem_snapshot *)snapshot) ||
            fail_usage(diag, "the snapshot is of another simulation"));
}

gs_status gs_sim_restore(gs_sim *sim, const gs_snapshot *snapshot)
{
    struct call call;
    gs_status status = sim_enter(&call, sim, NEED_HANDLE);
    return status ? status : sim_leave(&call, restore(sim, snapshot));
}

void gs_snapshot_free(gs_snapshot *snapshot)
{
    mem_snapshot_free((struct mem_snapshot *)snapshot);
}

static bool repeat(gs_sim *sim, const struct logged_call *logged)
{
    enum sim_stop stop;
    gs_reason reason;
    switch (logged->kind) {
    case REQUEST_STEP:
        for (size_t i = 0; i < logged->step.count; i++)
            if (!sim_take_step(sim, logged->step.until, &stop))
                return false;
        return true;
    case REQUEST_SUBMIT:
        return sim_take_jobs(sim, logged->submit.jobs, logged->submit.gpus,
                             logged->submit.gpu_count);
    case REQUEST_CANCEL:
        return sim_take_cancel(sim, logged->target.id);
    case REQUEST_NODE_STATE:
        return sim_take_node_state(sim, logged->target.id, logged->target.status);
    case REQUEST_FINISH:
        return sim_take_finish(sim);
    default:
        return scheduler_act(&sim->state->view, &logged->action, &reason);
    }
}

static gs_status catch_up(gs_sim *fork, const struct sim_state *original)
{
    struct call call;
    gs_status status = sim_enter(&call, fork, NEED_HANDLE);
    if (status)
        return status;
    fork->quiet = true;
    bool repeated = sim_start(fork, original->seed);
    for (size_t i = 0; repeated && i < original->log_count; i++)
        repeated = repeat(fork, &original->log[i]);
    fork->quiet = false;
    return sim_leave(&call, repeated);
}

static bool make_fork(gs_sim *sim, gs_sim **result)
{
    struct diag *diag = &sim->handle.diag;
    if (!require(diag, result, "fork"))
        return false;
    *result = NULL;
    mem_region_enter(NULL); /* the fork is no part of this simulation */
    gs_sim *fork = check_copyable(sim) ? sim_handle_new(sim->config) : NULL;
    if (!fork)
        return false;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        fork->config->callbacks.streams[stream].write = NULL;
    if (catch_up(fork, sim->state) == GS_OK) {
        *result = fork;
        return true;
    }
    diag_record(diag, FAILURE_INPUT, "the fork could not repeat the run: %s", gs_error(fork));
    gs_sim_free(fork);
    return false;
}

gs_status gs_sim_fork(gs_sim *sim, gs_sim **fork)
{
    struct call call;
    gs_status status = sim_enter(&call, sim, NEED_STATE);
    return status ? status : sim_leave(&call, make_fork(sim, fork));
}
