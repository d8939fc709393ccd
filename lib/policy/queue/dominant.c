#include "policy/queue/dominant.h"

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
    if (!tenants_create(&dominant->tenants, setup, tenancy) ||
        !tenants_weigh(&dominant->tenants, setup))
        return false;
    dominant->held = arena_array(setup->arena, struct resources, dominant->tenants.count);
    return dominant->held || fail_memory(setup->diag);
}

double dominant_book(struct dominant *dominant, const struct job *job, int sign)
{
    uint32_t tenant = dominant->tenants.of_job[job->index];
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
