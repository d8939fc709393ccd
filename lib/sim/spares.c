#include "sim/spares.h"

#include "sim/failures.h"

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

bool spares_init(struct spares *spares, const struct workload *workload,
                 const struct node_causes *causes, uint32_t wanted, struct arena *arena,
                 struct diag *diag)
{
    const struct cluster *cluster = workload->cluster;
    bool *is_spare = arena_array(arena, bool, cluster->node_count);
    size_t most = wanted < cluster->node_count ? wanted : cluster->node_count;
    *spares = (struct spares){
        cluster, wanted, arena_array(arena, struct spare_pool, (size_t)cluster->type_count),
        arena_array(arena, struct outage_edge, cluster->node_count + 1), .change_count = 0};
    for (int type = 0; spares->pools && type < cluster->type_count; type++)
        spares->pools[type] = (struct spare_pool){.nodes = arena_array(arena, uint32_t, most),
                                                  .gpus = cluster->types[type].gpus};
    if (!spares->pools || !is_spare || arena->failed)
        return fail_memory(diag);
    for (uint32_t node = (uint32_t)cluster->node_count; node--;) {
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
    return (spares->others = workload_survey_without(workload, is_spare, arena)) ||
           fail_memory(diag);
}

void spares_failed(struct spares *spares, uint32_t node)
{
    struct spare_pool *pool = pool_of(spares, node);
    if (!pool)
        return;
    pool->failed++;
    if (pool->count)
        spares->changes[spares->change_count++] =
            (struct outage_edge){0, pool->nodes[--pool->count], -1, OUTAGE_SPARE};
}

bool spares_repaired(struct spares *spares, uint32_t node)
{
    struct spare_pool *pool = pool_of(spares, node);
    if (!pool || pool->count + --pool->failed >= spares->wanted)
        return false;
    pool->nodes[pool->count++] = node;
    return true;
}
