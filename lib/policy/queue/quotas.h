/* Limits on the GPUs that a user, or an entity with all below it, holds at once. Each limit is an
 * owner of a pending queue, whose room is what is left of it. */
#ifndef POLICY_QUEUE_QUOTAS_H
#define POLICY_QUEUE_QUOTAS_H

#include "policy/common/pending_queue.h"
#include "policy/common/tenants.h"

enum { MAX_QUOTAS = MAX_ENTITY_DEPTH + 2 }; /* over one job */

struct quotas {
    struct tenants tenants;
    int64_t *limits; /* millionths of a GPU, or UNLIMITED: the entities', then the users' */
    size_t count;
};

extern const struct option_spec quota_options[];

/* Free `tenants` whether or not it succeeds. */
MUST_USE bool quotas_create(struct quotas *quotas, const struct policy_setup *setup);

/* The limits that bind the job, from the outermost, and how many they are. */
size_t quotas_over(const struct quotas *quotas, const struct job *job, uint32_t owners[MAX_QUOTAS]);
/* False if the job alone is above one. */
bool quotas_allow(const struct quotas *quotas, const struct job *job);
/* The job begins (sign 1) or ceases (-1) to count against them. */
void quotas_charge(const struct quotas *quotas, struct pending_queue *pending,
                   const struct job *job, int sign);

#endif
