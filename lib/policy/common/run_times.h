/* Jobs' run times as a policy takes them to be, by its options `estimate` and `noise`. A job's
 * estimate is fixed when it first arrives, and doubles whenever the job outlives it. */
#ifndef POLICY_COMMON_RUN_TIMES_H
#define POLICY_COMMON_RUN_TIMES_H

#include "estimate/runtime.h"
#include "policy/policy.h"

struct run_times {
    struct runtime runtime;
    bool estimated;    /* false: the true run times are used */
    double *estimates; /* by job, in units of work; 0 until it arrives */
    size_t capacity;
    struct arena *arena;
    struct diag *diag;
};

/* The entry of an option table that adds `estimate` and `noise`. */
#define RUN_TIME_OPTIONS                                                                           \
    {                                                                                              \
        .type = OPTION_GROUP, .group = runtime_exact_options                                       \
    }

/* A policy without those options gets the true run times. */
void run_times_init(struct run_times *times, const struct policy_setup *setup);
/* Also accepts a zeroed one. */
void run_times_free(struct run_times *times);
/* Fixes a job's estimate, unless it has one. */
MUST_USE bool run_times_add(struct run_times *times, const struct job_spec *spec);

/* Call it first at each event: it adds a job that arrives, and learns from one that completes. */
MUST_USE static inline bool run_times_notify(struct run_times *times, struct event event)
{
    if (!times->estimated)
        return true;
    if (event.type == EVENT_ARRIVAL)
        return run_times_add(times, event.job->spec);
    return event.type != EVENT_COMPLETION || runtime_learn(&times->runtime, event.job->spec) ||
           fail_memory(times->diag);
}

/* A job's whole work, as it was estimated at its arrival. */
static inline double estimated_work(const struct run_times *times, const struct job_spec *spec)
{
    return times->estimated ? times->estimates[spec->index]
                            : workload_work(times->runtime.workload, spec);
}

/* The slow path of estimated_left. */
double run_times_left(const struct run_times *times, const struct job_spec *spec, double true_left);

/* The work that a job is taken to have left at a time. -TIME_NEVER means as last settled, which
 * for a waiting job is now. */
static inline double estimated_left(const struct run_times *times, const struct job *job, usec now)
{
    double left = job_work_left(job, now);
    return times->estimated ? run_times_left(times, job->spec, left) : left;
}

#endif
