/* The variables of a process that submitted a command. They may hold secrets, so they are kept out
 * of the journal, in a file of the state folder that only its owner can read. */
#ifndef DISPATCH_ENVIRONMENT_H
#define DISPATCH_ENVIRONMENT_H

#include "dispatch/bytes.h"
#include "dispatch/state_dir.h"

/* Saves this process's variables under the name of a request, and syncs them to the disk. Those
 * that start with GPUSCHED_ are left out, since they describe the job that is submitting. */
MUST_USE bool environment_save(const struct state_dir *dir, const char *request, struct diag *diag);
/* Appends the saved variables to `texts`, each with its NUL. */
MUST_USE bool environment_load(const struct state_dir *dir, const char *request,
                               struct bytes *texts, struct diag *diag);
/* Removes what was saved for a request that added no job, if anything was. */
void environment_remove(const struct state_dir *dir, const char *request);

#endif
