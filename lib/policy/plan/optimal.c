/* optimal: the best schedule without preemption, knowing the whole trace. GLPK solves the
 * time-indexed integer program, within a limit on its work. If that leaves a gap, as rounded slots
 * do, a trace of up to 12 jobs is finished by branching over the orders of its jobs. The gap that
 * is proven goes to stderr once the run has kept to the plan. */
#include "policy/plan/search.h"
#include "policy/plan/time_indexed_program.h"

enum { MOST_JOBS = 60, MOST_ENUMERATED = 12, FIRST_EVALUATIONS = 2000, ORDERS_PER_WORK = 20000 };

struct enumeration {
    struct plan *plan;
    int64_t left; /* branches that may still be tried */
    double least; /* the lowest cost so far */
    bool relaxed; /* its schedules leave out the nodes, and only give a bound */
};

static bool predecessors_are_planned(const struct plan *plan, uint32_t job)
{
    for (uint32_t link = first_link(plan, job); link < first_link(plan, job + 1); link++)
        if (plan->trial.slots[plan->jobs->after[link]].start == TIME_NONE)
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
        if (plan->trial.slots[job].start != TIME_NONE)
            continue;
        slots[count] = (struct plan_slot){from, TIME_NEVER, NO_TYPE, false, NO_NAME};
        for (int i = 0; i < task_type_count(profile); i++) {
            struct plan_slot gap = plan_gap(plan, job, task_type(profile, i), NO_NAME);
            slots[count].end = usec_min(slots[count].end, gap.end + usec_max(0, from - gap.start));
        }
        open[count++] = job;
    }
    for (size_t i = 0; i < count; i++)
        plan->trial.slots[open[i]] = slots[i];
    double cost = plan_cost(plan);
    while (count)
        plan->trial.slots[open[--count]].start = TIME_NONE;
    return cost;
}

/* Some optimal schedule is decoded from its own order of starts, so only such orders are tried. */
static void branch(struct enumeration *all, size_t placed, usec last_start, size_t last_task)
{
    struct plan *plan = all->plan;
    if (placed == plan->task_count) {
        double cost = plan_cost(plan);
        all->least = fmin(all->least, cost);
        if (!all->relaxed)
            plan_keep_if_best(plan, cost);
        return;
    }
    if (--all->left < 0 || floor(least_cost(plan, last_start)) >= floor(all->least))
        return;
    for (size_t t = 0; t < plan->task_count; t++) {
        uint32_t job = plan->tasks[t];
        const struct job_profile *profile = task_profile(plan, job);
        if (plan->trial.slots[job].start != TIME_NONE || !predecessors_are_planned(plan, job))
            continue;
        for (int i = 0; i < task_type_count(profile); i++) {
            struct plan_slot gap = plan_gap(plan, job, task_type(profile, i), NO_NAME);
            if (gap.start < last_start || (gap.start == last_start && t < last_task))
                continue;
            plan->trial.slots[job] = gap;
            plan_book(plan, job, 1);
            branch(all, placed + 1, gap.start, t);
            plan_book(plan, job, -1);
        }
    }
}

/* Whether a job's first gap is as good as any other at that time. It is not where the job has a
 * choice of nodes that matters to other jobs, or of GPUs for a fraction. */
static bool gaps_leave_no_choice(const struct plan *plan)
{
    const struct cluster *cluster = plan->trace->cluster;
    for (size_t t = 0; t < plan->task_count; t++) {
        const struct job_profile *profile = task_profile(plan, plan->tasks[t]);
        if (profile->demand.gpus ? profile->demand.share < WHOLE_GPU
                                 : cluster->node_count > 1 || plan->trace->after_delay)
            return false;
        for (int i = 0; i < profile->type_count; i++)
            if (!plan->one_node[profile->fastest_first[i]])
                return false;
    }
    return true;
}

/* Tries all orders, and raises the bound if it gets through them and they are `exhaustive`. */
static void enumerate(struct plan *plan, int64_t work, bool relaxed, bool exhaustive)
{
    struct enumeration all = {plan, work * ORDERS_PER_WORK, plan->best_cost, relaxed};
    plan_clear(plan);
    branch(&all, 0, plan->origin, 0);
    if (all.left >= 0 && exhaustive)
        plan->bound = floor(all.least);
}

/* No schedule on the nodes is better than the best that only counts GPUs. */
static void bound_by_counts(struct plan *plan, int64_t work)
{
    struct availability by_node = plan->profile;
    if (availability_init(&plan->profile, plan->trace, false))
        enumerate(plan, work, true, true);
    by_node.failed |= plan->profile.failed;
    availability_free(&plan->profile);
    plan->profile = by_node;
}

static void close_gap(struct plan *plan, int64_t work)
{
    const struct cluster *cluster = plan->trace->cluster;
    bool no_choice = gaps_leave_no_choice(plan);
    /* Otherwise some choice of nodes could save a delay that the plan counts. */
    bool delays_known =
        !plan->trace->after_delay || (no_choice && cluster->gpu_group_count == cluster->node_count);
    bool exact = no_choice || !plan->profile.by_node;
    enumerate(plan, work, false, exact && delays_known);
    if (!exact && delays_known && !plan->spans_types)
        bound_by_counts(plan, work);
}

static bool create(void *self, const struct policy_setup *setup)
{
    struct plan *plan = self;
    double work = fmin(fmax(spec_value(setup->spec, "work")->number, 1), 1e9);
    if (!plan_create(plan, setup, MOST_JOBS, true) ||
        !plan_search(plan, ANNEAL, FIRST_EVALUATIONS) ||
        !time_indexed_solve(plan, plan->best_cost, (int)work))
        return false;
    if (plan->bound < floor(plan->best_cost) * (1 - 1e-12) && plan->task_count <= MOST_ENUMERATED &&
        spec_flag(setup->spec, "orders"))
        close_gap(plan, (int64_t)work);
    return !plan->profile.failed || fail_memory(setup->diag);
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
    .finish = plan_report,
    .destroy = plan_destroy,
    PLANNED_POLICY,
};
