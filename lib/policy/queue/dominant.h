/* What each tenant holds of the cluster's GPUs, CPUs and memory, and its dominant share. */
#ifndef POLICY_QUEUE_DOMINANT_H
#define POLICY_QUEUE_DOMINANT_H

#include "policy/actions.h"
#include "policy/common/tenants.h"

struct dominant {
    struct tenants tenants;
    struct resources *held; /* by tenant */
    /* Over all nodes, and the most in one. 0 for a resource that no node states. */
    struct resources total, largest;
};

extern const struct option_spec dominant_options[];

MUST_USE bool dominant_create(struct dominant *dominant, const struct policy_setup *setup);

/* The job starts (sign 1) or ends (-1). Returns its tenant's new dominant share, over its weight.
 */
double dominant_book(struct dominant *dominant, const struct job *job, int sign);

static inline struct resources resources_of(const struct demand *demand)
{
    return (struct resources){{demand_share(demand), demand->cpu_milli, demand->memory_mb}};
}

#endif
