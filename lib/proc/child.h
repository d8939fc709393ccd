/* Child processes, each the leader of a session and process group of its own. */
#ifndef PROC_CHILD_H
#define PROC_CHILD_H

#include "base/diag.h"

#include <sys/types.h>

/* What to run, and in which surroundings. */
struct child_spec {
    const char *command;     /* text for /bin/sh -c, or NULL to run `argv` */
    const char *const *argv; /* a program, which is looked up on PATH, and its arguments */
    /* Changes to the caller's environment, in order and ending with NULL: "NAME=value" sets a
     * variable and "NAME" removes it. If the first is "", the environment starts empty. The array
     * may be NULL. */
    const char *const *variables;
    /* Its working directory, or NULL for the caller's. Only a caller with one thread may give one.
     */
    const char *directory;
    int input;  /* the descriptor of its standard input, or 0 for /dev/null */
    int output; /* the descriptor of its standard output, or 0 for the caller's */
    int errors; /* the descriptor of its standard error, or 0 to use `output` */
};

/* Starts a child and returns its id, which is also its group's, or -1. The child has default signal
 * handling, and inherits only descriptors without FD_CLOEXEC. No memory is copied, so this is safe
 * after MPI_Init. */
pid_t child_start(const struct child_spec *spec, struct diag *diag);

/* Whether the child has ended. If so, sets its status as a shell gives it: 128 + N for signal N.
 * The child is not reaped, so its id cannot be reused while its group is still being signalled. */
bool child_ended(pid_t child, int *status);
/* Waits for the child to end, reaps it, and returns its status. */
int child_reap(pid_t child);

/* Describes a status: "exit status 3" or "signal 9 (Killed)". Use as `status_words(status).text`.
 */
struct escaped status_words(int status);

#endif
