/* What each tenant holds of the cluster's GPUs, CPUs and memory, and its dominant share. */
#ifndef POLICY_QUEUE_DOMINANT_SHARE_H
#define POLICY_QUEUE_DOMINANT_SHARE_H

#include "policy/common/pending_queue.h"
#include "policy/common/tenants.h"

struct dominant {
    struct tenants tenants;
    struct resources *held; /* by tenant */
    size_t held_capacity;
    struct resources total;   /* over all nodes; 0 for a resource that no node states */
    struct resources largest; /* the most in one node */
};

/* `by`, `entities` and `weights`, for a policy's option table. */
extern const struct option_spec dominant_options[];

/* Free `tenants` whether or not it succeeds. */
MUST_USE bool dominant_create(struct dominant *dominant, const struct policy_setup *setup);
/* Sets *tenant to the tenant of a job that arrives, and makes it exist in `waiting`. */
MUST_USE bool dominant_admit(struct dominant *dominant, struct pending_queue *waiting,
                             const struct job *job, uint32_t *tenant);

/* Counts a job that starts (sign 1) or ends (-1) against its tenant. Returns the tenant's new
 * dominant share, divided by its weight. */
double dominant_book(struct dominant *dominant, uint32_t tenant, const struct job *job, int sign);

/* What a demand asks for, in all. */
static inline struct resources resources_of(const struct demand *demand)
{
    return (struct resources){{demand_share(demand), demand->cpu_milli, demand->memory_mb}};
}

#endif
