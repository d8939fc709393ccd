#include "sim/spares.h"

#include "base/order.h"
#include "sim/failures.h"

#include <stdlib.h>
#include <string.h>

/* The pool of the type of a node's first GPU; NULL for a node without GPUs. */
static struct spare_pool *pool_of(const struct spares *spares, uint32_t node)
{
    const struct node *row = &spares->cluster->nodes[node];
    return row->gpu_group_count ? &spares->pools[spares->cluster->gpu_groups[row->first_group].type]
                                : NULL;
}

static void set_aside(struct spares *spares, struct spare_pool *pool, uint32_t node)
{
    const struct node *row = &spares->cluster->nodes[node];
    const struct gpu_group *groups = &spares->cluster->gpu_groups[row->first_group];
    pool->nodes[pool->count++] = node;
    spares->changes[spares->change_count++] = (struct outage_edge){0, node, 1, OUTAGE_SPARE};
    for (uint32_t i = 0; i < row->gpu_group_count; i++)
        spares->pools[groups[i].type].gpus -= groups[i].gpus;
}

static int32_t gpus_on(const struct cluster *cluster, const struct node *node, int type)
{
    for (uint32_t i = 0; i < node->gpu_group_count; i++)
        if (cluster->gpu_groups[node->first_group + i].type == type)
            return cluster->gpu_groups[node->first_group + i].gpus;
    return 0;
}

/* Whether the node is in each reservation of the place in which jobs may run from `now` on. */
static bool shares_reservations(const struct reservations *reservations, uint32_t node,
                                uint32_t place, usec now)
{
    if (!reservations->count)
        return true;
    for (size_t i = reservations->first_window[place]; i < reservations->first_window[place + 1];
         i++) {
        const struct reservation *row = reservations->windows[i].reservation;
        if (row->end > now && !reservation_is_maintenance(row) &&
            !bsearch(&node, reservations->ids + row->nodes.first, row->nodes.count, sizeof node,
                     compare_ids))
            return false;
    }
    return true;
}

static bool can_take(const struct spares *spares, uint32_t node, uint32_t place, usec now)
{
    const struct cluster *cluster = spares->cluster;
    const struct node *has = &cluster->nodes[node], *needs = &cluster->nodes[place];
    const struct gpu_group *groups = &cluster->gpu_groups[needs->first_group];
    for (uint32_t i = 0; i < needs->gpu_group_count; i++)
        if (gpus_on(cluster, has, groups[i].type) < groups[i].gpus)
            return false;
    for (uint32_t i = 0; !spares->ignores_partitions && i < needs->partition_count; i++)
        if (!node_in_partition(has, needs->partitions[i]))
            return false;
    return has->cpu_milli >= needs->cpu_milli && has->memory_mb >= needs->memory_mb &&
           shares_reservations(spares->reservations, node, place, now);
}

/* The last of the pool's spares that can take the place; NULL if none can. */
static uint32_t *spare_for(const struct spares *spares, const struct spare_pool *pool,
                           uint32_t place, usec now)
{
    for (uint32_t i = pool->count; i--;)
        if (can_take(spares, pool->nodes[i], place, now))
            return &pool->nodes[i];
    return NULL;
}

static void warn_of_irreplaceable(const struct spares *spares, const struct node_causes *causes,
                                  struct diag *diag)
{
    for (uint32_t node = 0; node < spares->cluster->node_count; node++) {
        const struct spare_pool *pool = pool_of(spares, node);
        if (pool && !causes[node].spot && !spare_for(spares, pool, node, 0)) {
            diag_warn(diag,
                      "--spare-nodes: no spare can take the place of node \"%s\"; a spare needs at "
                      "least the GPUs, CPUs, memory, partitions and reservations of the node that "
                      "it replaces",
                      escaped(spares->cluster->nodes[node].name).text);
            return;
        }
    }
}

static void warn_of_reserved(const struct spares *spares, const bool *is_spare, struct diag *diag)
{
    const struct reservations *reservations = spares->reservations;
    for (size_t r = 0; r < reservations->count; r++) {
        const struct reservation *row = &reservations->rows[r];
        if (reservation_is_maintenance(row) || row->nodes.count == spares->cluster->node_count)
            continue;
        for (size_t i = 0; i < row->nodes.count; i++) {
            uint32_t node = reservations->ids[row->nodes.first + i];
            if (is_spare[node]) {
                diag_warn(
                    diag,
                    "--spare-nodes: node \"%s\" is a spare, so the jobs of reservation \"%s\" "
                    "cannot count on it; the spares are the last nodes of each type",
                    escaped(spares->cluster->nodes[node].name).text,
                    escaped(interned_text(&reservations->names, row->name)).text);
                return;
            }
        }
    }
}

bool spares_init(struct spares *spares, const struct workload *workload,
                 const struct node_causes *causes, uint32_t wanted, struct arena *arena,
                 struct diag *diag)
{
    const struct cluster *cluster = workload->cluster;
    bool *is_spare = arena_array(arena, bool, cluster->node_count);
    size_t most = wanted < cluster->node_count ? wanted : cluster->node_count;
    *spares = (struct spares){cluster,
                              wanted,
                              arena_array(arena, struct spare_pool, (size_t)cluster->type_count),
                              arena_array(arena, struct outage_edge, cluster->node_count + 1),
                              .places = arena_array(arena, uint32_t, cluster->node_count),
                              .vacant = arena_array(arena, uint32_t, cluster->node_count),
                              .reservations = &workload->reservations,
                              .ignores_partitions = workload->ignores_partitions};
    for (int type = 0; spares->pools && type < cluster->type_count; type++)
        spares->pools[type] = (struct spare_pool){.nodes = arena_array(arena, uint32_t, most),
                                                  .gpus = cluster->types[type].gpus};
    if (!spares->pools || !is_spare || arena->failed)
        return fail_memory(diag);
    for (uint32_t node = (uint32_t)cluster->node_count; node--;) {
        spares->places[node] = node;
        if (!cluster->nodes[node].gpu_group_count || causes[node].spot)
            continue;
        struct spare_pool *pool = pool_of(spares, node);
        if ((is_spare[node] = pool->count < wanted))
            set_aside(spares, pool, node);
    }
    for (int type = 0; type < cluster->type_count; type++)
        if (!spares->pools[type].gpus)
            return fail_usage(diag, "--spare-nodes: %u spares would leave no node of type \"%s\"%s",
                              wanted, escaped(cluster->types[type].name).text,
                              cluster->pooled ? "; give the cluster nodes, as in 16x8" : "");
    warn_of_irreplaceable(spares, causes, diag);
    warn_of_reserved(spares, is_spare, diag);
    return (spares->others = workload_survey_without(workload, is_spare, arena)) ||
           fail_memory(diag);
}

void spares_failed(struct spares *spares, uint32_t node, usec now)
{
    struct spare_pool *pool = pool_of(spares, node);
    if (!pool)
        return;
    uint32_t place = spares->places[node], *spare = spare_for(spares, pool, place, now);
    if (!spare) {
        spares->vacant[spares->vacant_count++] = place;
        return;
    }
    spares->places[*spare] = place;
    spares->changes[spares->change_count++] = (struct outage_edge){0, *spare, -1, OUTAGE_SPARE};
    pool->count--;
    memmove(spare, spare + 1, (size_t)(pool->nodes + pool->count - spare) * sizeof *spare);
}

/* A vacant place for a repaired node, or NULL. Its last one comes first, as no other node may be
 * able to take that. */
static uint32_t *vacancy_for(const struct spares *spares, uint32_t node, usec now)
{
    uint32_t *end = spares->vacant + spares->vacant_count;
    for (uint32_t *at = spares->vacant; at < end; at++)
        if (*at == spares->places[node])
            return at;
    for (uint32_t *at = spares->vacant; at < end; at++)
        if (pool_of(spares, *at) == pool_of(spares, node) && can_take(spares, node, *at, now))
            return at;
    return NULL;
}

bool spares_repaired(struct spares *spares, uint32_t node, usec now)
{
    struct spare_pool *pool = pool_of(spares, node);
    if (!pool)
        return false;
    uint32_t *vacancy = vacancy_for(spares, node, now);
    if (vacancy) {
        spares->places[node] = *vacancy;
        *vacancy = spares->vacant[--spares->vacant_count];
    } else {
        pool->nodes[pool->count++] = node;
    }
    return !vacancy;
}
