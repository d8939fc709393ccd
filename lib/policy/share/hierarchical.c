/* hierarchical: weighted max-min between entities, and fair or FIFO inside each, to any depth.
 * Without an entity column, the users are the entities.
 *
 * Gavel (OSDI 2020), its water-filling policy, which has two levels. */
#include "policy/share/entity_tree.h"

static bool solve_hierarchical(struct share *share)
{
    for (size_t c = 0; c < share->program.class_count; c++)
        share->program.classes[c].slope = 1 / share_group(share, c)->level_per_rate;
    return tree_solve((struct entity_tree *)share);
}

static bool create(void *self, const struct policy_setup *setup)
{
    static const struct objective objective = {solve_hierarchical, "lowest_entity_level",
                                               TREE_OBJECTIVE};
    const struct jobs *jobs = setup->workload->jobs;
    if (jobs_lack_column(jobs, "entity") && jobs_lack_column(jobs, "user"))
        return fail(setup->diag, "%s: policy hierarchical needs an entity or a user column",
                    jobs->source);
    return tree_create(self, setup, &objective, BY_ENTITY_OR_USER);
}

const struct policy hierarchical_policy = {
    .name = "hierarchical",
    .summary = "weighted shares for organisations and teams, fair or FIFO inside each",
    .options = tree_options,
    .needs = NEEDS_SPEEDS,
    .state_bytes = sizeof(struct entity_tree),
    .create = create,
    TREE_POLICY,
};
