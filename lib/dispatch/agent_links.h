/* The dispatcher's connections to the node agent of every machine. It reaches its own agent over a
 * socket, and the others through MPI ranks that only relay. Without MPI there is one machine. */
#ifndef DISPATCH_AGENT_LINKS_H
#define DISPATCH_AGENT_LINKS_H

#include "dispatch/message_queue.h"
#include "dispatch/node_agent.h"
#include "proc/ranks.h"

#include <poll.h>

struct agent_link {
    struct message_queue in;     /* replies that are not yet taken */
    struct message_queue staged; /* requests that wait for agent_links_send */
    bool gone;                   /* the agent has exited */
};

struct agent_links {
    const struct ranks *ranks;
    struct node_agent *node_agent; /* of this machine */
    struct agent_link *by_rank;
    struct message_queue unsent; /* requests for which this machine's socket had no room yet */
    bool stopped;                /* the agents have been told to quit */
};

/* Sets up a link to each rank. */
MUST_USE bool agent_links_open(struct agent_links *links, const struct ranks *ranks,
                               struct node_agent *node_agent, struct diag *diag);
/* Drops the staged requests, and tells all agents to end their jobs and quit. */
void agent_links_stop(struct agent_links *links);
/* Calls agent_links_stop, waits until all agents are gone, and frees the links. */
void agent_links_close(struct agent_links *links);

/* Stages a request. It is not sent yet, so that the journal can be synced first. */
void agent_links_queue(struct agent_links *links, int rank, struct message request,
                       const char *texts);
/* Sends the staged requests. */
void agent_links_send(struct agent_links *links);
/* Waits up to `seconds` for a reply or for one of `sources`. It overwrites sources[0]. */
void agent_links_wait(struct agent_links *links, struct pollfd *sources, size_t count,
                      double seconds);
/* Takes the next reply and returns the rank that sent it, or -1 if none waits. */
int agent_links_take(struct agent_links *links, struct message *reply, const char **texts);

/* The main loop of every rank but 0: passes messages between rank 0 and the rank's own agent, until
 * the agent has quit. */
void agent_links_relay(struct node_agent *node_agent);

#endif
