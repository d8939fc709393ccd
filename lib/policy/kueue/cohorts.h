/* Kueue's tree of cohorts and ClusterQueues. Each has a quota account (resource/quota_tree.h) for
 * each flavor, whose nominal quota is its own plus that of all below it. */
#ifndef KUEUE_COHORTS_H
#define KUEUE_COHORTS_H

#include "base/list.h"
#include "model/site_queues.h"
#include "policy/actions.h"

/* The ClusterQueue of the jobs that name no known queue, if the table has one of this name. */
#define DEFAULT_QUEUE "default"

/* The entity of the pods that Kueue does not manage. It names a queue that limits nothing. */
#define NO_QUEUE NO_FLAVORS

enum { MAX_FLAVORS = 64, MAX_COHORT_DEPTH = 32 };

_Static_assert((int)RESOURCE_GPUS == LIMITED_GPUS && (int)RESOURCE_CPUS == LIMITED_CPUS &&
                   (int)RESOURCE_MEMORY == LIMITED_MEMORY,
               "a resource is an index into a quota account");

/* Whom a job may preempt. */
enum preemption_policy { PREEMPT_NEVER, PREEMPT_LOWER, PREEMPT_LOWER_OR_NEWER, PREEMPT_ANY };

/* A flavor that a ClusterQueue offers. Those with the same `resources` form a resource group. */
struct offered_flavor {
    uint32_t flavor;    /* in cohort_tree.flavors */
    unsigned resources; /* a bit for each resource that it covers */
};

/* The settings of a ClusterQueue. */
struct queue_settings {
    bool strict;                    /* StrictFIFO, else BestEffortFIFO */
    bool next_before_borrowing;     /* whenCanBorrow is TryNextFlavor */
    bool next_before_preempting;    /* whenCanPreempt is TryNextFlavor */
    bool prefers_preemption;        /* preference is PreemptionOverBorrowing */
    enum preemption_policy within;  /* withinClusterQueue */
    enum preemption_policy reclaim; /* reclaimWithinCohort */
    bool preempts_to_borrow;        /* borrowWithinCohort is LowerPriority */
    double max_priority;            /* its maxPriorityThreshold, or infinity */
};

/* A cohort, or as a leaf a ClusterQueue. */
struct cohort {
    const char *name;               /* as the table spells it */
    bool is_queue;                  /* it is a ClusterQueue */
    struct cohort *parent;          /* NULL at a root */
    struct cohort *first_child;     /* NULL if it has none */
    struct cohort *next_sibling;    /* NULL for the last; the roots are siblings too */
    int height;                     /* 0 for a ClusterQueue */
    double weight;                  /* in fair sharing */
    struct quota_account *accounts; /* by flavor */
    struct queue_settings settings; /* of a ClusterQueue */
    struct offered_flavor *flavors; /* of a ClusterQueue, in the order in which they are tried */
    size_t flavor_count;            /* of `flavors` */
    struct link admitted;           /* of a ClusterQueue: its jobs that hold quota */
    struct queue_head *head;        /* of a ClusterQueue: its waiting jobs, once it has had any */
    size_t next_candidate;          /* scratch for fair preemption */
    bool pruned;                    /* scratch for fair preemption */
};

/* Everything that a queues table defines. */
struct cohort_tree {
    struct cohort *first_root;          /* the others are its siblings */
    struct cohort *unmanaged;           /* the queue NO_QUEUE */
    struct intern_table queue_names;    /* of ClusterQueues, and NAMESPACE/NAME of LocalQueues */
    struct cohort **queues;             /* by queue name: the ClusterQueue that it stands for */
    struct intern_table flavors;        /* their names */
    type_set flavor_types[MAX_FLAVORS]; /* by flavor: the GPU types of its nodes */
    struct intern_table class_names;    /* of priority classes */
    double *class_priorities;           /* by class name */
};

/* What a job takes: for each resource an amount, and the flavor that it comes from. */
struct flavor_usage {
    int64_t amounts[RESOURCE_COUNT];  /* 0 for a resource that has no quota */
    uint32_t flavors[RESOURCE_COUNT]; /* 0 where the amount is 0 */
};

/* Reads a queues table. For a NULL path there is one ClusterQueue, DEFAULT_QUEUE, whose quota is
 * the cluster's GPUs. The tree lives in `arena`; call cohort_tree_free even if this fails. */
MUST_USE bool cohort_tree_load(struct cohort_tree *tree, struct table_source source,
                               const struct cluster *cluster, struct arena *arena,
                               struct diag *diag);
/* Frees the names. */
void cohort_tree_free(struct cohort_tree *tree);

/* The node's account in the flavor from which the usage takes a resource. */
static inline struct quota_account *cohort_account(const struct cohort *node,
                                                   const struct flavor_usage *usage, int resource)
{
    return &node->accounts[usage->flavors[resource]];
}

/* The types of the flavor from which the usage takes GPUs; all types if it takes none. */
static inline type_set cohort_usage_types(const struct cohort_tree *tree,
                                          const struct flavor_usage *usage)
{
    return usage->amounts[RESOURCE_GPUS] ? tree->flavor_types[usage->flavors[RESOURCE_GPUS]]
                                         : ~(type_set)0;
}

/* Adds (sign 1) or removes (-1) a usage. */
void cohort_charge(const struct cohort *queue, const struct flavor_usage *usage, int sign);
/* The resources, a bit each, of which the usage needs more than is available. */
unsigned cohort_lacks(const struct cohort *queue, const struct flavor_usage *usage);
/* Whether the usage would take the node past its nominal quota in some resource. */
bool cohort_would_borrow(const struct cohort *node, const struct flavor_usage *usage);
/* Whether the node is past its nominal quota in the usage's flavor of one of these resources. */
bool cohort_borrows(const struct cohort *node, const struct flavor_usage *usage,
                    unsigned resources);
/* The height of the lowest node whose nominal quota has room for the usage of a resource: 0 without
 * borrowing. `may_reclaim` tells whether that node has a parent, so that others may have borrowed
 * from it. */
int cohort_borrow_height(const struct cohort *queue, const struct flavor_usage *usage, int resource,
                         bool *may_reclaim);

/* The node's dominant resource share: the largest part of what its parent can lend that it borrows,
 * over its weight. A node of weight 0 that borrows is above all others. */
double cohort_share(const struct cohort_tree *tree, const struct cohort *node);
/* The ancestor of `node`, or itself, whose parent is the lowest cohort that also holds `other`. */
struct cohort *cohort_below_common(struct cohort *node, const struct cohort *other);

#endif
