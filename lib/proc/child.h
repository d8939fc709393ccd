/* Child processes, each the leader of a session and process group of its own. */
#ifndef PROC_CHILD_H
#define PROC_CHILD_H

#include "base/diag.h"

#include <sys/types.h>

struct child_spec {
    const char *command;     /* run by /bin/sh -c; or, if NULL: */
    const char *const *argv; /* run as it is, found on PATH */
    /* Changes to our environment, then NULL: "NAME=value" sets, "NAME" removes. May be NULL. */
    const char *const *variables;
    const char *directory; /* NULL: ours. Only a process with one thread may give another. */
    /* Descriptors. 0 means /dev/null as input, ours as output, and the output as errors. */
    int input, output, errors;
};

/* The child's id, which is also its group's, or -1. It starts with default signals, and inherits
 * only descriptors without FD_CLOEXEC. No memory is copied, so this is safe after MPI_Init. */
pid_t child_start(const struct child_spec *spec, struct diag *diag);

/* Whether it has ended, and its status as a shell gives it: 128 + N for signal N. It is not reaped,
 * so its id cannot pass to a stranger while the rest of its group is still being signalled. */
bool child_ended(pid_t child, int *status);
/* Waits for its end and frees its id. Returns the status. */
int child_reap(pid_t child);

/* "exit status 3" or "signal 9 (Killed)". Use as `status_words(status).text`. */
struct escaped status_words(int status);

#endif
