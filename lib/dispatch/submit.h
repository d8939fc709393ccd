/* Checks the jobs of a user's table, and records them in the job store. */
#ifndef DISPATCH_SUBMIT_H
#define DISPATCH_SUBMIT_H

#include "dispatch/binding.h"

struct submission {
    struct table_source source; /* the jobs table */
    const char *directory;      /* where the jobs will run */
    const char *request;        /* a name by which the store recognises a repeat of it, or "" */
    bool numbered_from_1; /* jobs without a job_id count from 1, not on from the store's numbers */
    bool may_repeat;      /* skip a job that the store has already, with the same command */
    /* For a single job that runs with the environment saved under `request`: the exact bytes of its
     * command, which reading the table may have re-encoded. Otherwise NULL. */
    const char *command;
};

/* Records all jobs of the table or none. If `settings` is NULL, the jobs are not checked against a
 * cluster or policy. */
MUST_USE bool submit_to_store(struct job_store *store, const struct submission *submission,
                              const struct bind_settings *settings, struct diag *diag);

#endif
