/* The tables of a real run, from its job store. */
#ifndef DISPATCH_RESULT_TABLES_H
#define DISPATCH_RESULT_TABLES_H

#include "dispatch/binding.h"

/* Writes the results table, with a row for each job. No job may be running. */
MUST_USE bool dispatched_results(struct writer *out, const struct job_store *store,
                                 const struct bind_settings *settings, const char *policy,
                                 struct diag *diag);
/* Writes the timeline table, with a row for each GPU of each run interval. */
void dispatched_timeline(struct writer *out, const struct job_store *store, const char *policy);

#endif
