/* A small process on each machine that starts and stops the jobs there, as its socket requests (see
 * message_queue.h). When the socket closes, also by a SIGKILL at the other end, it ends them all.
 * It is forked before MPI starts, since forking is not safe after. */
#ifndef DISPATCH_NODE_AGENT_H
#define DISPATCH_NODE_AGENT_H

#include "base/diag.h"

#include <sys/types.h>

struct node_agent {
    pid_t id;
    int socket;
};

MUST_USE bool node_agent_start(struct node_agent *node_agent, struct diag *diag);
/* Waits until it and its jobs are gone. */
void node_agent_end(struct node_agent *node_agent);

#endif
