/* The job store's jobs as a jobs table, bound to the cluster with the rates that jobs reported. */
#ifndef DISPATCH_BINDING_H
#define DISPATCH_BINDING_H

#include "dispatch/job_store.h"

/* What jobs are bound to. */
struct bind_settings {
    const struct cluster *cluster;
    const struct throughputs *throughputs; /* as given, before any report */
    struct workload_options options;
    const struct policy *policy;
};

/* Which jobs to read, and how. A zeroed selection reads all jobs as they were submitted. */
struct selection {
    uint32_t first; /* jobs before this one are left out */
    /* Leaves out the jobs that have ended and the links to them, and lets an estimate stand in for
     * a missing duration. */
    bool for_scheduling;
    bool rigid;                         /* leaves out min_gpus and max_gpus */
    const struct intern_table *earlier; /* the ids of the jobs before `first`; NULL if it is 0 */
};

/* Reads the selected jobs in the store's order. There may be none. Free `jobs` either way. */
MUST_USE bool read_stored_jobs(struct jobs *jobs, const struct job_store *store,
                               struct selection selection, struct diag *diag);
/* Gives each job without a duration its estimate as one. */
void estimates_as_durations(struct jobs *jobs);
/* Fills `table` with the given throughputs, corrected by the reports. Free it either way. */
MUST_USE bool read_reported_rates(struct throughputs *table, const struct job_store *store,
                                  const struct bind_settings *settings, struct diag *diag);
/* Refuses a job from index `first` on whose run time the policy reads and nothing tells. */
MUST_USE bool check_run_times_known(const struct workload *workload, size_t first,
                                    const struct policy *policy, struct diag *diag);

/* It must not move once it is bound. */
struct binding {
    struct jobs jobs;
    struct throughputs throughputs;
    struct workload workload;
};

/* Binds binding->jobs; the other members must be zero. A job with steps of a model that has no rate
 * yet can still run, with an unknown length. Free the binding either way. */
MUST_USE bool binding_bind(struct binding *binding, const struct job_store *store,
                           const struct bind_settings *settings, struct diag *diag);
void binding_free(struct binding *binding);

#endif
