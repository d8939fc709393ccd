/* Setting a plan up, and following it. */
#include "policy/plan/plan.h"

#include <stdio.h>
#include <stdlib.h>

const struct option_spec plan_objective_options[] = {
    {"objective", OPTION_CHOICE, "jct", "the least average JCT, makespan, or number of late jobs",
     .words = "jct|makespan|deadlines"},
    RUN_TIME_OPTIONS,
    {0},
};

enum mark { UNSEEN, RUNS, NEVER_RUNS };

/* The first job that it follows and that is not marked yet, or NO_NAME. */
static uint32_t unseen_before(const struct plan *plan, const uint8_t *marks, uint32_t *cursors,
                              uint32_t job)
{
    for (; first_link(plan, job) + cursors[job] < first_link(plan, job + 1); cursors[job]++)
        if (!marks[plan->jobs->after[first_link(plan, job) + cursors[job]]])
            return plan->jobs->after[first_link(plan, job) + cursors[job]];
    return NO_NAME;
}

static bool can_run(const struct plan *plan, uint32_t job)
{
    const struct job_profile *profile = task_profile(plan, job);
    for (int i = 0; profile->reject_reason == REJECT_NONE && i < task_type_count(profile); i++)
        if (task_is_allowed(plan, job, task_type(profile, i)))
            return true;
    return false;
}

static bool read_limits(struct plan *plan)
{
    if (!plan->setup.quotas->active)
        return true;
    plan->quotas = arena_array(plan->setup.arena, const struct quota_class *, plan->jobs->count);
    for (size_t i = 0; plan->quotas && i < plan->jobs->count; i++) {
        uint32_t job = plan->trace->by_submit[i];
        if (!quota_tree_classify(plan->setup.quotas, &plan->jobs->specs[job], &plan->quotas[job]))
            return false;
    }
    return plan->quotas || fail_memory(plan->setup.diag);
}

static void list_tasks(struct plan *plan, uint8_t *marks, uint32_t *cursors)
{
    for (size_t rank = 0, depth = 0; depth || rank < plan->jobs->count;) {
        if (!depth)
            plan->stack[depth++] = plan->trace->by_submit[rank++];
        uint32_t job = plan->stack[depth - 1], before = unseen_before(plan, marks, cursors, job);
        if (before != NO_NAME) {
            plan->stack[depth++] = before;
            continue;
        }
        depth--;
        if (marks[job])
            continue;
        marks[job] = can_run(plan, job) ? RUNS : NEVER_RUNS;
        for (uint32_t link = first_link(plan, job); link < first_link(plan, job + 1); link++)
            if (marks[plan->jobs->after[link]] == NEVER_RUNS)
                marks[job] = NEVER_RUNS;
        if (marks[job] == RUNS)
            plan->tasks[plan->task_count++] = job;
    }
}

static bool measure(struct plan *plan)
{
    const struct workload *workload = plan->trace;
    double length = 0;
    usec last = -TIME_NEVER;
    plan->origin = plan->task_count ? TIME_NEVER : 0;
    for (size_t t = 0; t < plan->task_count; t++) {
        uint32_t job = plan->tasks[t];
        const struct job_profile *profile = task_profile(plan, job);
        plan->origin = usec_min(plan->origin, plan->jobs->specs[job].submit_time);
        plan->spans_types |= profile->demand.span_types != 0;
        last = usec_max(last, plan->jobs->specs[job].submit_time);
        int slowest = task_type(profile, task_type_count(profile) - 1);
        length += (double)task_spread_length(plan, job, slowest);
        for (uint32_t link = first_link(plan, job);
             workload->after_delay && link < first_link(plan, job + 1); link++)
            length += (double)workload->after_delay[link];
    }
    if (workload->reservations.count)
        last = usec_max(last, workload->reservations.edges[2 * workload->reservations.count - 1]);
    plan->horizon = usec_min(usec_max(last, plan->origin) + usec_round(length), TIME_NEVER);
    int gpu_groups[MAX_TYPES] = {0};
    for (size_t b = 0; b < workload->cluster->gpu_group_count; b++) {
        int type = workload->cluster->gpu_groups[b].type;
        plan->one_node[type] = !gpu_groups[type]++;
    }
    plan_clear(plan);
    return !plan->profile.failed || fail_memory(plan->setup.diag);
}

/* Whether counts of GPUs would leave out something that the availability profile can keep. */
static bool needs_nodes(const struct plan *plan)
{
    const struct workload *trace = plan->trace;
    bool many_nodes = trace->cluster->gpu_group_count > (size_t)trace->cluster->type_count;
    for (size_t t = 0; t < plan->task_count; t++) {
        const struct demand *demand = &task_profile(plan, plan->tasks[t])->demand;
        if (demand_needs_hosts(demand) || demand->partition != NO_NAME || demand->nodes ||
            demand->span_types || (demand->gpus && demand->share < WHOLE_GPU) ||
            (many_nodes && demand->packed_only))
            return true;
    }
    return trace->power.capped || trace->reservations.count;
}

static bool open_profile(struct plan *plan)
{
    bool by_node = needs_nodes(plan);
    if (by_node) {
        plan->trial.bookings = arena_array(plan->setup.arena, struct booking, plan->jobs->count);
        plan->best.bookings = arena_array(plan->setup.arena, struct booking, plan->jobs->count);
    }
    if (!availability_init(&plan->profile, plan->trace, by_node) || plan->setup.arena->failed)
        return fail_memory(plan->setup.diag);
    return !by_node || sched_watch_capacity(plan->setup.sched);
}

bool plan_create(struct plan *plan, const struct policy_setup *setup, size_t most_jobs,
                 bool has_objective)
{
    const struct jobs *jobs = setup->trace->jobs;
    if (jobs->count > most_jobs)
        return fail(setup->diag, "%s: policy %s plans at most %zu jobs, and this has %zu",
                    jobs->source, setup->spec->name, most_jobs, jobs->count);
    *plan = (struct plan){
        *setup,
        setup->trace,
        jobs,
        .tasks = arena_array(setup->arena, uint32_t, jobs->count),
        .trial.slots = arena_array(setup->arena, struct plan_slot, jobs->count),
        .best.slots = arena_array(setup->arena, struct plan_slot, jobs->count),
        .best_cost = INFINITY,
        .early = {arena_array(setup->arena, uint8_t, jobs->count), .slack_until = -TIME_NEVER},
        .stack = arena_array(setup->arena, uint32_t, jobs->count)};
    uint8_t *marks = arena_array(setup->arena, uint8_t, jobs->count);
    uint32_t *cursors = arena_array(setup->arena, uint32_t, jobs->count);
    if (setup->arena->failed)
        return fail_memory(setup->diag);
    if (has_objective)
        plan->objective = (enum plan_objective)spec_value(setup->spec, "objective")->word;
    if (plan->objective == FEWEST_LATE && !jobs_have_column(jobs, "deadline"))
        return fail(setup->diag, "%s: objective=deadlines needs a deadline column", jobs->source);
    run_times_init(&plan->run_times, setup);
    for (size_t job = 0; job < jobs->count; job++)
        if (!run_times_add(&plan->run_times, &jobs->specs[job]))
            return false;
    if (!read_limits(plan))
        return false;
    list_tasks(plan, marks, cursors);
    return open_profile(plan) && measure(plan) &&
           pending_init(&plan->due, setup, (struct pending_rules){0});
}

void plan_destroy(void *self)
{
    struct plan *plan = self;
    run_times_free(&plan->run_times);
    availability_free(&plan->profile);
    pending_free(&plan->due);
    timers_free(&plan->early.waiting);
}

/* The plan does not count limits, which may leave a spanning job no mix with its planned type. */
static bool may_change_type(const struct job *job)
{
    return job->quotas && job->profile->demand.span_types;
}

static void make_due(struct plan *plan, struct job *job)
{
    const struct plan_slot *slot = &plan->best.slots[job->index];
    struct plan_job *own = job_state(job);
    pending_add(&plan->due, &own->entry, job, (struct sort_key){.order = slot->start},
                (struct pending_path){.types = slot->type == NO_TYPE || may_change_type(job)
                                                   ? 0
                                                   : type_bit(slot->type)});
}

bool plan_notify(void *self, struct event event)
{
    struct plan *plan = self;
    const struct plan_slot *slot = &plan->best.slots[event.job->index];
    struct plan_job *own = job_state(event.job);
    struct timers *waiting = &plan->early.waiting;
    usec now = sched_now(plan->setup.sched);
    if (!early_starts_note(plan, event) || !timers_reserve(waiting, waiting->count + 1))
        return fail_memory(plan->setup.diag);
    timers_set(waiting, &own->start, TIME_NEVER);
    if (event.type == EVENT_COMPLETION)
        plan->kept += !event.job->preemptions && is_as_planned(plan, now, slot->end);
    if (event.type == EVENT_CANCELLATION)
        pending_remove(&plan->due, &own->entry);
    if (event.type != EVENT_ARRIVAL && event.type != EVENT_TIMER)
        return true;
    if (slot->start > now && slot->start < TIME_NEVER && event.job->first_start == TIME_NONE) {
        sched_wake_at(plan->setup.sched, event.job, slot->start);
        timers_set(waiting, &own->start, slot->start);
    } else {
        make_due(plan, event.job);
    }
    return true;
}

static int32_t units_booked(void *context, uint32_t node, uint32_t gpu_group)
{
    const struct booking *booking = context;
    for (uint32_t i = 0; i < booking->part_count; i++)
        if (booking->parts[i].node == node && booking->parts[i].gpu_group == gpu_group)
            return booking->parts[i].units;
    return 0;
}

/* A job goes to its planned nodes if they have the room, and else wherever it fits. */
static bool assign(const struct plan *plan, struct job *job)
{
    struct sched *sched = plan->setup.sched;
    const struct plan_slot *slot = &plan->best.slots[job->index];
    struct booking *booking = plan->best.bookings ? &plan->best.bookings[job->index] : NULL;
    uint32_t gpu_group =
        booking && booking->part_count == 1 ? booking->parts->gpu_group : slot->gpu_group;
    if (gpu_group != NO_NAME)
        return sched_assign_near(sched, job, gpu_group);
    return (booking && sched_assign_where(sched, job, slot->type, units_booked, booking)) ||
           sched_assign(sched, job, slot->type);
}

static enum pending_result start(void *self, struct job *job)
{
    const struct plan *plan = self;
    return assign(plan, job) ||
                   (may_change_type(job) && sched_assign_fastest(plan->setup.sched, job))
               ? PENDING_TAKEN
               : PENDING_NO_ROOM;
}

bool plan_decide(void *self)
{
    struct plan *plan = self;
    for (struct job *job; (job = early_starts_next(plan));) {
        sched_wake_at(plan->setup.sched, job, TIME_NEVER);
        make_due(plan, job);
    }
    pending_offer_fitting(&plan->due, start, self);
    return pending_check(&plan->due);
}

/* The bound takes it that the policy sees true speeds, and that no job is faster than packed. */
static bool bound_applies(const struct plan *plan)
{
    const struct cluster *cluster = plan->trace->cluster;
    for (size_t t = 0; t < plan->task_count; t++) {
        const struct job_profile *profile = task_profile(plan, plan->tasks[t]);
        for (int i = 0; profile->demand.gpus > 1 && i < profile->type_count; i++) {
            int type = profile->fastest_first[i];
            if (!plan->one_node[type] && profile->spread[type] > profile->packed[type])
                return false;
        }
    }
    return (plan->setup.aware || cluster->type_count == 1) &&
           !sched_availability(plan->setup.sched)->workload->estimated;
}

void plan_report(void *self)
{
    static const char *const names[] = {"an average JCT of", "a makespan of", "late jobs:"};
    const struct plan *plan = self;
    if (!plan->task_count)
        return;
    double value = floor(plan->best_cost);
    double unit = plan->objective == FEWEST_LATE ? 1
                  : plan->objective == LEAST_JCT ? 1e6 * (double)plan->task_count
                                                 : 1e6;
    char proof[192] = "which is optimal";
    if (plan->run_times.estimated)
        snprintf(proof, sizeof proof, "by estimated run times; nothing is proven of this run");
    else if (plan->kept < plan->task_count)
        snprintf(proof, sizeof proof,
                 "but %zu of %zu jobs did not run as planned, through placement, limits, "
                 "contention, delays or failures; nothing is proven of this run",
                 plan->task_count - plan->kept, plan->task_count);
    else if (plan->spans_types)
        snprintf(proof, sizeof proof, "but nothing is proven where jobs may span types");
    else if (!bound_applies(plan))
        snprintf(proof, sizeof proof, "at speeds that may not be the best; nothing is proven");
    else if (plan->bound < value * (1 - 1e-9))
        snprintf(proof, sizeof proof, "and none has less than %.7g: a gap of %.3g%%",
                 plan->bound / unit, 100 * (1 - plan->bound / value));
    diag_warn(plan->setup.diag, DIAG_NOTE "%s: the plan has %s %.7g%s, %s",
              escaped(plan->setup.spec->typed).text, names[plan->objective], value / unit,
              plan->objective == FEWEST_LATE ? "" : " s", proof);
}
