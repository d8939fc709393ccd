#include "policy/queue/dominant_share.h"

const struct option_spec dominant_options[] = {
    {"by", OPTION_CHOICE, "user", "the column that names a job's tenant", .words = "user|entity"},
    {.type = OPTION_GROUP, .group = tenant_weight_options},
    {0},
};

static void count_node(struct dominant *dominant, const struct cluster *cluster,
                       const struct node *node)
{
    struct resources size = {{0, node->cpu_milli, node->memory_mb}};
    for (uint32_t b = 0; b < node->gpu_group_count; b++)
        size.of[RESOURCE_GPUS] +=
            (int64_t)cluster->gpu_groups[node->first_group + b].gpus * WHOLE_GPU;
    for (int r = 0; r < RESOURCE_COUNT; r++) {
        if (size.of[r] >= UNLIMITED || dominant->total.of[r] >= UNLIMITED)
            continue;
        dominant->total.of[r] += size.of[r];
        if (size.of[r] > dominant->largest.of[r])
            dominant->largest.of[r] = size.of[r];
    }
}

bool dominant_create(struct dominant *dominant, const struct policy_setup *setup)
{
    const struct cluster *cluster = setup->workload->cluster;
    for (size_t n = 0; n < cluster->node_count; n++)
        count_node(dominant, cluster, &cluster->nodes[n]);
    enum tenancy tenancy = spec_value(setup->spec, "by")->word ? BY_ENTITY : BY_USER;
    return tenants_create(&dominant->tenants, setup, tenancy);
}

bool dominant_admit(struct dominant *dominant, struct pending_queue *waiting, const struct job *job,
                    uint32_t *tenant)
{
    struct tenants *tenants = &dominant->tenants;
    if (!tenants_admit(tenants, job->spec, tenant))
        return false;
    return (arena_reserve(tenants->setup.arena, dominant->held, dominant->held_capacity,
                          tenants->count) &&
            pending_reserve_tenants(waiting, tenants->count)) ||
           fail_memory(tenants->setup.diag);
}

double dominant_book(struct dominant *dominant, uint32_t tenant, const struct job *job, int sign)
{
    struct resources asked = resources_of(&job->profile->demand), *held = &dominant->held[tenant];
    double share = 0, weight = dominant->tenants.items[tenant].weight;
    for (int r = 0; r < RESOURCE_COUNT; r++) {
        held->of[r] += sign * asked.of[r];
        /* One division, so that equal shares tie exactly. */
        if (dominant->total.of[r])
            share = fmax(share, (double)held->of[r] / ((double)dominant->total.of[r] * weight));
    }
    return share;
}
