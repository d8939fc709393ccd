/* Numbers for the requests that differ in more than their fraction of a GPU, CPUs and memory. */
#ifndef POLICY_COMMON_REQUEST_KINDS_H
#define POLICY_COMMON_REQUEST_KINDS_H

#include "policy/policy.h"

#include <string.h>

/* The number of the job's kind of request in `kinds`, or NO_NAME if memory runs out. */
static inline uint32_t request_kind(struct intern_table *kinds, const struct workload *workload,
                                    const struct job *job)
{
    struct job_request kind;
    memcpy(&kind, &workload->jobs->requests[job->spec->request], sizeof kind);
    kind.cpu_milli = kind.memory_mb = 0;
    kind.share = kind.share < WHOLE_GPU ? 0 : WHOLE_GPU;
    return intern(kinds, &kind, sizeof kind);
}

#endif
