/* Keepers that wait for their next command. Forking one and seeing it exit costs about as much as
 * a short command does. There are never more than were once busy together. */
#ifndef PROC_POOL_H
#define PROC_POOL_H

#include "proc/keeper.h"

/* Zeroed but for the first two, which are as for keeper_hire. */
struct keeper_pool {
    usec grace;
    int lock;
    struct keeper *idle;
    size_t count, capacity;
};

/* Gives the errand to an idle keeper or a new one, which is then the caller's. */
MUST_USE bool pool_run(struct keeper_pool *pool, struct keeper *keeper, struct errand errand,
                       struct diag *diag);
/* For one that has said KEEPER_IDLE. */
void pool_take_back(struct keeper_pool *pool, struct keeper keeper);
/* Waits until the idle ones are gone. */
void pool_close(struct keeper_pool *pool);

#endif
