#include "model/cluster_build.h"

#include <stdlib.h>
#include <string.h>

static int type_with_key(const struct cluster *cluster, const struct type_key *key)
{
    for (int type = 0; type < cluster->type_count; type++)
        if (!strcmp(cluster->types[type].key.text, key->text))
            return type;
    return NO_TYPE;
}

type_set cluster_types(const struct cluster *cluster, const char *name)
{
    struct type_key key = gpu_type_key(name);
    int exact = type_with_key(cluster, &key);
    if (exact != NO_TYPE)
        return type_bit(exact);
    type_set akin = 0;
    for (int type = 0; type < cluster->type_count; type++)
        if (gpu_types_akin(cluster->types[type].key.text, key.text))
            akin |= type_bit(type);
    return akin;
}

int cluster_type(const struct cluster *cluster, const char *name)
{
    type_set types = cluster_types(cluster, name);
    return types ? __builtin_ctzll(types) : NO_TYPE;
}

const char *cluster_add_type(struct cluster *cluster, const char *name, int *type)
{
    struct type_key key = gpu_type_key(name);
    *type = type_with_key(cluster, &key);
    if (*type != NO_TYPE)
        return NULL;
    if (cluster->type_count == MAX_TYPES)
        return "more than the limit of 64 GPU types";
    const char *copy = arena_text(&cluster->arena, name, strlen(name));
    if (!copy)
        return "out of memory";
    *type = cluster->type_count++;
    cluster->types[*type] = (struct gpu_type){.name = copy, .key = key, .nic_gbps = NAN};
    return NULL;
}

const char *cluster_add_node(struct cluster_builder *builder, const char *name)
{
    struct cluster *cluster = builder->cluster;
    const char *copy = arena_text(&cluster->arena, name, strlen(name));
    if (!copy || !array_reserve(cluster->nodes, builder->node_capacity, cluster->node_count + 1))
        return "out of memory";
    cluster->nodes[cluster->node_count++] = (struct node){.name = copy,
                                                          .cpu_milli = UNLIMITED,
                                                          .memory_mb = UNLIMITED,
                                                          .rack = NO_NAME,
                                                          .domain = NO_NAME};
    return NULL;
}

const char *cluster_add_group(struct cluster_builder *builder, struct gpu_group gpu_group,
                              int64_t gpus)
{
    struct cluster *cluster = builder->cluster;
    if (gpus > MAX_GPUS - cluster->gpus)
        return TOO_MANY_GPUS;
    if (!array_reserve(cluster->gpu_groups, builder->group_capacity, cluster->gpu_group_count + 1))
        return "out of memory";
    gpu_group.gpus = (int32_t)gpus;
    gpu_group.first_gpu = (uint32_t)cluster->gpus; /* for now, the order of arrival */
    cluster->gpu_groups[cluster->gpu_group_count++] = gpu_group;
    cluster->gpus += gpu_group.gpus;
    return NULL;
}

static int by_node(const void *left, const void *right)
{
    const struct gpu_group *a = left, *b = right;
    if (a->node != b->node)
        return a->node < b->node ? -1 : 1;
    return (a->first_gpu > b->first_gpu) - (a->first_gpu < b->first_gpu);
}

static void order_groups(struct cluster *cluster)
{
    for (size_t i = 1; i < cluster->gpu_group_count; i++)
        if (cluster->gpu_groups[i].node < cluster->gpu_groups[i - 1].node) {
            qsort(cluster->gpu_groups, cluster->gpu_group_count, sizeof *cluster->gpu_groups,
                  by_node);
            return;
        }
}

static void count_in_type(struct gpu_type *type, const struct gpu_group *gpu_group)
{
    type->least_speed = type->gpus ? fmin(type->least_speed, gpu_group->speed) : gpu_group->speed;
    type->gpus += gpu_group->gpus;
    type->nic_gbps = fmax(type->nic_gbps, gpu_group->nic_gbps);
    type->speed = fmax(type->speed, gpu_group->speed);
    /* A running mean, which stays exact while all prices are the same. */
    type->price_per_hour +=
        (gpu_group->price_per_hour - type->price_per_hour) * ((double)gpu_group->gpus / type->gpus);
    type->watts += (gpu_group->watts - type->watts) * ((double)gpu_group->gpus / type->gpus);
}

static bool measure_domains(struct cluster *cluster)
{
    const struct gpu_group *first = cluster->gpu_groups, *end = first + cluster->gpu_group_count;
    int32_t *sizes = arena_array(&cluster->arena, int32_t, cluster->domains.count);
    if (!sizes)
        return false;
    for (const struct gpu_group *group = first; group < end; group++)
        if (cluster->nodes[group->node].domain != NO_NAME)
            sizes[cluster->nodes[group->node].domain] += group->gpus;
    for (const struct gpu_group *group = first; !cluster->pooled && group < end; group++) {
        uint32_t domain = cluster->nodes[group->node].domain;
        int32_t gpus = domain == NO_NAME ? group->gpus : sizes[domain];
        if (gpus > cluster->types[group->type].domain_gpus)
            cluster->types[group->type].domain_gpus = gpus;
    }
    return true;
}

bool cluster_finish(struct cluster *cluster)
{
    order_groups(cluster);
    uint32_t next_group = 0, next_gpu = 0;
    for (size_t i = 0; i < cluster->node_count; i++) {
        struct node *node = &cluster->nodes[i];
        node->first_group = next_group;
        for (uint32_t first_gpu = next_gpu;
             next_group < cluster->gpu_group_count && cluster->gpu_groups[next_group].node == i;
             next_group++) {
            struct gpu_group *gpu_group = &cluster->gpu_groups[next_group];
            gpu_group->first_gpu = next_gpu;
            gpu_group->first_index = next_gpu - first_gpu;
            next_gpu += (uint32_t)gpu_group->gpus;
            count_in_type(&cluster->types[gpu_group->type], gpu_group);
        }
        node->gpu_group_count = next_group - node->first_group;
    }
    return measure_domains(cluster);
}

void cluster_free(struct cluster *cluster)
{
    mem_free(cluster->nodes);
    mem_free(cluster->gpu_groups);
    intern_table_free(&cluster->racks);
    intern_table_free(&cluster->domains);
    intern_table_free(&cluster->partitions);
    arena_free(&cluster->arena);
    *cluster = (struct cluster){0};
}

int32_t cluster_largest_node(const struct cluster *cluster, type_set types)
{
    int32_t largest = 1;
    for (const struct node *node = cluster->nodes; node < cluster->nodes + cluster->node_count;
         node++) {
        const struct gpu_group *groups = &cluster->gpu_groups[node->first_group];
        int32_t gpus = 0;
        for (uint32_t g = 0; g < node->gpu_group_count; g++)
            gpus += types & type_bit(groups[g].type) ? groups[g].gpus : 0;
        largest = gpus > largest ? gpus : largest;
    }
    return largest;
}
