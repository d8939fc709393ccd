/* What a dispatcher and the wardens of its machines say to each other, and queues of it. */
#ifndef DISPATCH_MAILBOX_H
#define DISPATCH_MAILBOX_H

#include "dispatch/bytes.h"

#include <stdint.h>

enum message_kind {
    /* Ends what an earlier dispatcher left. Texts: folder, step pattern. Number: grace seconds. */
    ORDER_CLEAR,
    ORDER_HOLD, /* takes the machine's lock, once all wardens have cleared */
    /* Texts: file name, directory, command, then variables. */
    ORDER_START,
    ORDER_END,
    ORDER_PAUSE,
    ORDER_RESUME,
    ORDER_QUIT,

    NEWS_READY,     /* after CLEAR and HOLD */
    NEWS_TROUBLE,   /* instead; text: why */
    NEWS_EXITED,    /* unasked, and nothing of it is left; number: its status */
    NEWS_DISMISSED, /* as asked */
    NEWS_PAUSED,
    NEWS_RATE, /* number: steps per second */
    NEWS_GONE, /* the warden */
};

struct message {
    uint32_t kind, job, part; /* a job has a part on each of its nodes */
    uint32_t text_bytes;      /* of NUL-terminated texts */
    double number;
};

/* Zeroed, it is empty. */
struct mailbox {
    struct bytes bytes;
    size_t taken;
};

void mailbox_put(struct mailbox *box, struct message message, const char *texts);
/* False if no whole message waits. The texts last until the box next grows. */
bool mailbox_take(struct mailbox *box, struct message *message, const char **texts);
/* Where `length` more bytes may be put, or NULL; then count them in box->bytes. */
char *mailbox_room(struct mailbox *box, size_t length);

/* As much as a socket has, or takes, without waiting. False once it is closed. */
bool mailbox_read(struct mailbox *box, int socket);
bool mailbox_write(struct mailbox *box, int socket);

static inline size_t mailbox_waiting(const struct mailbox *box)
{
    return box->bytes.length - box->taken;
}

#endif
