/* The node agent: a small process on each machine that starts and stops jobs on request (see
 * message_queue.h). When its socket closes, even because the dispatcher was killed, it ends all its
 * jobs. It is forked before MPI starts, since forking is not safe afterwards. */
#ifndef DISPATCH_NODE_AGENT_H
#define DISPATCH_NODE_AGENT_H

#include "base/diag.h"

#include <sys/types.h>

struct node_agent {
    pid_t id;   /* its process */
    int socket; /* for requests and replies */
};

/* Forks the agent. */
MUST_USE bool node_agent_start(struct node_agent *node_agent, struct diag *diag);
/* Closes the socket, and waits until the agent and its jobs are gone. */
void node_agent_end(struct node_agent *node_agent);

#endif
