/* Runs a command so that it cannot outlive the caller. A small forked process, the supervisor,
 * adopts whatever the command orphans. It ends all of the command's processes when the command
 * exits, when it is asked to, or when the caller dies, even by SIGKILL: first by SIGTERM, parents
 * before their children, and after a grace period by SIGKILL. It forks, so it must not be used
 * after MPI_Init. */
#ifndef PROC_SUPERVISOR_H
#define PROC_SUPERVISOR_H

#include "base/usec.h"
#include "proc/exec_request.h"

struct supervisor {
    pid_t id;   /* its process, which ends only when nothing of the command is left */
    int socket; /* readable when a message waits; closing it ends the command */
};

enum supervisor_message {
    SUPERVISOR_END,        /* request: end the command and exit; reply: that is done */
    SUPERVISOR_PAUSE,      /* request: send SIGSTOP; reply: every process is seen to be stopped */
    SUPERVISOR_RESUME,     /* request: send SIGCONT */
    SUPERVISOR_EXITED,     /* reply: the command ended without being asked to */
    SUPERVISOR_NO_MESSAGE, /* from supervisor_receive, when nothing waits */
    SUPERVISOR_RUN,        /* request: an exec_request follows; sent by supervisor_run */
    SUPERVISOR_STOP,       /* request to a reusable supervisor: end the command, and stay */
    SUPERVISOR_IDLE,       /* reply of a reusable supervisor: nothing of the command is left */
};

/* Starts a supervisor for one command. `lock` is a descriptor that it keeps open until it exits, or
 * -1. False if the command cannot be run. */
MUST_USE bool supervisor_start(struct supervisor *supervisor, const struct child_spec *spec,
                               usec grace, int lock, struct diag *diag);

/* Starts a reusable supervisor, which runs one command after another. It begins idle, and shares
 * the caller's standard streams. */
MUST_USE bool supervisor_spawn(struct supervisor *supervisor, usec grace, int lock,
                               struct diag *diag);
/* Gives a command to an idle reusable supervisor; false if that has died. It does not wait for the
 * start: a command that cannot be run has the reason in its output, and the status 127. */
MUST_USE bool supervisor_run(const struct supervisor *supervisor, struct exec_request exec_request);
/* Reads the command's status. Call it once after each SUPERVISOR_IDLE. */
int supervisor_status(const struct supervisor *supervisor);

/* Sends a request, without waiting for its effect. */
void supervisor_send(const struct supervisor *supervisor, enum supervisor_message message);
/* Returns the next reply, without waiting for one. */
enum supervisor_message supervisor_receive(const struct supervisor *supervisor);
/* Ends the command and the supervisor, waits for both, and returns the command's status. */
int supervisor_end(struct supervisor *supervisor);

#endif
