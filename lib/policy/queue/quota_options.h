/* The options user_quota and entity_quota, which put nominal GPU quotas in the quota tree. */
#ifndef POLICY_QUEUE_QUOTA_OPTIONS_H
#define POLICY_QUEUE_QUOTA_OPTIONS_H

#include "policy/common/tenants.h"

/* The names in the two options, kept to warn of those that no job has. */
struct quota_names {
    struct named_numbers users, entities;
};

/* `user_quota` and `entity_quota`, for a policy's option table. */
extern const struct option_spec quota_options[];

/* Reads the two options into setup->quotas. */
MUST_USE bool quota_options_read(struct quota_names *names, const struct policy_setup *setup);
/* For the end of the run: warns of each name that is neither in the table nor a tenant's. */
void quota_options_warn(struct quota_names *names, const struct tenants *tenants);

#endif
