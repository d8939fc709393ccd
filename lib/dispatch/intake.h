/* Jobs from a user's table into the ledger, and from there to a workload. */
#ifndef DISPATCH_INTAKE_H
#define DISPATCH_INTAKE_H

#include "dispatch/ledger.h"

/* What jobs are bound to. */
struct site_terms {
    const struct cluster *cluster;
    const struct throughputs *throughputs; /* as given */
    struct workload_options options;
    const struct policy *policy;
};

struct intake {
    struct table_source source;
    const char *directory; /* where the jobs will run */
    const char *request;   /* a name by which to know it again, or "" */
    bool numbered_from_1;  /* without a job_id column; else after the ledger's numbers */
    bool may_repeat;       /* a job that the ledger has, with that command, is passed over */
};

/* All of the table or none. `terms` may be NULL, and then less is checked. */
MUST_USE bool intake_admit(struct ledger *ledger, const struct intake *intake,
                           const struct site_terms *terms, struct diag *diag);

/* Some of the ledger's jobs, bound with the rates that were reported. It must not move. */
struct binding {
    struct throughputs throughputs;
    struct jobs jobs; /* none if none was chosen, and then there is no workload */
    struct workload workload;
    uint32_t *ledger_jobs; /* by index in `jobs` */
};

struct selection {
    const bool *left_out;              /* by job, or NULL */
    const char *const *hidden_columns; /* NULL-terminated, or NULL */
    bool estimates_serve;              /* for a duration that is missing */
};

/* It must be freed whether or not this succeeds. */
MUST_USE bool binding_make(struct binding *binding, const struct ledger *ledger,
                           const struct site_terms *terms, struct selection selection,
                           struct diag *diag);
void binding_free(struct binding *binding);

#endif
