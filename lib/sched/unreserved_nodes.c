/* Which of a pool's nodes stay clear of advance reservations for long enough. Before a maintenance
 * many nodes are idle that no waiting job may use, and a search must not look at each of them.
 *
 * A node's level counts the starts and ends of reservations from now until its own next one. */
#include "sched/internal.h"

#include "base/time_search.h"

/* A job with a right to some reservation is judged by those for maintenance alone. */
enum { WITHOUT_RIGHTS, WITH_RIGHTS, KINDS_OF_JOB };

struct unreserved_nodes {
    struct level_sets by_kind[KINDS_OF_JOB];
    usec valid_until; /* the next start or end */
};

static size_t edges_up_to(const struct reservations *table, usec time)
{
    return times_up_to(table->edges, 2 * table->count, sizeof *table->edges, 0, time);
}

/* The level of a node that is clear until `time`, which is also the least for a job that ends then.
 */
static int level_at(const struct sched *sched, usec time)
{
    const struct reservations *table = &sched->config.workload->reservations;
    struct unreserved_index *index = sched->unreserved;
    if (time <= sched->now)
        return 0;
    while (index->past_edges < 2 * table->count && table->edges[index->past_edges] <= sched->now)
        index->past_edges++;
    size_t level = 1 + edges_up_to(table, time - 1) - index->past_edges;
    return level < LEVEL_COUNT ? (int)level : LEVEL_COUNT - 1;
}

static void refresh(const struct sched *sched, const struct pool *pool,
                    struct unreserved_nodes *nodes)
{
    const struct reservations *table = &sched->config.workload->reservations;
    nodes->valid_until = reservations_next_edge(table, sched->now);
    for (int kind = 0; kind < KINDS_OF_JOB; kind++)
        for (uint32_t at = 0; at < pool->node_count; at++)
            level_sets_move(&nodes->by_kind[kind], at,
                            level_at(sched, reservations_clear_until(
                                                table, pool->pool_nodes[at].node, sched->now,
                                                SIZE_MAX, kind == WITH_RIGHTS)));
}

/* The pool's levels by kind of job, or NULL when out of memory. */
static const struct level_sets *levels_by_kind(const struct sched *sched, const struct pool *pool)
{
    struct unreserved_index *index = sched->unreserved;
    struct arena *arena = sched->capacity.arena;
    if (!arena_reserve(arena, index->by_pool, index->capacity, (size_t)pool->id + 1))
        return NULL;
    struct unreserved_nodes *nodes = &index->by_pool[pool->id];
    bool fresh = !nodes->by_kind->levels;
    for (int kind = 0; fresh && kind < KINDS_OF_JOB; kind++)
        level_sets_init(&nodes->by_kind[kind], pool->node_count, arena);
    if (arena->failed)
        return NULL;
    if (fresh || sched->now >= nodes->valid_until)
        refresh(sched, pool, nodes);
    return nodes->by_kind;
}

const uint64_t *unreserved_nodes(const struct sched *sched, const struct pool *pool,
                                 const struct timed_run *run)
{
    const struct level_sets *by_kind = levels_by_kind(sched, pool);
    int kind = reservation_rights_any(&run->rights) ? WITH_RIGHTS : WITHOUT_RIGHTS;
    return by_kind ? level_sets_from(&by_kind[kind], level_at(sched, run->end)) : NULL;
}

const struct level_sets *node_levels(const struct sched *sched, const struct pool *pool)
{
    const struct level_sets *by_kind = levels_by_kind(sched, pool);
    return by_kind ? &by_kind[WITHOUT_RIGHTS] : NULL;
}

static int level_of_run(const struct sched *sched, struct timed_run run)
{
    return reservation_rights_any(&run.rights) ? 0 : level_at(sched, run.end);
}

int sched_level_of_job(const struct sched *sched, const struct job *job, int type)
{
    return reservations_lie_ahead(sched) ? level_of_run(sched, timed_run_for(sched, job, type)) : 0;
}

int sched_level_of_class(const struct sched *sched, struct timed_class timed, int type)
{
    return timed.id && reservations_lie_ahead(sched)
               ? level_of_run(sched, timed_run_of(sched, timed, type))
               : 0;
}
