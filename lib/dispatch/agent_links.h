/* The dispatcher's line to the node agent of every machine: a socket to its own, and MPI to the
 * other ranks, which only relay. Without MPI there is one machine, which serves all nodes. */
#ifndef DISPATCH_AGENT_LINKS_H
#define DISPATCH_AGENT_LINKS_H

#include "dispatch/message_queue.h"
#include "dispatch/node_agent.h"
#include "proc/ranks.h"

#include <poll.h>

struct agent_links {
    const struct ranks *ranks;
    struct node_agent *node_agent;
    struct agent_link {
        struct message_queue in, staged;
        bool gone;
    } * by_rank;                 /* by rank */
    struct message_queue unsent; /* what our own node agent has not taken yet */
    bool stopped;
};

MUST_USE bool agent_links_open(struct agent_links *links, const struct ranks *ranks,
                               struct node_agent *node_agent, struct diag *diag);
/* Drops the requests not yet sent, and has all jobs and node agents end. */
void agent_links_stop(struct agent_links *links);
/* The same, and waits for it. */
void agent_links_close(struct agent_links *links);

/* Requests wait for agent_links_send, so that the journal can be synced first. */
void agent_links_queue(struct agent_links *links, int rank, struct message request,
                       const char *texts);
void agent_links_send(struct agent_links *links);
/* Waits for replies, for one of `sources`, or for that long. sources[0] is ours to fill. */
void agent_links_wait(struct agent_links *links, struct pollfd *sources, size_t count,
                      double seconds);
/* The rank that sent the next message, or -1. */
int agent_links_take(struct agent_links *links, struct message *reply, const char **texts);

/* The life of every rank but the first. */
void agent_links_relay(struct node_agent *node_agent);

#endif
