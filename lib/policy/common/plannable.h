/* Which GPUs a policy may count on when it plans by type, and not by node. */
#ifndef POLICY_COMMON_PLANNABLE_H
#define POLICY_COMMON_PLANNABLE_H

#include "policy/actions.h"
#include "resource/step_function.h"

/* Those of `types` that have so many GPUs in service, or all of `types` if none has. */
type_set types_in_service(const struct sched *sched, type_set types, int32_t gpus);

/* The types on which to plan a new job: those in service that its limits could ever allow. */
type_set plannable_types(const struct sched *sched, const struct job *job);

/* Whether a type that could hold the job has too few GPUs in service. Nobody knows when they come
 * back, so a job that cannot be promised its deadline without them is not rejected either. */
bool awaits_repair(const struct sched *sched, const struct job *job);

/* Takes the type's GPUs that are in advance reservations out of `gpus`, which counts millionths,
 * from `from` on. With `maintenance`, only reservations count that nobody may use. False when out
 * of memory. */
MUST_USE bool subtract_reserved_gpus(struct step_function *gpus, const struct workload *workload,
                                     int type, usec from, bool maintenance);

#endif
