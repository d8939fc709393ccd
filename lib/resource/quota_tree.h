/* Limits and usage: every account that the limits table, the entity tree and a policy's options
 * define, and what the staged jobs hold under each.
 *
 * Accounts of entities, and of Kueue's ClusterQueues and cohorts, form trees. Such an account
 * covers all below it. It may hold its nominal quota plus its borrowing limit. The part of its
 * quota that it does not lend counts as used in the accounts above it, even while it is idle. */
#ifndef RESOURCE_QUOTA_TREE_H
#define RESOURCE_QUOTA_TREE_H

#include "model/entities.h"
#include "model/limits.h"
#include "model/workload.h"

struct quota_account {
    uint32_t id;     /* from 0, in the order in which accounts are first needed */
    uint32_t entity; /* in quota_tree.entities; NO_NAME unless it is an entity's */
    bool typed;      /* it counts only jobs on GPUs of `types` */
    type_set types;
    struct quota_account *parent;    /* the nearest account that covers it, or NULL */
    const char *name;                /* of one that a policy keeps itself; else NULL */
    int64_t most[LIMITED_COUNT];     /* hard limits, borrowing included; or UNLIMITED */
    int64_t used[LIMITED_COUNT];     /* with what the accounts below it withhold */
    int64_t idle[LIMITED_COUNT];     /* `used` while no job runs */
    int64_t nominal[LIMITED_COUNT];  /* what it may hold without borrowing, or UNLIMITED */
    int64_t withheld[LIMITED_COUNT]; /* of that, what it does not lend */
    usec wall_time;                  /* of one job, or TIME_NEVER */
    uint64_t releases;               /* rises whenever its usage falls */
    /* Under a limit on nodes, else NULL. By node: the GPU groups and CPU jobs that it has there. */
    int32_t *parts_on_node;
    uint32_t *nodes;                         /* those that it holds, in any order */
    struct quota_account *next_node_account; /* in quota_tree.node_accounts */
};

/* An account without limits and without a parent. */
struct quota_account quota_account_unlimited(void);
/* Counts what an account withholds in its parent. Call it once, before anything is charged, and
 * after it has been called for the account's children. */
void quota_account_withhold(const struct quota_account *account);
/* Adds an amount, which may be negative, to the account and those above it. */
void quota_account_charge(struct quota_account *account, int resource, int64_t amount);
/* What is left of the quota that the account withholds. With `alone`, as if no job ran. */
int64_t quota_account_reserve(const struct quota_account *account, int resource, bool alone);
/* What the account could take, borrowing included. With `alone`, as if no job ran. */
int64_t quota_account_room(const struct quota_account *account, int resource, bool alone);
/* The lowest of the account and those above it that the amount would take past its limit, or NULL.
 * With `alone`, as if no job ran. */
const struct quota_account *quota_account_refusal(const struct quota_account *account, int resource,
                                                  int64_t amount, bool alone);

/* The accounts that bind a job. Jobs with the same accounts have the same class. If one of those
 * counts nodes, they also need the same demand, since that decides whether a job fits on the nodes
 * that are held already. */
struct quota_class {
    uint32_t id;         /* from 1, in order of first arrival */
    size_t entity_count; /* the first accounts are those of entities, from the innermost */
    size_t count;
    size_t enforced_count; /* the accounts after these count its jobs, but do not refuse them */
    bool counts_nodes;     /* some account does */
    struct quota_account *accounts[];
};

/* What one job holds. */
struct quota_usage {
    int64_t of[LIMITED_COUNT];
    int type; /* NO_TYPE for a job without GPUs */
    /* For a job on several types, else NULL: its GPUs by type. An account of some types then counts
     * those GPUs, with their part of the CPUs and memory. */
    const int32_t *gpus_by_type;
};

struct quota_tree {
    const struct workload *workload;
    struct entities entities; /* gains those that jobs name */
    struct arena arena;
    struct diag *diag;
    bool active;                        /* some limit exists */
    bool lending;                       /* some entity withholds GPUs */
    bool limits_nodes;                  /* some row does */
    bool borrows;                       /* see quota_tree_allow_borrowing */
    int64_t usual_nominal[SCOPE_COUNT]; /* of each user, and of each entity that a job names */
    struct intern_table quota_users;    /* those with a nominal quota by name */
    int64_t *user_nominal;              /* by quota_users */
    size_t user_capacity;

    struct intern_table scopes; /* the distinct scopes of the table's rows */
    uint32_t *first_row;        /* by scope; `next_row` links the rest, and NO_NAME ends them */
    uint32_t *next_row;

    struct intern_table account_keys;
    struct quota_account **accounts; /* by id */
    size_t account_capacity;
    struct quota_account *node_accounts;  /* those that count nodes, in a list */
    struct intern_table owners;           /* (user, entity, class, partition) of jobs so far */
    const struct quota_class **by_owners; /* NULL where no account applies */
    size_t owner_capacity;
    struct intern_table class_keys;
    const struct quota_class **classes; /* by id - 1 */
    size_t class_capacity;
    struct quota_account **found; /* scratch: the accounts of the job being classified */
    size_t found_count, found_capacity;
    size_t found_enforced; /* see quota_class.enforced_count */
};

/* The entities are those of the file `entities_path`, or for NULL the workload's. Free the tree
 * whether or not this succeeds. */
MUST_USE bool quota_tree_init(struct quota_tree *tree, const struct workload *workload,
                              const char *entities_path, struct diag *diag);
void quota_tree_free(struct quota_tree *tree);

/* These two are for a policy's create. */
/* Sets the nominal GPU quota of a user (SCOPE_USER) or an entity (SCOPE_ENTITY). With a NULL name
 * it is that of each user, or of each entity that a job names, that has no other. */
MUST_USE bool quota_tree_set_nominal(struct quota_tree *tree, enum limit_scope scope,
                                     const char *name, double gpus);
/* The policy reclaims borrowed GPUs itself, so a quota without a stated borrowing limit may be
 * passed by any amount. Otherwise it may not be passed at all. */
void quota_tree_allow_borrowing(struct quota_tree *tree);

/* The class of an arriving job; NULL if no account applies. */
MUST_USE bool quota_tree_classify(struct quota_tree *tree, const struct job_spec *spec,
                                  const struct quota_class **class);

/* Whom an account limits, such as "user=ann class=debug"; "all" for all jobs. */
struct account_name {
    char text[512];
};
struct account_name quota_account_name(const struct quota_tree *tree,
                                       const struct quota_account *account);

/* What a job of this profile holds on the type. */
struct quota_usage quota_usage_of(const struct workload *workload,
                                  const struct job_profile *profile, int type);
/* The first account that the usage would take past a limit, or NULL. With `alone`, as if no other
 * job ran. A job whose `estimate` is above an account's wall time is refused too. */
const struct quota_account *quota_refusal(const struct quota_class *class, struct quota_usage usage,
                                          usec estimate, bool alone);
/* Adds (sign 1) or removes (-1) the usage. */
void quota_charge(const struct quota_class *class, struct quota_usage usage, int sign);
/* The longest that a run on the type may last, after earlier runs of `used` in all; or TIME_NEVER.
 * A limit for one type bounds each run alone, so that a move there never ends a job at once. */
usec quota_wall_time(const struct quota_class *class, int type, usec used);

/* quota_nodes.c. A quota_usage has no nodes, since they depend on the placement. */
struct capacity;
struct placement;
/* Adds (sign 1) or removes (-1) a placement's nodes. */
void quota_charge_nodes(const struct quota_class *class, const struct capacity *capacity,
                        const struct placement *placement, int sign);
/* The least of the class's limits on nodes, or UNLIMITED. The class may be NULL. */
int64_t quota_most_nodes(const struct quota_class *class);
bool quota_allows_nodes(const struct quota_class *class, const struct capacity *capacity,
                        const struct placement *placement);
/* Call it when a placement's nodes gain room. That may admit a job on a node that its account
 * holds, so it counts as a release. */
void quota_tree_note_room(struct quota_tree *tree, const struct capacity *capacity,
                          const struct placement *placement);
/* The same for all nodes. */
void quota_tree_note_any_room(struct quota_tree *tree);

static inline bool quota_counts_nodes(const struct quota_class *class)
{
    return class && class->counts_nodes;
}

/* How many nodes the account may add. */
static inline int64_t quota_spare_nodes(const struct quota_account *account)
{
    int64_t spare = account->most[LIMITED_NODES] - account->used[LIMITED_NODES];
    return spare > 0 ? spare : 0;
}

#endif
