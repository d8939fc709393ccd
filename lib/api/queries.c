/* The functions of a gs_scheduler that read it. */
#include "api/scheduler.h"

#include "model/fields.h"
#include "place/pool_nodes.h"

#include <string.h>

double gs_now(const gs_scheduler *scheduler)
{
    if (!handle_is(scheduler, HANDLE_SCHEDULER))
        return NAN;
    if (scheduler->sim)
        return to_seconds(sim_now(scheduler->sim));
    if (scheduler->sched)
        return to_seconds(usec_max(0, sched_now(scheduler->sched)));
    return scheduler->now ? to_seconds(usec_max(0, *scheduler->now)) : 0;
}

static bool list_events(gs_scheduler *view, struct listing listing)
{
    if (!view->sim || !view->drives)
        return fail_usage(&view->handle.diag, "only the policy manual keeps a list of events");
    if (!listing_start(&listing, &view->handle.diag))
        return false;
    for (size_t i = 0; i < view->event_count; i++)
        listing_add(&listing, &view->events[i], sizeof *view->events);
    return true;
}

gs_status gs_events(gs_scheduler *scheduler, gs_event *events, size_t capacity, size_t *count)
{
    struct call call;
    struct listing listing = {(char *)events, sizeof *events, capacity, count};
    gs_status status = scheduler_enter(&call, scheduler, ACCESS_READ);
    return status ? status : scheduler_leave(&call, list_events(scheduler, listing));
}

static void describe_progress(const gs_scheduler *view, const struct job *job, gs_job *record)
{
    usec now = view->sim ? sim_now(view->sim) : sched_now(view->sched);
    double work = workload_work(sched_workload(view->sched), job->spec);
    double left = job->running ? job_work_left(job, now) : job->work_left;
    record->state = sched_staged(job) ? GS_JOB_RUNNING : GS_JOB_WAITING;
    record->type = sched_staged_type(job);
    record->preemptions = job->preemptions;
    record->start_time = public_time(job->first_start);
    record->held = to_seconds(job_held(job, now));
    record->speed = job->running ? job->speed : 0;
    record->work_done = fmax(0, work - left) / SECOND;
    record->work_left = view->reads_run_times ? left / SECOND : NAN;
}

static gs_job describe_job(const gs_scheduler *view, struct known_job known)
{
    const struct job_spec *spec = known.spec;
    const struct demand *demand = &known.profile->demand;
    gs_job record = {
        .id = spec->index,
        .submit_order =
            known.job ? known.job->submit_order : workload_submit_order(view->workload, spec),
        .state = GS_JOB_WAITING,
        .type = GS_ANY_TYPE,
        .partition = (int32_t)demand->partition,
        .nodes = demand->nodes,
        .num_gpus = known.profile->gpus,
        .cpus = (double)demand->cpu_milli / MILLI_PER_CPU,
        .memory_gb = (double)demand->memory_mb / MB_PER_GB,
        .weight = spec->weight,
        .priority = spec->priority,
        .submit_time = public_time(spec->submit_time),
        .start_time = NAN,
        .estimate = public_time(spec->estimate),
        .deadline = public_time(spec->deadline),
        .held = NAN,
        .work_done = NAN,
        .work_left = NAN,
    };
    if (known.job)
        describe_progress(view, known.job, &record);
    return record;
}

bool list_jobs(gs_scheduler *view, struct listing listing)
{
    if (!view->sched)
        return fail_usage(&view->handle.diag, "a placer sees only the job that it is placing");
    if (!listing_start(&listing, &view->handle.diag) || !scheduler_list_jobs(view))
        return false;
    for (size_t i = 0; i < view->order_count; i++) {
        struct job *job = scheduler_job(view, view->workload->by_submit[view->orders[i]]);
        gs_job record = {0};
        if (job && *listing.count < listing.capacity)
            record = describe_job(view, (struct known_job){job->spec, job->profile, job});
        if (job)
            listing_add(&listing, &record, sizeof record);
    }
    return true;
}

gs_status gs_jobs(gs_scheduler *scheduler, gs_job *jobs, size_t size, size_t capacity,
                  size_t *count)
{
    struct call call;
    struct listing listing = {(char *)jobs, size, capacity, count};
    gs_status status = scheduler_enter(&call, scheduler, ACCESS_READ);
    return status ? status : scheduler_leave(&call, list_jobs(scheduler, listing));
}

static bool get_job(gs_scheduler *view, uint32_t id, struct listing listing)
{
    struct known_job known;
    if (!listing_start(&listing, &view->handle.diag) || !scheduler_find(view, id, &known))
        return false;
    gs_job record = describe_job(view, known);
    listing_add(&listing, &record, sizeof record);
    return true;
}

gs_status gs_job_get(gs_scheduler *scheduler, uint32_t job, gs_job *record, size_t size)
{
    struct call call;
    size_t count;
    struct listing listing = {(char *)record, size, 1, &count};
    gs_status status = scheduler_enter(&call, scheduler, ACCESS_READ);
    return status ? status : scheduler_leave(&call, get_job(scheduler, job, listing));
}

/* Whether a column tells how long the job will run, or what became of it. */
static bool tells_the_future(const char *name)
{
    return column_names_match(name, "duration") || column_names_match(name, "steps") ||
           !strncasecmp(name, "recorded", strlen("recorded"));
}

static bool read_cell(gs_scheduler *view, uint32_t id, const char *name, const char **text)
{
    struct diag *diag = &view->handle.diag;
    struct known_job known;
    if (!require(diag, name, "name") || !require(diag, text, "text") ||
        !scheduler_find(view, id, &known))
        return false;
    if (!view->reads_run_times && tells_the_future(name))
        return fail_usage(diag, "the column \"%s\" is only for one that says it reads run times",
                          escaped(name).text);
    const struct jobs *jobs = view->workload->jobs;
    const struct job_spec *spec = &jobs->specs[id];
    int column = jobs_column(jobs, name);
    char *buffer = scheduler_scratch(view, job_cell_bytes(spec));
    if (buffer)
        *text = column == NO_COLUMN ? "" : job_cell(jobs, spec, column, buffer);
    if (buffer && column_names_match(name, "job_id"))
        *text = job_id(spec);
    return buffer;
}

gs_status gs_job_column(gs_scheduler *scheduler, uint32_t job, const char *name, const char **text)
{
    struct call call;
    gs_status status = scheduler_enter(&call, scheduler, ACCESS_READ);
    return status ? status : scheduler_leave(&call, read_cell(scheduler, job, name, text));
}

static bool read_speed(gs_scheduler *view, uint32_t id, int32_t type, bool spread, double *speed)
{
    struct known_job known;
    if (!require(&view->handle.diag, speed, "speed") || !scheduler_find(view, id, &known) ||
        !scheduler_check_type(view, type))
        return false;
    const struct job_profile *profile = known.profile;
    if (type == GS_ANY_TYPE && profile->type_count)
        type = profile->fastest_first[0];
    *speed = type == GS_ANY_TYPE ? 1
             : (profile->demand.types | profile->demand.span_types) & type_bit(type)
                 ? profile_speed(profile, type, spread, UNTUNED)
                 : 0;
    return true;
}

gs_status gs_job_speed(gs_scheduler *scheduler, uint32_t job, int32_t type, int spread,
                       double *speed)
{
    struct call call;
    gs_status status = scheduler_enter(&call, scheduler, ACCESS_READ);
    return status ? status
                  : scheduler_leave(&call, read_speed(scheduler, job, type, spread, speed));
}

static bool list_sizes(gs_scheduler *view, uint32_t id, struct listing listing)
{
    struct known_job known;
    if (!listing_start(&listing, &view->handle.diag) || !scheduler_find(view, id, &known))
        return false;
    const struct scaling *scaling = known.profile->scaling;
    if (!scaling)
        listing_add(&listing, &known.profile->demand.gpus, sizeof(int32_t));
    for (int i = 0; scaling && i < scaling->size_count; i++)
        listing_add(&listing, &scaling->sizes[i].demand.gpus, sizeof(int32_t));
    return true;
}

gs_status gs_job_sizes(gs_scheduler *scheduler, uint32_t job, int32_t *sizes, size_t capacity,
                       size_t *count)
{
    struct call call;
    struct listing listing = {(char *)sizes, sizeof *sizes, capacity, count};
    gs_status status = scheduler_enter(&call, scheduler, ACCESS_READ);
    return status ? status : scheduler_leave(&call, list_sizes(scheduler, job, listing));
}

static bool is_down(const struct capacity *capacity, uint32_t node)
{
    return capacity->nodes[node].cpu_milli < 0;
}

static int32_t gpus_up(const gs_scheduler *view, int type)
{
    if (view->sched)
        return sched_gpus_up(view->sched, type);
    const struct pool *pool = capacity_pool(view->capacity, NO_NAME, type);
    const struct gpu_group *groups = view->workload->cluster->gpu_groups;
    int32_t gpus = 0;
    for (const struct pool_node *at = pool->pool_nodes; at < pool->pool_nodes + pool->node_count;
         at++)
        gpus += is_down(view->capacity, at->node) ? 0 : groups[at->gpu_group].gpus;
    return gpus;
}

static bool list_types(gs_scheduler *view, struct listing listing)
{
    const struct cluster *cluster = view->workload->cluster;
    if (!listing_start(&listing, &view->handle.diag))
        return false;
    for (int type = 0; type < cluster->type_count; type++) {
        const struct pool *pool = capacity_pool(view->capacity, NO_NAME, type);
        bool counted = view->sched && sched_counts_suffice(view->sched);
        int32_t idle = counted ? sched_idle_gpus(view->sched, type) : pool->idle;
        gs_type record = {type,
                          cluster->types[type].gpus,
                          gpus_up(view, type),
                          idle,
                          counted ? idle : (double)pool->free_share / WHOLE_GPU,
                          cluster->types[type].price_per_hour,
                          cluster->types[type].name};
        listing_add(&listing, &record, sizeof record);
    }
    return true;
}

gs_status gs_types(gs_scheduler *scheduler, gs_type *types, size_t size, size_t capacity,
                   size_t *count)
{
    struct call call;
    struct listing listing = {(char *)types, size, capacity, count};
    gs_status status = scheduler_enter(&call, scheduler, ACCESS_READ);
    return status ? status : scheduler_leave(&call, list_types(scheduler, listing));
}

/* Makes the capacity index show which GPUs are taken; for a policy, by staged jobs too. */
static bool show_nodes(gs_scheduler *view, bool as_policy)
{
    gs_reason reason;
    bool tracks = as_policy && view->drives;
    if (!view->sched ||
        (tracks ? !sched_counts_suffice(view->sched) : sched_has_chosen_gpus(view->sched)))
        return true;
    struct action action = {.kind = tracks ? ACTION_TRACK_NODES : ACTION_CHOOSE_GPUS};
    return scheduler_act(view, &action, &reason);
}

static double host_amount(int64_t amount, int64_t whole, double unit)
{
    return whole >= UNLIMITED ? INFINITY : (double)amount / unit;
}

static gs_node describe_node(const struct capacity *capacity, uint32_t id)
{
    const struct node *node = &capacity->cluster->nodes[id];
    const struct node_state *state = &capacity->nodes[id];
    const struct gpu_group *groups = capacity->cluster->gpu_groups;
    bool down = is_down(capacity, id);
    gs_node record = {
        .id = id,
        .state = down            ? GS_NODE_DOWN
                 : state->drains ? GS_NODE_DRAINING
                                 : GS_NODE_UP,
        .rack = (int32_t)node->rack,
        .type = node->gpu_group_count ? groups[node->first_group].type : GS_ANY_TYPE,
        .first_gpu = node->gpu_group_count ? groups[node->first_group].first_gpu : 0,
        .cpus = host_amount(node->cpu_milli, node->cpu_milli, MILLI_PER_CPU),
        .free_cpus = down ? 0 : host_amount(state->cpu_milli, node->cpu_milli, MILLI_PER_CPU),
        .memory_gb = host_amount(node->memory_mb, node->memory_mb, MB_PER_GB),
        .free_memory_gb = down || state->memory_mb < 0
                              ? 0
                              : host_amount(state->memory_mb, node->memory_mb, MB_PER_GB),
        .name = node->name,
    };
    for (uint32_t g = node->first_group; g < node->first_group + node->gpu_group_count; g++) {
        record.gpus += groups[g].gpus;
        record.idle_gpus += capacity->gpu_groups[g].idle;
        record.free_gpus += (double)capacity->gpu_groups[g].free_share / WHOLE_GPU;
    }
    return record;
}

bool list_nodes(gs_scheduler *view, struct listing listing, bool as_policy)
{
    if (!listing_start(&listing, &view->handle.diag) || !show_nodes(view, as_policy))
        return false;
    for (uint32_t id = 0; id < view->workload->cluster->node_count; id++) {
        gs_node record = describe_node(view->capacity, id);
        if (view->sim && sim_node_state(view->sim, id) == NODE_DRAINING)
            record.state = GS_NODE_DRAINING;
        listing_add(&listing, &record, sizeof record);
    }
    return true;
}

gs_status gs_nodes(gs_scheduler *scheduler, gs_node *nodes, size_t size, size_t capacity,
                   size_t *count)
{
    struct call call;
    struct listing listing = {(char *)nodes, size, capacity, count};
    gs_status status = scheduler_enter(&call, scheduler, ACCESS_READ);
    return status ? status : scheduler_leave(&call, list_nodes(scheduler, listing, true));
}

static bool list_gpus(gs_scheduler *view, struct listing listing)
{
    const struct capacity *capacity = view->capacity;
    if (!listing_start(&listing, &view->handle.diag) || !show_nodes(view, true))
        return false;
    for (uint32_t id = 0; id < (uint32_t)capacity->cluster->gpus; id++) {
        const struct gpu_group *group = &capacity->cluster->gpu_groups[capacity->group_of[id]];
        gs_gpu record = {id, group->node, group->type,
                         (double)(WHOLE_GPU - capacity->used[id]) / WHOLE_GPU};
        listing_add(&listing, &record, sizeof record);
    }
    return true;
}

gs_status gs_gpus(gs_scheduler *scheduler, gs_gpu *gpus, size_t size, size_t capacity,
                  size_t *count)
{
    struct call call;
    struct listing listing = {(char *)gpus, size, capacity, count};
    gs_status status = scheduler_enter(&call, scheduler, ACCESS_READ);
    return status ? status : scheduler_leave(&call, list_gpus(scheduler, listing));
}

static bool list_job_gpus(gs_scheduler *view, uint32_t id, struct listing listing)
{
    struct known_job known;
    if (!listing_start(&listing, &view->handle.diag) || !scheduler_find(view, id, &known) ||
        !show_nodes(view, true))
        return false;
    const struct placement *placement = known.job ? sched_staged_placement(known.job) : NULL;
    for (int32_t i = 0; placement && i < placement->count; i++)
        listing_add(&listing, &placement->gpus[i], sizeof *placement->gpus);
    return true;
}

gs_status gs_job_gpus(gs_scheduler *scheduler, uint32_t job, uint32_t *gpus, size_t capacity,
                      size_t *count)
{
    struct call call;
    struct listing listing = {(char *)gpus, sizeof *gpus, capacity, count};
    gs_status status = scheduler_enter(&call, scheduler, ACCESS_READ);
    return status ? status : scheduler_leave(&call, list_job_gpus(scheduler, job, listing));
}

static void add_rooms(const struct place_request *request, struct expected_run run,
                      const struct listing *listing)
{
    const struct pool *pool = request->pool;
    int32_t units = demand_units(&request->profile->demand);
    for (uint32_t i = 0; i < pool->node_count; i++) {
        const struct pool_node *at = &pool->pool_nodes[i];
        int32_t room = node_room(request, at);
        gs_room record = {at->node, room < units ? room : units, at->idle, pool->type};
        if (room > 0 && expected_run_may_use(&run, at->node))
            listing_add(listing, &record, sizeof record);
    }
}

static bool list_rooms(gs_scheduler *view, uint32_t id, int32_t type, struct listing listing)
{
    struct known_job known;
    if (!listing_start(&listing, &view->handle.diag) || !scheduler_find(view, id, &known) ||
        !scheduler_check_type(view, type) || !show_nodes(view, true))
        return false;
    const struct job_profile *profile = known.profile;
    const struct capacity *capacity = view->sched ? sched_capacity(view->sched) : view->capacity;
    if (view->sim && sim_config_of(view->sim)->options.schedulers > 1)
        return fail_usage(&view->handle.diag, "gs_rooms needs a simulation with one scheduler");
    struct place_request request = {.capacity = capacity, .spec = known.spec, .profile = profile};
    const struct demand *demand = &profile->demand;
    type_set types = demand->types | demand->span_types;
    types &= type == GS_ANY_TYPE ? types : type_bit(type);
    if (!demand->gpus) {
        request.pool = capacity_pool(capacity, demand->partition, NO_TYPE);
        add_rooms(&request, scheduler_expected_run(view, known.job, NO_TYPE), &listing);
    }
    for (; types; types &= types - 1) {
        request.pool = capacity_pool(capacity, demand->partition, lowest_bit(types));
        add_rooms(&request, scheduler_expected_run(view, known.job, lowest_bit(types)), &listing);
    }
    return true;
}

gs_status gs_rooms(gs_scheduler *scheduler, uint32_t job, int32_t type, gs_room *rooms, size_t size,
                   size_t capacity, size_t *count)
{
    struct call call;
    struct listing listing = {(char *)rooms, size, capacity, count};
    gs_status status = scheduler_enter(&call, scheduler, ACCESS_READ);
    return status ? status : scheduler_leave(&call, list_rooms(scheduler, job, type, listing));
}
