/* The tables that the options name, loaded and bound into a workload. */
#ifndef API_INPUTS_H
#define API_INPUTS_H

#include "api/options.h"

/* Its parts point to each other, so it must not move once loaded. */
struct inputs {
    struct cluster cluster;
    struct throughputs throughputs;
    struct jobs jobs;
    struct workload workload;
};

/* Loads --cluster, --throughputs and `jobs`, and binds them. `jobs_flags` are those of jobs_read.
 * Errors go to the flags' diag. Free the result whether or not this succeeds. */
MUST_USE bool inputs_load(struct inputs *inputs, const struct flags *flags,
                          struct table_source jobs, unsigned jobs_flags);
void inputs_free(struct inputs *inputs);

#endif
