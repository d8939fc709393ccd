/* The messages between a dispatcher and its node agents, and queues that buffer them. */
#ifndef DISPATCH_MESSAGE_QUEUE_H
#define DISPATCH_MESSAGE_QUEUE_H

#include "dispatch/bytes.h"

#include <stdint.h>

enum message_kind {
    /* Ends the processes that an earlier dispatcher left. The texts are the state folder and the
     * step pattern, and the number is the grace in seconds. */
    REQUEST_CLEAR,
    REQUEST_LOCK, /* takes the machine's lock; sent once all agents have cleared */
    /* Starts a part. The texts are the job's file name, its directory, its command and then its
     * variables. */
    REQUEST_START,
    REQUEST_END,    /* ends a part's processes */
    REQUEST_PAUSE,  /* stops them with SIGSTOP */
    REQUEST_RESUME, /* continues them */
    REQUEST_QUIT,   /* ends all parts, and then the agent */

    REPLY_READY,   /* REQUEST_CLEAR or REQUEST_LOCK is done */
    REPLY_ERROR,   /* the agent cannot go on; the text says why */
    REPLY_EXITED,  /* a part ended by itself and its processes are gone; the number is its status */
    REPLY_STOPPED, /* a part was ended, and its processes are gone */
    REPLY_PAUSED,  /* all processes of a part are stopped */
    REPLY_RATE,    /* the number is a job's steps per second */
    REPLY_GONE,    /* the agent has exited */
};

struct message {
    uint32_t kind;       /* an enum message_kind */
    uint32_t job;        /* its number in the job store */
    uint32_t part;       /* a job has a part on each of its nodes */
    uint32_t text_bytes; /* the length of the NUL-terminated texts that follow the message */
    double number;       /* see the kind */
};

/* A zeroed queue is empty. */
struct message_queue {
    struct bytes bytes; /* messages, each followed by its texts */
    size_t taken;       /* the bytes at the start that have been consumed */
};

/* Appends a message. `texts` may be NULL if it has none. */
void message_queue_put(struct message_queue *queue, struct message message, const char *texts);
/* Takes the next message; false if no whole one waits. Its texts last until the queue next grows.
 */
bool message_queue_take(struct message_queue *queue, struct message *message, const char **texts);
/* Returns room for `length` more bytes, or NULL. The caller adds them to queue->bytes.length. */
char *message_queue_room(struct message_queue *queue, size_t length);

/* Appends what the socket has, without waiting. False once the socket is closed. */
bool message_queue_read(struct message_queue *queue, int socket);
/* Sends what the socket takes, without waiting. False once the socket is closed. */
bool message_queue_write(struct message_queue *queue, int socket);

/* The number of bytes that are not yet consumed. */
static inline size_t message_queue_waiting(const struct message_queue *queue)
{
    return queue->bytes.length - queue->taken;
}

#endif
