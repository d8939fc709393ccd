/* The TCP ports on which the processes of a distributed job meet. They lie below the range from
 * which Linux numbers outgoing connections, so a port that is free when a job is launched is still
 * free when the job opens it. */
#ifndef DISPATCH_PORT_POOL_H
#define DISPATCH_PORT_POOL_H

#include <stdbool.h>
#include <stdint.h>

enum { FIRST_PORT = 20000, PORT_COUNT = 9000 };

/* A zeroed pool has given out no port. */
struct port_pool {
    uint32_t users[PORT_COUNT]; /* by port, from FIRST_PORT: how many jobs have it */
    uint32_t tries;             /* the ports that have been looked at so far */
};

/* Returns a port that no job has and that is free on this machine. If there is none, it returns one
 * that is in use, since most jobs need no port. */
int port_pool_take(struct port_pool *pool);
/* Takes back a port whose job's processes are gone. */
void port_pool_return(struct port_pool *pool, int port);

#endif
