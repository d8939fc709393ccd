#include "api/scheduler.h"

#include <string.h>

const gs_host host_functions = {
    .size = sizeof(gs_host),
    .error = gs_error,
    .now = gs_now,
    .jobs = gs_jobs,
    .job_get = gs_job_get,
    .job_column = gs_job_column,
    .job_speed = gs_job_speed,
    .job_sizes = gs_job_sizes,
    .types = gs_types,
    .nodes = gs_nodes,
    .gpus = gs_gpus,
    .job_gpus = gs_job_gpus,
    .rooms = gs_rooms,
    .test = gs_test,
    .assign = gs_assign,
    .assign_nodes = gs_assign_nodes,
    .assign_gpus = gs_assign_gpus,
    .assign_beside = gs_assign_beside,
    .release = gs_release,
    .resize = gs_resize,
    .reject = gs_reject,
    .wake_at = gs_wake_at,
    .set_key = gs_set_key,
    .alloc = gs_alloc,
    .job_data = gs_job_data,
    .fail = gs_fail,
};

void scheduler_for_policy(gs_scheduler *view, const struct policy_setup *setup)
{
    *view = (gs_scheduler){.handle.kind = HANDLE_SCHEDULER,
                           .drives = true,
                           .sched = setup->sched,
                           .capacity = sched_capacity(setup->sched),
                           .workload = setup->workload,
                           .arena = setup->arena,
                           .region = mem_region_current(),
                           .run_diag = setup->diag};
}

void scheduler_for_placer(gs_scheduler *view, const struct placer_setup *setup)
{
    const struct workload *truth = setup->workload;
    *view = (gs_scheduler){.handle.kind = HANDLE_SCHEDULER,
                           .now = setup->now,
                           .capacity = setup->capacity,
                           .workload = truth->estimated ? truth->estimated : truth,
                           .arena = setup->arena,
                           .region = mem_region_current(),
                           .run_diag = setup->diag};
}

static bool add_order(gs_scheduler *view, uint32_t order)
{
    if (!arena_reserve(view->arena, view->orders, view->order_capacity, view->order_count + 1))
        return false;
    view->unsorted |= view->order_count && view->orders[view->order_count - 1] > order;
    view->orders[view->order_count++] = order;
    return true;
}

bool scheduler_add_job(gs_scheduler *view, struct job *job)
{
    if (!arena_reserve(view->arena, view->slots, view->slot_capacity, job->index + 1))
        return false;
    struct job_slot *slot = &view->slots[job->index];
    bool listed = slot->listed;
    *slot = (struct job_slot){.job = job, .listed = true};
    return listed || add_order(view, job->submit_order);
}

void scheduler_remove_job(gs_scheduler *view, uint32_t id)
{
    if (id >= view->slot_capacity)
        return;
    struct job_slot *slot = &view->slots[id];
    if (slot->data) {
        memcpy(slot->data, &view->free_data, sizeof view->free_data);
        view->free_data = slot->data;
    }
    *slot = (struct job_slot){.listed = slot->listed};
}

gs_event scheduler_event(const gs_scheduler *view, struct event event)
{
    static const gs_event_kind kinds[] = {
        [EVENT_ARRIVAL] = GS_EVENT_ARRIVAL,   [EVENT_COMPLETION] = GS_EVENT_COMPLETION,
        [EVENT_EVICTION] = GS_EVENT_EVICTION, [EVENT_CANCELLATION] = GS_EVENT_CANCELLATION,
        [EVENT_TIMER] = GS_EVENT_TIMER,
    };
    return (gs_event){kinds[event.type], event.job ? event.job->index : GS_NO_JOB, gs_now(view)};
}

static const char *refusal(const gs_scheduler *view, enum access access)
{
    if (view->in_call || view->access == ACCESS_NONE)
        return view->sim ? "the simulation is busy, or has failed"
                         : "a scheduler can be used only by the hook that it was passed to";
    if (access <= view->access)
        return NULL;
    if (!view->sched)
        return "a placer can only answer its request, with gs_assign_nodes or gs_assign_gpus";
    if (!view->drives)
        return "only a simulation with the policy manual takes actions from its caller";
    return view->sim ? "no decision is due: step until gs_sim_step gives GS_EVENT_DECISION"
                     : "only the decide hook may take that action";
}

gs_status scheduler_enter(struct call *call, gs_scheduler *view, enum access access)
{
    if (!call_enter(call, view, HANDLE_SCHEDULER))
        return GS_INVALID;
    const char *refused = refusal(view, access);
    if (refused)
        return call_leave(call, fail_usage(&view->handle.diag, "%s", refused));
    view->in_call = true;
    mem_region_enter(view->region);
    return GS_OK;
}

gs_status scheduler_leave(struct call *call, bool succeeded)
{
    gs_scheduler *view = container_of(call->handle, gs_scheduler, handle);
    const struct diag *run = view->run_diag;
    view->in_call = false;
    if (run->failure)
        diag_record(&view->handle.diag, run->failure, "%s", run->error);
    return call_leave(call, succeeded && !run->failure);
}

struct job *scheduler_job(const gs_scheduler *view, uint32_t id)
{
    if (!view->sim)
        return id < view->slot_capacity ? view->slots[id].job : NULL;
    struct job *job = id < view->workload->jobs->count ? sim_job(view->sim, id) : NULL;
    return job && !job->rejected ? job : NULL;
}

bool scheduler_find(gs_scheduler *view, uint32_t id, struct known_job *known)
{
    struct job *job = scheduler_job(view, id);
    const struct place_request *request = view->request;
    if (job)
        *known = (struct known_job){job->spec, job->profile, job};
    else if (request && request->spec->index == id)
        *known = (struct known_job){request->spec, request->profile, NULL};
    else
        return fail_usage(&view->handle.diag,
                          view->sched ? "job %u is not waiting or running"
                                      : "job %u is not the one that is being placed",
                          id);
    return true;
}

bool scheduler_check_type(gs_scheduler *view, int64_t type)
{
    return (type >= GS_ANY_TYPE && type < view->workload->cluster->type_count) ||
           fail_usage(&view->handle.diag, "there is no GPU type %lld", (long long)type);
}

struct expected_run scheduler_expected_run(gs_scheduler *view, const struct job *job, int type)
{
    struct expected_run run = {0};
    if (job && job->profile->demand.exclusive)
        run.idle_in = sched_capacity(view->sched);
    if (!job || !sched_workload(view->sched)->reservations.count)
        return run;
    run.reservations = &sched_workload(view->sched)->reservations;
    run.start = view->sim ? sim_now(view->sim) : sched_now(view->sched);
    run.end = run.start + sched_stated_time(view->sched, job, type);
    if (!reservation_rights_of(run.reservations, view->workload->jobs, job->spec, &run.rights))
        (void)fail_memory(view->run_diag);
    return run;
}

static int rising(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* Whether a job of `orders` is present, or may yet be. Marks one that is not as unlisted. */
static bool stays_listed(gs_scheduler *view, uint32_t id)
{
    if (view->sim)
        return sim_outcomes(view->sim)[id].stage != JOB_ENDED;
    return view->slots[id].listed = view->slots[id].job != NULL;
}

bool scheduler_list_jobs(gs_scheduler *view)
{
    const uint32_t *by_submit = view->workload->by_submit;
    for (; view->sim && view->arrived < sim_arrived(view->sim); view->arrived++)
        if (stays_listed(view, by_submit[view->arrived]) && !add_order(view, view->arrived))
            return false;
    size_t kept = 0;
    for (size_t i = 0; i < view->order_count; i++)
        if (stays_listed(view, by_submit[view->orders[i]]))
            view->orders[kept++] = view->orders[i];
    view->order_count = kept;
    if (view->unsorted)
        qsort(view->orders, kept, sizeof *view->orders, rising);
    view->unsorted = false;
    return true;
}

void *scheduler_scratch(gs_scheduler *view, size_t bytes)
{
    return arena_reserve(view->arena, view->scratch, view->scratch_capacity, bytes + 1)
               ? view->scratch
               : NULL;
}

void *gs_alloc(gs_scheduler *scheduler, size_t bytes)
{
    struct call call;
    if (scheduler_enter(&call, scheduler, ACCESS_READ))
        return NULL;
    /* A request that is too large is the caller's to handle, so it does not fail the run. */
    bool had_failed = scheduler->arena->failed;
    void *memory = arena_alloc(scheduler->arena, 1, bytes);
    scheduler->arena->failed = had_failed;
    return scheduler_leave(&call, memory) ? NULL : memory;
}

static void *job_data(gs_scheduler *view, uint32_t id)
{
    struct known_job known;
    if (!scheduler_find(view, id, &known))
        return NULL;
    if (!view->job_bytes) {
        diag_record(&view->handle.diag, FAILURE_USAGE, "only a policy with job_bytes has job data");
        return NULL;
    }
    struct job_slot *slot = &view->slots[id];
    if (slot->data)
        return slot->data;
    size_t bytes = view->job_bytes > sizeof(void *) ? view->job_bytes : sizeof(void *);
    if (!view->free_data)
        return slot->data = arena_alloc(view->arena, 1, bytes);
    slot->data = view->free_data;
    memcpy(&view->free_data, slot->data, sizeof view->free_data);
    return memset(slot->data, 0, bytes);
}

void *gs_job_data(gs_scheduler *scheduler, uint32_t job)
{
    struct call call;
    if (scheduler_enter(&call, scheduler, ACCESS_READ))
        return NULL;
    void *data = job_data(scheduler, job);
    return scheduler_leave(&call, data) ? NULL : data;
}

gs_status gs_fail(gs_scheduler *scheduler, const char *message)
{
    if (!handle_is(scheduler, HANDLE_SCHEDULER))
        return GS_INVALID;
    struct diag failure = {0}; /* the message may be the scheduler's own last one */
    diag_record(&failure, FAILURE_INPUT, "%s", message ? message : "");
    scheduler->handle.diag = failure;
    return GS_FAILED;
}
