/* A small process on each machine that starts and stops the jobs there, as its socket orders (see
 * mailbox.h). When the socket closes, also by a SIGKILL at the other end, it ends them all. It is
 * forked before MPI starts, since forking is not safe after. */
#ifndef DISPATCH_WARDEN_H
#define DISPATCH_WARDEN_H

#include "base/diag.h"

#include <sys/types.h>

struct warden {
    pid_t id;
    int socket;
};

MUST_USE bool warden_start(struct warden *warden, struct diag *diag);
/* Waits until it and its jobs are gone. */
void warden_end(struct warden *warden);

#endif
