#include "dispatch/agent_links.h"

#include <math.h>
#include <stdlib.h>

/* MPI has no descriptor to wait on, and its own waits keep a core busy. */
#define PROBE_SECONDS 0.002

bool agent_links_open(struct agent_links *links, const struct ranks *ranks,
                      struct node_agent *node_agent, struct diag *diag)
{
    *links = (struct agent_links){ranks, node_agent,
                                  .by_rank = calloc((size_t)ranks->count, sizeof *links->by_rank)};
    return links->by_rank || fail_memory(diag);
}

void agent_links_queue(struct agent_links *links, int rank, struct message request,
                       const char *texts)
{
    message_queue_put(&links->by_rank[rank].staged, request, texts);
}

static void send_over_mpi(struct message_queue *queue, int rank)
{
    if (message_queue_waiting(queue))
        ranks_send(rank, queue->bytes.at + queue->taken, message_queue_waiting(queue));
    queue->taken = queue->bytes.length;
}

static void receive_over_mpi(struct message_queue *queue, int rank, size_t length)
{
    char *room = message_queue_room(queue, length);
    if (!room)
        return;
    ranks_receive_from(rank, room, length);
    queue->bytes.length += length;
}

void agent_links_send(struct agent_links *links)
{
    for (int rank = 1; rank < links->ranks->count; rank++)
        send_over_mpi(&links->by_rank[rank].staged, rank);
    struct message request;
    for (const char *texts; message_queue_take(&links->by_rank->staged, &request, &texts);)
        message_queue_put(&links->unsent, request, texts);
    message_queue_write(&links->unsent, links->node_agent->socket);
}

/* Waits on sources[0] for the node agent, and moves what can be moved. False once it is gone. */
static bool exchange(int socket, struct message_queue *in, struct message_queue *out,
                     struct pollfd *sources, size_t count, double seconds)
{
    sources[0] =
        (struct pollfd){socket, (short)(POLLIN | (message_queue_waiting(out) ? POLLOUT : 0)), 0};
    struct timespec limit = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    if (ppoll(sources, count, &limit, NULL) <= 0 || !sources[0].revents)
        return true;
    message_queue_write(out, socket);
    return message_queue_read(in, socket);
}

void agent_links_wait(struct agent_links *links, struct pollfd *sources, size_t count,
                      double seconds)
{
    struct agent_link *own = links->by_rank;
    seconds = fmax(0, links->ranks->count > 1 ? fmin(seconds, PROBE_SECONDS) : seconds);
    if (!exchange(own->gone ? -1 : links->node_agent->socket, &own->in, &links->unsent, sources,
                  count, seconds)) {
        own->in = (struct message_queue){{own->in.bytes.at, 0, own->in.bytes.capacity, false}, 0};
        message_queue_put(&own->in, (struct message){.kind = REPLY_GONE}, NULL);
    }
    size_t length;
    for (int rank; links->ranks->count > 1 && (rank = ranks_probe(&length)) >= 0;)
        receive_over_mpi(&links->by_rank[rank].in, rank, length);
}

int agent_links_take(struct agent_links *links, struct message *reply, const char **texts)
{
    for (int rank = 0; rank < links->ranks->count; rank++)
        if (message_queue_take(&links->by_rank[rank].in, reply, texts)) {
            links->by_rank[rank].gone |= reply->kind == REPLY_GONE;
            return rank;
        }
    return -1;
}

void agent_links_stop(struct agent_links *links)
{
    for (int rank = 0; !links->stopped && rank < links->ranks->count; rank++) {
        links->by_rank[rank].staged.taken = links->by_rank[rank].staged.bytes.length;
        agent_links_queue(links, rank, (struct message){.kind = REQUEST_QUIT}, NULL);
    }
    links->stopped = true;
    agent_links_send(links);
}

void agent_links_close(struct agent_links *links)
{
    if (!links->by_rank)
        return;
    agent_links_stop(links);
    struct message reply;
    const char *texts;
    for (int rank = 0; rank < links->ranks->count; rank++)
        while (!links->by_rank[rank].gone)
            if (agent_links_take(links, &reply, &texts) < 0)
                agent_links_wait(links, &(struct pollfd){0}, 1, 1);
    for (struct agent_link *link = links->by_rank; link < links->by_rank + links->ranks->count;
         link++) {
        free(link->in.bytes.at);
        free(link->staged.bytes.at);
    }
    free(links->unsent.bytes.at);
    free(links->by_rank);
}

void agent_links_relay(struct node_agent *node_agent)
{
    struct message_queue requests = {0}, unsent = {0}, reply = {0}, whole_replies = {0};
    struct message message;
    const char *texts;
    size_t length;
    for (bool told_to_quit = false, alive = true; alive || !told_to_quit;) {
        while (ranks_probe(&length) >= 0)
            receive_over_mpi(&requests, 0, length);
        while (message_queue_take(&requests, &message, &texts)) {
            told_to_quit |= message.kind == REQUEST_QUIT;
            message_queue_put(&unsent, message, texts);
        }
        bool lost = !exchange(alive ? node_agent->socket : -1, &reply, &unsent, &(struct pollfd){0},
                              1, PROBE_SECONDS);
        while (message_queue_take(&reply, &message, &texts))
            message_queue_put(&whole_replies, message, texts);
        if (lost)
            message_queue_put(&whole_replies, (struct message){.kind = REPLY_GONE}, NULL);
        alive &= !lost;
        send_over_mpi(&whole_replies, 0);
    }
    free(requests.bytes.at);
    free(unsent.bytes.at);
    free(reply.bytes.at);
    free(whole_replies.bytes.at);
}
