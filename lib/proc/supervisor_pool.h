/* Supervisors that wait for their next command. Forking one and seeing it exit costs about as much
 * as a short command does. There are never more than were once busy together. */
#ifndef PROC_SUPERVISOR_POOL_H
#define PROC_SUPERVISOR_POOL_H

#include "proc/supervisor.h"

/* Zeroed but for the first two, which are as for supervisor_spawn. */
struct supervisor_pool {
    usec grace;
    int lock;
    struct supervisor *idle;
    size_t count, capacity;
};

/* Gives the request to an idle supervisor or a new one, which is then the caller's. */
MUST_USE bool supervisor_pool_run(struct supervisor_pool *pool, struct supervisor *supervisor,
                                  struct exec_request exec_request, struct diag *diag);
/* For one that has said SUPERVISOR_IDLE. */
void supervisor_pool_return(struct supervisor_pool *pool, struct supervisor supervisor);
/* Waits until the idle ones are gone. */
void supervisor_pool_close(struct supervisor_pool *pool);

#endif
