/* Fairness in a tree of entities, as the demands of a program. An entity's share is the sum of its
 * jobs' unweighted max-min levels. Siblings get shares in proportion to their weights, or one after
 * another in a FIFO entity, and what one cannot use goes to the others. */
#ifndef POLICY_SHARE_ENTITY_TREE_H
#define POLICY_SHARE_ENTITY_TREE_H

#include "model/entities.h"
#include "policy/share/share.h"

/* The column that puts a job in an entity. */
enum entity_column {
    BY_USER,
    BY_ENTITY,
    BY_ENTITY_OR_USER, /* whichever the table has when the first job arrives */
};

/* The state of a policy that shares by entity begins with this. */
struct entity_tree {
    struct share share;        /* must come first */
    struct entities entities;  /* those of the table, of `weights` and of the jobs so far */
    size_t listed;             /* how many of them the table made */
    enum entity_column column; /* where a job's entity is named */
    bool fifo_leaves;          /* within=fifo */
    uint32_t unnamed;          /* the entity of jobs that name none */
    uint32_t *entity_of;       /* by the id of a user or entity name: its entity + 1, or 0 */
    size_t name_capacity;
    struct entity_state *states; /* by entity */
    size_t state_capacity;

    /* The tree of the jobs present: the root, then entities and classes, each after its parent. */
    struct tree_node *nodes;
    size_t node_count, node_capacity;
    double *caps; /* by class: those that the nodes have summed up, if `has_caps` */
    size_t cap_capacity;
    bool has_caps;
};

/* The options weights, entities and within, and share_options. */
extern const struct option_spec tree_options[];

/* Starts the zeroed state. `objective` must have the fields of TREE_OBJECTIVE. */
MUST_USE bool tree_create(struct entity_tree *tree, const struct policy_setup *setup,
                          const struct objective *objective, enum entity_column column);
/* The finish hook. It warns of weights that no job used. */
void tree_finish(void *self);
/* The destroy hook. */
void tree_destroy(void *self);

/* Solves, given each class's slope: the rate at which each of its jobs has a share of 1. */
MUST_USE bool tree_solve(struct entity_tree *tree);
/* The entity of a class's jobs. */
uint32_t tree_entity_of_class(const struct entity_tree *tree, size_t class);

/* The objective's arrive: finds the job's entity, or adds it. */
MUST_USE bool tree_arrive(struct share *share, const struct job *job);
/* The objective's group_key: the job's entity, or SOLO under a FIFO entity. */
uint32_t tree_group(struct share *share, const struct job *job);
/* The objective's level: that of max-min. */
double tree_level(const struct share *share, size_t class);
/* The objective's value: the lowest share per weight among the entities at the top. */
double tree_lowest_level(struct share *share);

/* The fields of a `struct objective` that such policies have alike. */
#define TREE_OBJECTIVE                                                                             \
    .value = tree_lowest_level, .group_key = tree_group, .level = tree_level, .arrive = tree_arrive
/* The fields of a `struct policy` that such policies have alike. */
#define TREE_POLICY                                                                                \
    SHARE_POLICY, .job_bytes = sizeof(struct share_job), .notify = share_notify,                   \
                  .finish = tree_finish, .destroy = tree_destroy

#endif
