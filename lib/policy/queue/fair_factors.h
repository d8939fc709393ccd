/* Slurm's fair-share factor, from 0 to 1, of each association: by Fair Tree or by the classic
 * formula, over usage that decays. Times count from 0. */
#ifndef POLICY_QUEUE_FAIR_FACTORS_H
#define POLICY_QUEUE_FAIR_FACTORS_H

#include "policy/common/tenants.h"

struct fair_rules {
    bool classic;
    double dampening;
    usec half_life; /* 0 for no decay */
};

struct fair_factors {
    struct fair_rules rules;
    double *of_tenant; /* as last computed */
    usec computed_for; /* TIME_NONE at first */

    /* The tree's nodes are the entities, and after them the tenants. */
    size_t entity_count, node_count;
    struct fair_node *nodes;
    struct fair_meter *meters;          /* by tenant */
    struct fair_level *levels, *merged; /* children by parent, as last sorted; and scratch */
};

/* The tenants are by association, and weighed. Everything lives in `arena`. */
MUST_USE bool fair_factors_init(struct fair_factors *factors, const struct tenants *tenants,
                                struct fair_rules rules, struct arena *arena);

/* From `now`, the tenant is billed `change` more per unit of time. The factors may still be
 * computed for `tick`, which is at or before now, or for any time from now on. */
void fair_factors_bill(struct fair_factors *factors, uint32_t tenant, int64_t change, usec tick,
                       usec now);
void fair_factors_compute(struct fair_factors *factors, usec tick);

#endif
