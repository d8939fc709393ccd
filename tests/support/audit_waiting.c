/* The auditor's rules about waiting jobs: none is left waiting while it fits, and none starves. */
#include "audit_internal.h"

/* A waiting job is owed the time that it would get if all present jobs ran one at a time, for times
 * in proportion to weight over GPUs. It starves when it is owed this many rounds: 3 of credit that
 * another job may hold, 3 of its own debt, and one for the round under way at each end. */
enum { STARVED_ROUNDS = 8 };

enum node_use { NODE_IDLE, NODE_SHARED, NODE_EXCLUSIVE };

/* What is free at one instant. */
struct free_room {
    double *gpu_share;             /* by GPU */
    double *cpu_milli, *memory_mb; /* by node */
    enum node_use *use;            /* by node */
    struct audit_row *rows;        /* room for a trial run on every GPU or node */
};

static bool is_present(const struct auditor *a, uint32_t job, usec now)
{
    const struct jobs *jobs = a->jobs;
    const struct audited_job *audited = &a->audited[job];
    /* A job that never runs was rejected, or cancelled early. */
    if (audited->start_time == TIME_NONE || now < jobs->specs[job].submit_time ||
        now >=
            (audited->done || audited->timed_out ? audited->end_time : audit_cancel_time(a, job)))
        return false;
    for (uint32_t e = jobs->after ? jobs->after_start[job] : 0;
         jobs->after && e < jobs->after_start[job + 1]; e++)
        if (now < a->audited[jobs->after[e]].end_time)
            return false;
    return true;
}

static bool is_waiting(const struct auditor *a, const struct audit_instant *instant, uint32_t job)
{
    for (size_t i = 0; i < instant->count; i++)
        if (instant->runs[i]->job == job)
            return false;
    return is_present(a, job, instant->now) && !audit_names_reservation(a, job);
}

/* A node with a reservation ahead counts as closed to all jobs. */
static bool is_closed(const struct auditor *a, uint32_t node, usec time)
{
    return audit_is_out(a, node, false, time) || audit_is_out(a, node, true, time) ||
           audit_is_reserved_from(a, node, time);
}

static bool measure_room(const struct auditor *a, const struct audit_instant *instant,
                         struct free_room *room, struct arena *arena)
{
    const struct cluster *cluster = a->cluster;
    *room = (struct free_room){
        arena_array(arena, double, (size_t)cluster->gpus + 1),
        arena_array(arena, double, cluster->node_count),
        arena_array(arena, double, cluster->node_count),
        arena_array(arena, enum node_use, cluster->node_count),
        arena_array(arena, struct audit_row, (size_t)cluster->gpus + cluster->node_count)};
    if (arena->failed)
        return fail_memory(a->diag);
    for (int32_t gpu = 0; gpu < cluster->gpus; gpu++)
        room->gpu_share[gpu] = 1;
    for (uint32_t n = 0; n < cluster->node_count; n++) {
        bool closed = is_closed(a, n, instant->now);
        room->cpu_milli[n] = closed ? -1 : (double)cluster->nodes[n].cpu_milli;
        room->memory_mb[n] = (double)cluster->nodes[n].memory_mb;
    }
    for (size_t i = 0; i < instant->count; i++) {
        const struct job_request *request = audit_request(a, instant->runs[i]->job);
        for (int r = 0; r < instant->runs[i]->size; r++) {
            const struct audit_row *row = &instant->runs[i]->rows[r];
            room->cpu_milli[row->node] -= (double)request->cpu_milli / audit_units(a, request);
            room->memory_mb[row->node] -= (double)request->memory_mb / audit_units(a, request);
            room->use[row->node] = audit_is_exclusive(a, row->job) ? NODE_EXCLUSIVE : NODE_SHARED;
            if (row->gpu_group)
                room->gpu_share[row->gpu] -= row->share;
        }
    }
    return true;
}

/* Whether the node's free CPUs and memory are enough for that many of the job's GPUs. */
static bool host_serves(const struct auditor *a, const struct free_room *room, uint32_t job,
                        uint32_t node, int units)
{
    const struct job_request *request = audit_request(a, job);
    double part = units / audit_units(a, request);
    return room->use[node] <= (audit_is_exclusive(a, job) ? NODE_IDLE : NODE_SHARED) &&
           room->cpu_milli[node] >= part * (double)request->cpu_milli &&
           room->memory_mb[node] >= part * (double)request->memory_mb &&
           audit_may_use_node(a, request, node);
}

/* Adds to the trial as many of the group's GPUs as the job can use, until it has `size`. Only an
 * idle GPU is taken to have room for a MIG slice, which is taken to be as large as the GPU. */
static void add_gpus(const struct auditor *a, const struct free_room *room,
                     const struct gpu_group *group, struct audit_run *trial, int size)
{
    double share = group->mig ? 1 : (double)audit_request(a, trial->job)->share / WHOLE_GPU;
    int here = audit_rows_on(trial->rows, trial->size, group->node);
    for (int i = 0; i < group->gpus && trial->size < size; i++)
        if (room->gpu_share[group->first_gpu + (uint32_t)i] >= share - 1e-9 &&
            host_serves(a, room, trial->job, group->node, ++here))
            room->rows[trial->size++] = (struct audit_row){
                trial->job, group->node, group, group->first_gpu + (uint32_t)i, .share = share};
}

static bool is_within_limits(const struct auditor *a, struct audit_instant *instant,
                             const struct audit_run *trial)
{
    instant->runs[instant->count++] = trial;
    bool within = !audit_passed_limit(a, instant, trial);
    instant->count--;
    return within;
}

/* Whether the job fits on the GPUs of those types: on exactly `nodes` nodes, or for 0 on any. */
static bool fits_on(const struct auditor *a, struct audit_instant *instant,
                    const struct free_room *room, uint32_t job, type_set types, int nodes)
{
    const struct cluster *cluster = a->cluster;
    int gpus = audit_request(a, job)->gpus;
    struct audit_run trial = {job, .rows = room->rows};
    for (size_t g = 0, taken = 0; g < cluster->gpu_group_count && trial.size < gpus; g++) {
        const struct gpu_group *group = &cluster->gpu_groups[g];
        int before = trial.size;
        if (!(types & type_bit(group->type)) ||
            (nodes && audit_rows_on(trial.rows, before, group->node)))
            continue;
        int size = nodes ? before + gpus / nodes + ((int)taken < gpus % nodes) : gpus;
        add_gpus(a, room, group, &trial, size);
        taken += trial.size == size;
        trial.size = nodes && trial.size < size ? before : trial.size;
    }
    return trial.size == gpus && is_within_limits(a, instant, &trial);
}

static bool gang_fits(const struct auditor *a, struct audit_instant *instant,
                      const struct free_room *room, uint32_t job)
{
    const struct job_request *request = audit_request(a, job);
    int nodes = audit_shape_nodes(a, request, request->gpus);
    type_set spannable = 0;
    for (int type = 0; type < a->cluster->type_count; type++) {
        if (!audit_may_use_type(a, request, type) || audit_table_rate(a, job, type, false) == 0)
            continue;
        bool may_spread = audit_table_rate(a, job, type, true) != 0;
        if ((may_spread || nodes < 2) &&
            fits_on(a, instant, room, job, type_bit(type), may_spread ? nodes : 1))
            return true;
        spannable |= may_spread ? type_bit(type) : 0;
    }
    return audit_may_span(a, request) && fits_on(a, instant, room, job, spannable, nodes);
}

/* Whether the job surely fits. Where the manual leaves a doubt, it does not. */
static bool fits(const struct auditor *a, struct audit_instant *instant,
                 const struct free_room *room, uint32_t job)
{
    const struct job_request *request = audit_request(a, job);
    if (request->gpus)
        return gang_fits(a, instant, room, job);
    struct audit_run trial = {job, .rows = room->rows};
    for (uint32_t n = 0; n < a->cluster->node_count && trial.size < audit_units(a, request); n++)
        if (host_serves(a, room, job, n, 1))
            room->rows[trial.size++] = (struct audit_row){job, n, .gpu = -1};
    return trial.size == audit_units(a, request) && is_within_limits(a, instant, &trial);
}

static bool check_idle_room(struct auditor *a, struct audit_instant *instant)
{
    struct arena arena = {0};
    struct free_room room;
    bool ok = measure_room(a, instant, &room, &arena);
    for (uint32_t job = 0; ok && job < a->jobs->count; job++)
        if (is_waiting(a, instant, job) && fits(a, instant, &room, job))
            ok = AUDIT_FAULT(a, job, instant->now, "it waits although it fits");
    arena_free(&arena);
    return ok;
}

static double turn_length(const struct auditor *a, uint32_t job)
{
    return a->jobs->specs[job].weight / fmax(1, audit_request(a, job)->gpus);
}

/* A job without GPUs never takes turns, and may hold the only node that a limit leaves another. */
static bool is_pinned_by_cpu_job(const struct auditor *a, const struct audit_instant *instant,
                                 uint32_t job)
{
    for (size_t i = 0; i < instant->count; i++)
        if (!audit_request(a, instant->runs[i]->job)->gpus &&
            audit_shares_node_limit(a, instant->runs[i], job))
            return true;
    return false;
}

/* Nothing is owed while a node is out of service, nor to a job without GPUs, nor to one that such a
 * job keeps to its node. */
static bool check_starvation(struct auditor *a, const struct audit_instant *instant, double *owed)
{
    double all_turns = 0, rounds = (double)(instant->next - instant->now) / (double)a->in->round;
    for (uint32_t n = 0; n < a->cluster->node_count; n++)
        rounds = is_closed(a, n, instant->now) ? 0 : rounds;
    for (uint32_t job = 0; job < a->jobs->count; job++)
        all_turns += is_present(a, job, instant->now) ? turn_length(a, job) : 0;
    for (uint32_t job = 0; job < a->jobs->count; job++) {
        bool waits = audit_request(a, job)->gpus && is_waiting(a, instant, job);
        if (!waits)
            owed[job] = 0;
        else if (!is_pinned_by_cpu_job(a, instant, job))
            owed[job] += rounds * turn_length(a, job) / all_turns;
        if (owed[job] > STARVED_ROUNDS)
            return AUDIT_FAULT(a, job, instant->now, "it starves");
    }
    return true;
}

bool audit_waiting(struct auditor *a, struct audit_instant *instant, double *owed)
{
    return (!(a->in->traits & WORK_CONSERVING) || check_idle_room(a, instant)) &&
           (!(a->in->traits & STARVATION_FREE) || check_starvation(a, instant, owed));
}
