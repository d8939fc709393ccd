/* lp-round: solve the relaxation of optimal's time-indexed program, and place jobs in the order of
 * their alpha-points, the times by which that part of each has started (Phillips, Stein and Wein,
 * 1998). Nine values of alpha are tried, with and without the program's choice of types. */
#include "policy/plan/time_indexed_program.h"

enum { MOST_JOBS = 200 };

static bool create(void *self, const struct policy_setup *setup)
{
    struct plan *plan = self;
    if (!plan_create(plan, setup, MOST_JOBS, true))
        return false;
    struct gene *genes = arena_array(setup->arena, struct gene, 2 * plan->task_count);
    if (!genes)
        return fail_memory(setup->diag);
    for (int rule = 0; rule < PLAN_RULES; rule++) {
        plan_rule(plan, rule, genes, genes + plan->task_count);
        plan_decode(plan, genes, genes + plan->task_count);
    }
    /* The rules only bound the program's horizon. */
    double ceiling = plan->best_cost;
    plan->best_cost = INFINITY;
    if (!time_indexed_solve(plan, ceiling, 0))
        return false;
    plan->best_cost = isinf(plan->best_cost) ? ceiling : plan->best_cost;
    return true;
}

static const struct option_spec options[] = {
    {.type = OPTION_GROUP, .group = plan_objective_options},
    {.type = OPTION_GROUP, .group = time_indexed_options},
    {0},
};

const struct policy lp_round_policy = {
    .name = "lp-round",
    .summary = "the relaxation of optimal's program, rounded, for up to 200 jobs",
    .options = options,
    .state_bytes = sizeof(struct plan),
    .create = create,
    .finish = plan_report,
    .destroy = plan_destroy,
    PLANNED_POLICY,
};
