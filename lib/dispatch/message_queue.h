/* What a dispatcher and the node agents of its machines say to each other, and queues of it. */
#ifndef DISPATCH_MESSAGE_QUEUE_H
#define DISPATCH_MESSAGE_QUEUE_H

#include "dispatch/bytes.h"

#include <stdint.h>

enum message_kind {
    /* Ends what an earlier dispatcher left. Texts: folder, step pattern. Number: grace seconds. */
    REQUEST_CLEAR,
    REQUEST_LOCK, /* takes the machine's lock, once all node agents have cleared */
    /* Texts: file name, directory, command, then variables. */
    REQUEST_START,
    REQUEST_END,
    REQUEST_PAUSE,
    REQUEST_RESUME,
    REQUEST_QUIT,

    REPLY_READY,   /* after CLEAR and HOLD */
    REPLY_ERROR,   /* instead; text: why */
    REPLY_EXITED,  /* unasked, and nothing of it is left; number: its status */
    REPLY_STOPPED, /* as asked */
    REPLY_PAUSED,
    REPLY_RATE, /* number: steps per second */
    REPLY_GONE, /* the node agent */
};

struct message {
    uint32_t kind, job, part; /* a job has a part on each of its nodes */
    uint32_t text_bytes;      /* of NUL-terminated texts */
    double number;
};

/* Zeroed, it is empty. */
struct message_queue {
    struct bytes bytes;
    size_t taken;
};

void message_queue_put(struct message_queue *queue, struct message message, const char *texts);
/* False if no whole message waits. The texts last until the box next grows. */
bool message_queue_take(struct message_queue *queue, struct message *message, const char **texts);
/* Where `length` more bytes may be put, or NULL; then count them in queue->bytes. */
char *message_queue_room(struct message_queue *queue, size_t length);

/* As much as a socket has, or takes, without waiting. False once it is closed. */
bool message_queue_read(struct message_queue *queue, int socket);
bool message_queue_write(struct message_queue *queue, int socket);

static inline size_t message_queue_waiting(const struct message_queue *queue)
{
    return queue->bytes.length - queue->taken;
}

#endif
