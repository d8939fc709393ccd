#include "dispatch/port_pool.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

/* Dispatchers whose process ids are close start far apart in the range. */
enum { STRIDE = 5563 };

static bool is_in_use(int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return false;
    bool used =
        bind(probe, (struct sockaddr *)&address, sizeof address) != 0 && errno == EADDRINUSE;
    close(probe);
    return used;
}

int port_pool_take(struct port_pool *pool)
{
    uint32_t start = (uint32_t)getpid() % PORT_COUNT * STRIDE, place, left = PORT_COUNT;
    do
        place = (start + pool->tries++) % PORT_COUNT;
    while (--left && (pool->users[place] || is_in_use(FIRST_PORT + (int)place)));
    pool->users[place]++;
    return FIRST_PORT + (int)place;
}

void port_pool_return(struct port_pool *pool, int port)
{
    pool->users[port - FIRST_PORT]--;
}
