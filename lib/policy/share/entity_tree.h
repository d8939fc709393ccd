/* Fairness in a tree of entities, as the demands of a program. An entity's share is the sum of its
 * jobs' unweighted max-min levels. Siblings get shares in proportion to their weights, or one after
 * another in a FIFO entity, and what one cannot use goes to the others. */
#ifndef POLICY_SHARE_ENTITY_TREE_H
#define POLICY_SHARE_ENTITY_TREE_H

#include "model/entities.h"
#include "policy/share/share.h"

/* The state of a policy that uses it begins with this. */
struct entity_tree {
    struct share share;
    struct entities entities;
    bool by_user;
    uint32_t *entity_of, unnamed; /* by the jobs' entity or user, and for jobs without */
    bool *in_order;               /* by entity: it, or one above it, is FIFO */

    /* The tree of the jobs present: the root, then entities and classes, each after its parent. */
    struct tree_node *nodes;
    size_t node_count, node_capacity;
    uint32_t *node_of; /* by entity, or 0 */
};

/* weights, entities and within, and share_options. */
extern const struct option_spec tree_options[];

/* `objective` must have tree_group and tree_level. */
MUST_USE bool tree_create(struct entity_tree *tree, const struct policy_setup *setup,
                          const struct objective *objective, bool by_user);
void tree_destroy(void *self);

uint32_t tree_entity(const struct entity_tree *tree, const struct job_spec *spec);
uint32_t tree_group(struct share *share, const struct job *job);
/* Solves, given each class's slope: the rate at which each of its jobs has a share of 1. */
MUST_USE bool tree_solve(struct entity_tree *tree);
double tree_level(const struct share *share, size_t class);
/* The lowest share per weight among the entities at the top. */
double tree_lowest_level(struct share *share);

#define TREE_POLICY                                                                                \
    SHARE_POLICY, .job_bytes = sizeof(struct share_job), .notify = share_notify,                   \
                  .destroy = tree_destroy

static inline uint32_t tree_entity_of_class(const struct entity_tree *tree, size_t class)
{
    const struct job_group *group = share_group(&tree->share, class);
    return group->job ? tree_entity(tree, group->job->spec) : group->group_key;
}

#endif
