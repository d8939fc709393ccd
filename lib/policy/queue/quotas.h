/* Limits on the GPUs that a user, or an entity with all below it, holds at once. Each limit is an
 * owner of a pending queue, whose room is what is left of it. */
#ifndef POLICY_QUEUE_QUOTAS_H
#define POLICY_QUEUE_QUOTAS_H

#include "policy/common/pending_queue.h"
#include "policy/common/tenants.h"

enum { MAX_QUOTAS = MAX_ENTITY_DEPTH + 2 }; /* over one job */

struct quota {
    int64_t limit; /* millionths of a GPU, or UNLIMITED */
    bool known;
};

struct quotas {
    struct tenants tenants;
    struct named_numbers users, entities;
    int64_t per_user, per_entity;
    struct quota *items; /* entity e is at 2e, and user u at 2u + 1 */
    size_t capacity;
};

extern const struct option_spec quota_options[];

/* Free `tenants` whether or not it succeeds. */
MUST_USE bool quotas_create(struct quotas *quotas, const struct policy_setup *setup);

/* Finds the tenant of a job that arrives, and makes its limits exist in `pending`. */
MUST_USE bool quotas_admit(struct quotas *quotas, struct pending_queue *pending,
                           const struct job *job, uint32_t *tenant);
/* The limits that bind the tenant, from the outermost, and how many they are. */
size_t quotas_over(const struct quotas *quotas, uint32_t tenant, uint32_t owners[MAX_QUOTAS]);
/* False if the share alone is above one. */
bool quotas_allow(const struct quotas *quotas, uint32_t tenant, int64_t share);
/* The tenant holds `share` more. */
void quotas_charge(const struct quotas *quotas, struct pending_queue *pending, uint32_t tenant,
                   int64_t share);

#endif
