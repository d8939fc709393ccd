/* The dispatcher's line to the warden of every machine: a socket to its own, and MPI to the other
 * ranks, which only relay. Without MPI there is one machine, which serves all nodes. */
#ifndef DISPATCH_CREW_H
#define DISPATCH_CREW_H

#include "dispatch/mailbox.h"
#include "dispatch/warden.h"
#include "proc/ranks.h"

#include <poll.h>

struct crew {
    const struct ranks *ranks;
    struct warden *warden;
    struct post {
        struct mailbox in, staged;
        bool gone;
    } * posts;             /* by rank */
    struct mailbox unsent; /* what our own warden has not taken yet */
    bool dismissed;
};

MUST_USE bool crew_open(struct crew *crew, const struct ranks *ranks, struct warden *warden,
                        struct diag *diag);
/* Drops the orders not yet sent, and has all jobs and wardens end. */
void crew_dismiss(struct crew *crew);
/* The same, and waits for it. */
void crew_close(struct crew *crew);

/* Orders wait for crew_send, so that the journal can be synced first. */
void crew_order(struct crew *crew, int rank, struct message order, const char *texts);
void crew_send(struct crew *crew);
/* Waits for news, for one of `sources`, or for that long. sources[0] is ours to fill. */
void crew_wait(struct crew *crew, struct pollfd *sources, size_t count, double seconds);
/* The rank that sent the next message, or -1. */
int crew_take(struct crew *crew, struct message *news, const char **texts);

/* The life of every rank but the first. */
void crew_relay(struct warden *warden);

#endif
