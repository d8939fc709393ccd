/* Supervisors that wait for their next command. Forking one and seeing it exit costs about as much
 * as a short command does. The pool never holds more than were once busy together. */
#ifndef PROC_SUPERVISOR_POOL_H
#define PROC_SUPERVISOR_POOL_H

#include "proc/supervisor.h"

/* Set `grace` and `lock`, and zero the rest. */
struct supervisor_pool {
    usec grace;              /* between SIGTERM and SIGKILL */
    int lock;                /* a descriptor that each supervisor keeps open, or -1 */
    struct supervisor *idle; /* those that wait for a command */
    size_t count, capacity;  /* of `idle` */
};

/* Gives the request to an idle supervisor or a new one, which then belongs to the caller. */
MUST_USE bool supervisor_pool_run(struct supervisor_pool *pool, struct supervisor *supervisor,
                                  struct exec_request exec_request, struct diag *diag);
/* Takes back a supervisor that has sent SUPERVISOR_IDLE. */
void supervisor_pool_return(struct supervisor_pool *pool, struct supervisor supervisor);
/* Ends the idle supervisors and waits for them. */
void supervisor_pool_close(struct supervisor_pool *pool);

#endif
