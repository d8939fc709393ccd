#include "proc/supervisor_pool.h"

#include "base/arena.h"

#include <stdlib.h>

bool supervisor_pool_run(struct supervisor_pool *pool, struct supervisor *supervisor,
                         struct exec_request exec_request, struct diag *diag)
{
    while (pool->count) {
        *supervisor = pool->idle[--pool->count];
        if (supervisor_run(supervisor, exec_request))
            return true;
        supervisor_end(supervisor);
    }
    if (!supervisor_spawn(supervisor, pool->grace, pool->lock, diag))
        return false;
    if (supervisor_run(supervisor, exec_request))
        return true;
    supervisor_end(supervisor);
    return fail(diag, "the process that should run the command died");
}

void supervisor_pool_return(struct supervisor_pool *pool, struct supervisor supervisor)
{
    if (array_reserve(pool->idle, pool->capacity, pool->count + 1))
        pool->idle[pool->count++] = supervisor;
    else
        supervisor_end(&supervisor);
}

void supervisor_pool_close(struct supervisor_pool *pool)
{
    while (pool->count)
        supervisor_end(&pool->idle[--pool->count]);
    free(pool->idle);
}
