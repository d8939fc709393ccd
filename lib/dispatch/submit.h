/* Jobs from a user's table into the job store, and from there to a workload. */
#ifndef DISPATCH_SUBMIT_H
#define DISPATCH_SUBMIT_H

#include "dispatch/job_store.h"

/* What jobs are bound to. */
struct bind_settings {
    const struct cluster *cluster;
    const struct throughputs *throughputs; /* as given */
    struct workload_options options;
    const struct policy *policy;
};

struct submission {
    struct table_source source;
    const char *directory; /* where the jobs will run */
    const char *request;   /* a name by which to know it again, or "" */
    bool numbered_from_1;  /* without a job_id column; else after the job store's numbers */
    bool may_repeat;       /* a job that the job store has, with that command, is passed over */
};

/* All of the table or none. `settings` may be NULL, and then less is checked. */
MUST_USE bool submit_to_store(struct job_store *store, const struct submission *submission,
                              const struct bind_settings *settings, struct diag *diag);

/* Some of the job store's jobs, bound with the rates that were reported. It must not move. */
struct binding {
    struct throughputs throughputs;
    struct jobs jobs; /* none if none was chosen, and then there is no workload */
    struct workload workload;
    uint32_t *store_jobs; /* by index in `jobs` */
};

struct selection {
    const bool *left_out;              /* by job, or NULL */
    const char *const *hidden_columns; /* NULL-terminated, or NULL */
    bool estimates_serve;              /* for a duration that is missing */
};

/* It must be freed whether or not this succeeds. */
MUST_USE bool binding_make(struct binding *binding, const struct job_store *store,
                           const struct bind_settings *settings, struct selection selection,
                           struct diag *diag);
void binding_free(struct binding *binding);

#endif
