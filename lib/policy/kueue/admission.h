/* What Kueue decides for one waiting job: which flavors it gets, and whom it preempts for them. */
#ifndef KUEUE_ADMISSION_H
#define KUEUE_ADMISSION_H

#include "policy/common/pending_queue.h"
#include "policy/kueue/cohorts.h"

enum topology_request { TOPOLOGY_ANY, TOPOLOGY_PREFERRED, TOPOLOGY_REQUIRED, TOPOLOGY_REQUESTS };

/* The policy's state for a job, which Kueue calls a Workload. */
struct kueue_job {
    struct pending_entry entry; /* in its ClusterQueue's waiting jobs, or in those without nodes */
    struct link link;     /* in its ClusterQueue's `admitted`, or among the hopeless or live jobs */
    struct cohort *queue; /* its ClusterQueue; NULL if it names none */
    struct resources request;  /* what it asks for */
    struct flavor_usage usage; /* the quota that it holds while admitted */
    type_set types; /* those of its own that its limits, and the racks if it requires one, allow */
    uint64_t unfit_flavors; /* a bit for each flavor whose nodes never hold its pods */
    type_set full_types;    /* those on which it found no room in the decision `tried_in` */
    uint64_t tried_in;
    double priority;                /* its own, or its class's */
    uint64_t admission;             /* counts admissions, from 1; 0 while it is not admitted */
    uint64_t evicted_in;            /* the last decision that preempted it */
    enum topology_request topology; /* whether it should be within one rack */
    int32_t pod_gpus;               /* each node gives it a multiple of this; 0 for any number */
    bool live;                      /* it runs in the live queue, and has not been started yet */
    bool hopeless;                  /* it is to be rejected */
};

/* A job that might be preempted. */
struct preemption_candidate {
    struct kueue_job *job;
    int rank;           /* the lower are taken first */
    bool needs_nominal; /* it may be taken only if the preemptor then does not borrow */
    bool tried, taken;  /* its part in the current attempt */
};

/* The tree, and the working space for decisions about it. */
struct kueue_cluster {
    struct cohort_tree tree;                 /* quotas and usage */
    bool fair;                               /* fair sharing is on */
    uint64_t decision;                       /* counts decisions, from 1 */
    struct arena *arena;                     /* holds the two arrays */
    struct preemption_candidate *candidates; /* of the last search */
    size_t candidate_count, candidate_capacity;
    struct kueue_job **targets; /* whom the last search would preempt */
    size_t target_count, target_capacity;
};

/* How a job could get a flavor, from the worst to the best. */
enum fit_mode {
    NO_FIT,        /* not now, whoever is preempted */
    NO_CANDIDATES, /* it may preempt, but finds too few jobs to take */
    BY_PREEMPTING, /* by preempting, within its own ClusterQueue too */
    BY_RECLAIMING, /* by preempting in other ClusterQueues only */
    FITS,
};

/* The flavors that a job would get. */
struct flavor_assignment {
    enum fit_mode mode;        /* the worst of its resource groups */
    int borrowing;             /* the greatest cohort_borrow_height of its resources */
    struct flavor_usage usage; /* the quota that it would hold */
};

/* Whether the job's ClusterQueue could admit it if nothing else were admitted. */
bool could_ever_admit(const struct kueue_cluster *cluster, const struct kueue_job *job);
/* Chooses a flavor in each resource group, by the ClusterQueue's flavor fungibility. */
struct flavor_assignment assign_flavors(struct kueue_cluster *cluster, const struct kueue_job *job);
/* The account that lacks quota for the job in the first flavor of a resource group, if all flavors
 * of that group do; else NULL. */
const struct quota_account *refusing_account(const struct kueue_cluster *cluster,
                                             const struct kueue_job *job);
/* What a job holds that has been admitted already, whatever the quotas are now. In each resource
 * group it has the flavor that is in the list `names`, or else the first that has room. */
struct flavor_usage usage_in_flavors(const struct kueue_cluster *cluster,
                                     const struct kueue_job *job, const char *names);

/* Sets cluster->targets to a minimal set of jobs whose preemption makes the usage fit. False if the
 * rules allow none. Usage is left as it was. If memory runs out, the arena is marked as failed. */
bool find_targets(struct kueue_cluster *cluster, const struct kueue_job *job,
                  const struct flavor_usage *usage);
/* Adds (sign 1) or removes (-1) the usage of cluster->targets. */
void charge_targets(const struct kueue_cluster *cluster, int sign);

#endif
