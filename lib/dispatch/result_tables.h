/* The tables of a real run, from its job store. */
#ifndef DISPATCH_RESULT_TABLES_H
#define DISPATCH_RESULT_TABLES_H

#include "dispatch/binding.h"

/* No job may be running. */
MUST_USE bool dispatched_results(struct writer *out, const struct job_store *store,
                                 const struct bind_settings *settings, const char *policy,
                                 struct diag *diag);
void dispatched_timeline(struct writer *out, const struct job_store *store, const char *policy);
/* Unless a dispatcher is `attending`, no job runs, whatever the job store says. */
void dispatched_status(struct writer *out, const struct job_store *store,
                       const struct state_dir *dir, bool attending);

#endif
