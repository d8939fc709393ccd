/* Setting a plan up, and following it. */
#include "policy/plan/plan.h"

const struct option_spec plan_objective_options[] = {
    {"objective", OPTION_CHOICE, "jct", "the least average JCT, makespan, or number of late jobs",
     .words = "jct|makespan|deadlines"},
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

static void list_tasks(struct plan *plan, uint8_t *marks, uint32_t *cursors)
{
    for (size_t rank = 0, depth = 0; depth || rank < plan->jobs->count;) {
        if (!depth)
            plan->stack[depth++] = plan->setup.workload->by_submit[rank++];
        uint32_t job = plan->stack[depth - 1], before = unseen_before(plan, marks, cursors, job);
        if (before != NO_NAME) {
            plan->stack[depth++] = before;
            continue;
        }
        depth--;
        if (marks[job])
            continue;
        marks[job] = task_profile(plan, job)->reject_reason == REJECT_NONE ? RUNS : NEVER_RUNS;
        for (uint32_t link = first_link(plan, job); link < first_link(plan, job + 1); link++)
            if (marks[plan->jobs->after[link]] == NEVER_RUNS)
                marks[job] = NEVER_RUNS;
        if (marks[job] == RUNS)
            plan->tasks[plan->task_count++] = job;
    }
}

static bool measure(struct plan *plan)
{
    const struct workload *workload = plan->setup.workload;
    double length = 0;
    usec last = -TIME_NEVER;
    plan->origin = plan->task_count ? TIME_NEVER : 0;
    for (size_t t = 0; t < plan->task_count; t++) {
        uint32_t job = plan->tasks[t];
        const struct job_profile *profile = task_profile(plan, job);
        plan->origin = usec_min(plan->origin, plan->jobs->specs[job].submit_time);
        last = usec_max(last, plan->jobs->specs[job].submit_time);
        length += (double)task_length(plan, job, task_type(profile, task_type_count(profile) - 1));
        for (uint32_t link = first_link(plan, job);
             workload->after_delay && link < first_link(plan, job + 1); link++)
            length += (double)workload->after_delay[link];
    }
    plan->horizon = usec_min(usec_max(last, plan->origin) + usec_round(length), TIME_NEVER);
    int gpu_groups[MAX_TYPES] = {0};
    for (size_t b = 0; b < workload->cluster->gpu_group_count; b++) {
        int type = workload->cluster->gpu_groups[b].type;
        plan->one_node[type] = !gpu_groups[type]++;
    }
    plan_clear(plan);
    return !plan->failed || fail_memory(plan->setup.diag);
}

bool plan_create(struct plan *plan, const struct policy_setup *setup, size_t most_jobs,
                 bool has_objective)
{
    const struct jobs *jobs = setup->workload->jobs;
    if (jobs->count > most_jobs)
        return fail(setup->diag, "%s: policy %s plans at most %zu jobs, and this has %zu",
                    jobs->source, setup->spec->name, most_jobs, jobs->count);
    *plan = (struct plan){*setup,
                          jobs,
                          .tasks = arena_array(setup->arena, uint32_t, jobs->count),
                          .slots = arena_array(setup->arena, struct plan_slot, jobs->count),
                          .best = arena_array(setup->arena, struct plan_slot, jobs->count),
                          .best_cost = INFINITY,
                          .stack = arena_array(setup->arena, uint32_t, jobs->count)};
    uint8_t *marks = arena_array(setup->arena, uint8_t, jobs->count);
    uint32_t *cursors = arena_array(setup->arena, uint32_t, jobs->count);
    if (setup->arena->failed)
        return fail_memory(setup->diag);
    if (has_objective)
        plan->objective = (enum plan_objective)spec_value(setup->spec, "objective")->word;
    if (plan->objective == FEWEST_LATE && !jobs_have_column(jobs, "deadline"))
        return fail(setup->diag, "%s: objective=deadlines needs a deadline column", jobs->source);
    list_tasks(plan, marks, cursors);
    return measure(plan) && backlog_init(&plan->due, setup);
}

void plan_destroy(void *self)
{
    struct plan *plan = self;
    for (int type = 0; type < MAX_TYPES; type++)
        calendar_free(&plan->calendars[type]);
    backlog_free(&plan->due);
}

bool plan_notify(void *self, struct event event)
{
    struct plan *plan = self;
    usec start = plan->best[event.job->index].start;
    if (event_is_stop(event))
        return true;
    if (start <= sched_now(plan->setup.sched))
        return backlog_add(&plan->due, event.job, start) || fail_memory(plan->setup.diag);
    sched_wake_at(plan->setup.sched, event.job, start);
    return true;
}

static enum offer_result start(void *self, struct job *job)
{
    const struct plan *plan = self;
    const struct plan_slot *slot = &plan->best[job->index];
    bool started = slot->gpu_group == NO_NAME
                       ? sched_assign(plan->setup.sched, job, slot->type)
                       : sched_assign_near(plan->setup.sched, job, slot->gpu_group);
    return started ? OFFER_TAKEN : OFFER_PASSED;
}

bool plan_decide(void *self)
{
    backlog_offer(&((struct plan *)self)->due, start, self);
    return true;
}
