/* A command that cannot outlive us. A small forked process stands between: it adopts whatever the
 * command orphans, and ends it all (SIGTERM, a grace period, SIGKILL) when the command exits, when
 * asked to, or when we die, even by SIGKILL. It forks, so it is not for use after MPI_Init. */
#ifndef PROC_SUPERVISOR_H
#define PROC_SUPERVISOR_H

#include "base/usec.h"
#include "proc/exec_request.h"

struct supervisor {
    pid_t id; /* has ended (child_ended) only when nothing of the command is left */
    int socket; /* the supervisor acts when this closes; it turns readable for supervisor_receive */
};

enum supervisor_message {
    SUPERVISOR_END,    /* from it: nothing of the command is left */
    SUPERVISOR_PAUSE,  /* from it: all of the command is seen to be stopped */
    SUPERVISOR_RESUME, /* only to it */
    SUPERVISOR_EXITED, /* only from it: the command ended unasked */
    SUPERVISOR_NO_MESSAGE,
    SUPERVISOR_RUN,  /* only by supervisor_run */
    SUPERVISOR_STOP, /* to a spawned one: end the command, and stay */
    SUPERVISOR_IDLE, /* from a spawned one: nothing of the command is left; see supervisor_status */
};

/* `lock` is a descriptor that the supervisor holds open to its end, or -1. */
MUST_USE bool supervisor_start(struct supervisor *supervisor, const struct child_spec *spec,
                               usec grace, int lock, struct diag *diag);

/* A supervisor for one command after another. It has none yet, and shares our standard streams. */
MUST_USE bool supervisor_spawn(struct supervisor *supervisor, usec grace, int lock,
                               struct diag *diag);
/* For a spawned one that is idle; false if it has died. It does not wait for the start: a command
 * that cannot be run has the reason in its output, and exits with 127. */
MUST_USE bool supervisor_run(const struct supervisor *supervisor, struct exec_request exec_request);
/* The command's status, to be taken once after SUPERVISOR_IDLE. */
int supervisor_status(const struct supervisor *supervisor);

/* Neither waits. */
void supervisor_send(const struct supervisor *supervisor, enum supervisor_message message);
enum supervisor_message supervisor_receive(const struct supervisor *supervisor);
/* Asks, waits, and returns the command's status. */
int supervisor_end(struct supervisor *supervisor);

#endif
