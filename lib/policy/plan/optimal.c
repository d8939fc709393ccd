/* optimal: the best schedule without preemption, knowing the whole trace. GLPK solves the
 * time-indexed integer program, within a limit on its work. If that leaves a gap, as rounded slots
 * do, a trace of up to 12 jobs is finished by branching over the orders of its jobs. The gap that
 * is proven goes to stderr. */
#include "policy/plan/search.h"
#include "policy/plan/time_indexed_program.h"

enum { MOST_JOBS = 60, MOST_ENUMERATED = 12, FIRST_EVALUATIONS = 2000, ORDERS_PER_WORK = 20000 };

struct enumeration {
    struct plan *plan;
    int64_t left;
};

static bool predecessors_are_planned(const struct plan *plan, uint32_t job)
{
    for (uint32_t link = first_link(plan, job); link < first_link(plan, job + 1); link++)
        if (plan->slots[plan->jobs->after[link]].start == TIME_NONE)
            return false;
    return true;
}

/* The cost if every open job had its first gap from `from` on, heedless of the others. */
static double least_cost(struct plan *plan, usec from)
{
    uint32_t open[MOST_ENUMERATED];
    struct plan_slot slots[MOST_ENUMERATED];
    size_t count = 0;
    for (size_t t = 0; t < plan->task_count; t++) {
        uint32_t job = plan->tasks[t];
        const struct job_profile *profile = task_profile(plan, job);
        if (plan->slots[job].start != TIME_NONE)
            continue;
        slots[count] = (struct plan_slot){from, TIME_NEVER, NO_TYPE, NO_NAME};
        for (int i = 0; i < task_type_count(profile); i++) {
            struct plan_slot gap = plan_gap(plan, job, task_type(profile, i));
            slots[count].end = usec_min(slots[count].end, gap.end + usec_max(0, from - gap.start));
        }
        open[count++] = job;
    }
    for (size_t i = 0; i < count; i++)
        plan->slots[open[i]] = slots[i];
    double cost = plan_cost(plan);
    while (count)
        plan->slots[open[--count]].start = TIME_NONE;
    return cost;
}

/* Some optimal schedule is decoded from its own order of starts, so only such orders are tried. */
static void branch(struct enumeration *all, size_t placed, usec last_start, size_t last_task)
{
    struct plan *plan = all->plan;
    if (placed == plan->task_count) {
        plan_keep_if_best(plan, plan_cost(plan));
        return;
    }
    if (--all->left < 0 || floor(least_cost(plan, last_start)) >= floor(plan->best_cost))
        return;
    for (size_t t = 0; t < plan->task_count; t++) {
        uint32_t job = plan->tasks[t];
        const struct job_profile *profile = task_profile(plan, job);
        if (plan->slots[job].start != TIME_NONE || !predecessors_are_planned(plan, job))
            continue;
        for (int i = 0; i < task_type_count(profile); i++) {
            struct plan_slot gap = plan_gap(plan, job, task_type(profile, i));
            if (gap.start < last_start || (gap.start == last_start && t < last_task))
                continue;
            plan->slots[job] = gap;
            plan_book(plan, job, 1);
            branch(all, placed + 1, gap.start, t);
            plan_book(plan, job, -1);
        }
    }
}

static bool create(void *self, const struct policy_setup *setup)
{
    struct plan *plan = self;
    double work = fmin(fmax(spec_value(setup->spec, "work")->number, 1), 1e9), bound;
    if (!plan_create(plan, setup, MOST_JOBS, true) ||
        !plan_search(plan, ANNEAL, FIRST_EVALUATIONS) ||
        !time_indexed_solve(plan, plan->best_cost, (int)work, &bound))
        return false;
    if (bound < floor(plan->best_cost) * (1 - 1e-12) && plan->task_count <= MOST_ENUMERATED &&
        spec_flag(setup->spec, "orders")) {
        struct enumeration all = {plan, (int64_t)work * ORDERS_PER_WORK};
        plan_clear(plan);
        branch(&all, 0, plan->origin, 0);
        bound = all.left >= 0 ? floor(plan->best_cost) : bound;
    }
    plan_report(plan, bound);
    return !plan->failed || fail_memory(setup->diag);
}

static const struct option_spec options[] = {
    {.type = OPTION_GROUP, .group = plan_objective_options},
    {"work", OPTION_COUNT, "200", .help = "the most nodes that GLPK may branch on"},
    {.type = OPTION_GROUP, .group = time_indexed_options},
    {"orders", OPTION_FLAG, "yes",
     .help = "close a gap by branching over orders, for up to 12 jobs"},
    {0},
};

const struct policy optimal_policy = {
    .name = "optimal",
    .summary = "the best schedule without preemption of up to 60 jobs, with its proven gap",
    .options = options,
    .state_bytes = sizeof(struct plan),
    .create = create,
    .destroy = plan_destroy,
    PLANNED_POLICY,
};
