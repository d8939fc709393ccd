#include "report/occupancy.h"

#include "model/jobs.h"

#include <string.h>

struct gpu_use {
    int64_t load; /* above a whole GPU when jobs are paired on it */
    uint32_t gpu_group;
};

struct group_use {
    int32_t gpus, busy;
    uint32_t node, type;
};

struct type_use {
    int64_t largest;   /* GPU group */
    int64_t leftovers; /* free GPUs in GPU groups that are partly used */
};

/* Leaves in each GPU group the number of its GPUs that the timeline shows. */
static bool find_groups(struct occupancy *occupancy, const struct timeline *timeline, size_t *count)
{
    struct intern_table gpu_groups = {0};
    uint32_t id = 0;
    for (uint32_t i = 0; i < timeline->gpus.count && id != NO_NAME; i++) {
        struct timeline_gpu gpu = timeline_gpu(timeline, i);
        id = intern(&gpu_groups, (uint32_t[]){gpu.node, gpu.type}, 2 * sizeof(uint32_t));
        if (id != NO_NAME) {
            occupancy->gpus[i].gpu_group = id;
            occupancy->gpu_groups[id] =
                (struct group_use){occupancy->gpu_groups[id].gpus + 1, 0, gpu.node, gpu.type};
        }
    }
    *count = gpu_groups.count;
    intern_table_free(&gpu_groups);
    return id != NO_NAME;
}

static bool size_from_cluster(struct occupancy *occupancy, size_t gpu_group_count,
                              const struct timeline *timeline, const struct cluster *cluster,
                              struct diag *diag)
{
    const struct node **nodes =
        arena_array(&occupancy->arena, const struct node *, timeline->nodes.count);
    if (!nodes)
        return fail_memory(diag);
    for (const struct node *node = cluster->nodes; node < cluster->nodes + cluster->node_count;
         node++) {
        uint32_t id = intern_find(&timeline->nodes, node->name, strlen(node->name));
        if (id != NO_NAME)
            nodes[id] = node;
    }
    for (struct group_use *use = occupancy->gpu_groups;
         use < occupancy->gpu_groups + gpu_group_count; use++) {
        const struct node *node = nodes[use->node];
        int type = cluster_type(cluster, interned_text(&timeline->types, use->type)), gpus = 0;
        for (uint32_t i = 0; node && i < node->gpu_group_count; i++)
            if (cluster->gpu_groups[node->first_group + i].type == type)
                gpus = cluster->gpu_groups[node->first_group + i].gpus;
        if (gpus < use->gpus)
            return fail(diag, "the timeline uses GPUs of node \"%s\" that this cluster lacks",
                        escaped(interned_text(&timeline->nodes, use->node)).text);
        use->gpus = gpus;
    }
    return true;
}

bool occupancy_start(struct occupancy *occupancy, const struct timeline *timeline,
                     const struct cluster *cluster, struct diag *diag)
{
    *occupancy = (struct occupancy){0};
    struct arena *arena = &occupancy->arena;
    occupancy->gpus = arena_array(arena, struct gpu_use, timeline->gpus.count);
    occupancy->gpu_groups = arena_array(arena, struct group_use, timeline->gpus.count);
    occupancy->types = arena_array(arena, struct type_use, timeline->types.count);
    size_t count;
    if (arena->failed || !find_groups(occupancy, timeline, &count))
        return fail_memory(diag);
    if (cluster && !size_from_cluster(occupancy, count, timeline, cluster, diag))
        return false;
    for (struct group_use *gpu_group = occupancy->gpu_groups;
         gpu_group < occupancy->gpu_groups + count; gpu_group++)
        if (gpu_group->gpus > occupancy->types[gpu_group->type].largest)
            occupancy->types[gpu_group->type].largest = gpu_group->gpus;
    for (size_t i = 0; !cluster && i < count; i++)
        occupancy->gpu_groups[i].gpus =
            (int32_t)occupancy->types[occupancy->gpu_groups[i].type].largest;
    return true;
}

static void count_leftovers(struct occupancy *occupancy, const struct group_use *gpu_group,
                            int sign)
{
    struct type_use *type = &occupancy->types[gpu_group->type];
    occupancy->stranded -= type->leftovers - type->leftovers % type->largest;
    type->leftovers += gpu_group->busy ? sign * (gpu_group->gpus - gpu_group->busy) : 0;
    occupancy->stranded += type->leftovers - type->leftovers % type->largest;
}

void occupancy_change(struct occupancy *occupancy, uint32_t gpu, double share)
{
    int64_t change = llrint(share * WHOLE_GPU);
    if (gpu == NO_NAME) {
        occupancy->used += change;
        return;
    }
    struct gpu_use *use = &occupancy->gpus[gpu];
    int64_t before = use->load, after = use->load += change;
    occupancy->used +=
        (after < WHOLE_GPU ? after : WHOLE_GPU) - (before < WHOLE_GPU ? before : WHOLE_GPU);
    int taken = (after > 0) - (before > 0);
    struct group_use *gpu_group = &occupancy->gpu_groups[use->gpu_group];
    count_leftovers(occupancy, gpu_group, -1);
    gpu_group->busy += taken;
    occupancy->busy += taken;
    count_leftovers(occupancy, gpu_group, 1);
}

void occupancy_free(struct occupancy *occupancy)
{
    arena_free(&occupancy->arena);
}
