/* Checks the jobs of a user's table, and records them in the job store. */
#ifndef DISPATCH_SUBMIT_H
#define DISPATCH_SUBMIT_H

#include "dispatch/binding.h"

struct submission {
    struct table_source source;
    const char *directory; /* where the jobs will run */
    const char *request;   /* a name by which to know it again, or "" */
    bool numbered_from_1;  /* without a job_id column; else after the job store's numbers */
    bool may_repeat;       /* a job that the job store has, with that command, is passed over */
};

/* Records all jobs of the table or none. Without `settings`, they are not checked against a cluster
 * or policy. */
MUST_USE bool submit_to_store(struct job_store *store, const struct submission *submission,
                              const struct bind_settings *settings, struct diag *diag);

#endif
