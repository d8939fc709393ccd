#include "proc/pool.h"

#include "base/arena.h"

#include <stdlib.h>

bool pool_run(struct keeper_pool *pool, struct keeper *keeper, struct errand errand,
              struct diag *diag)
{
    while (pool->count) {
        *keeper = pool->idle[--pool->count];
        if (keeper_run(keeper, errand))
            return true;
        keeper_end(keeper);
    }
    if (!keeper_hire(keeper, pool->grace, pool->lock, diag))
        return false;
    if (keeper_run(keeper, errand))
        return true;
    keeper_end(keeper);
    return fail(diag, "the process that should run the command died");
}

void pool_take_back(struct keeper_pool *pool, struct keeper keeper)
{
    if (array_reserve(pool->idle, pool->capacity, pool->count + 1))
        pool->idle[pool->count++] = keeper;
    else
        keeper_end(&keeper);
}

void pool_close(struct keeper_pool *pool)
{
    while (pool->count)
        keeper_end(&pool->idle[--pool->count]);
    free(pool->idle);
}
