/* The GPUs that a policy has to work with, by GPU group. */
#ifndef POLICY_COMMON_IN_SERVICE_H
#define POLICY_COMMON_IN_SERVICE_H

#include "policy/actions.h"

/* Sets, for each GPU group, the millionths of a GPU that are free on a node in service or held by
 * the policy's running jobs. Jobs on draining nodes count only `with_draining`. `capacity` is that
 * of sched_watch_capacity. */
void shares_in_service(struct sched *sched, const struct capacity *capacity, bool with_draining,
                       int64_t *by_group);

#endif
