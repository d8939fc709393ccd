/* A cluster from its table: a row per node and GPU type. */
#include "model/cluster_build.h"

#include "model/fields.h"

#include <stdlib.h>
#include <string.h>

enum {
    NODE,
    TYPE,
    GPUS,
    CPUS,
    MEMORY,
    RACK,
    SPEED,
    PARTITION,
    PRICE,
    WATTS,
    IDLE_WATTS,
    MIG,
    DOMAIN,
    NIC,
    SPOT,
    COLUMNS
};

static const char *const column_names[] = {"node",           "gpu_type", "num_gpus",   "cpus",
                                           "memory_gb",      "rack",     "speed",      "partition",
                                           "price_per_hour", "watts",    "idle_watts", "mig",
                                           "domain",         "nic_gbps", "spot",       NULL};

struct loader {
    struct cluster_builder builder;
    struct table *table;
    int at[COLUMNS];
    struct intern_table nodes;
    type_set *types_of_node;
    size_t types_capacity;
};

static bool check(struct loader *loader, int column, const char *problem)
{
    return !problem || table_fail(loader->table, loader->at[column], "%s", problem);
}

static bool refuse_conflict(struct loader *loader, int column, const struct node *node)
{
    return table_fail(loader->table, loader->at[column],
                      "differs from an earlier row of node \"%s\"; it is the whole node's",
                      escaped(node->name).text);
}

static bool read_amount(struct loader *loader, int column, int units, struct node *node,
                        int64_t *amount)
{
    int64_t earlier = *amount;
    double number;
    return field_amount(loader->table, loader->at[column], units, &number, amount) &&
           (earlier == UNLIMITED || earlier == *amount || refuse_conflict(loader, column, node));
}

/* Reads the node's rack or its domain into `place`. */
static bool read_place(struct loader *loader, int column, struct intern_table *names,
                       const struct node *node, uint32_t *place)
{
    uint32_t id;
    if (!field_optional_name(loader->table, loader->at[column], names, &id))
        return false;
    if (*place == NO_NAME)
        *place = id;
    return id == NO_NAME || id == *place || refuse_conflict(loader, column, node);
}

/* A node is in the partitions of all its rows. */
static bool read_partitions(struct loader *loader, struct node *node)
{
    struct cluster *cluster = loader->builder.cluster;
    const char *cell = table_text(loader->table, loader->at[PARTITION]), *item;
    size_t most = node->partition_count, length;
    for (const char *list = cell; next_item(&list, &item, &length);)
        most++;
    if (most == node->partition_count)
        return true;
    field_check_list(loader->table, loader->at[PARTITION]);
    if (most > MAX_COLUMNS)
        return check(loader, PARTITION, "more than the limit of 4,096 for a node");
    uint32_t *ids = arena_array(&cluster->arena, uint32_t, most);
    if (!ids)
        return check(loader, PARTITION, "out of memory");
    if (node->partition_count)
        memcpy(ids, node->partitions, node->partition_count * sizeof *ids);
    node->partitions = ids;
    for (const char *list = cell; next_item(&list, &item, &length);) {
        uint32_t id = intern(&cluster->partitions, item, length), at = 0;
        if (id == NO_NAME)
            return check(loader, PARTITION, "out of memory");
        while (at < node->partition_count && ids[at] != id)
            at++;
        if (at == node->partition_count)
            ids[node->partition_count++] = id;
    }
    return true;
}

/* A node is a spot node if any of its rows says so. */
static bool read_spot(struct loader *loader, struct node *node)
{
    bool spot = false;
    bool read = field_flag(loader->table, loader->at[SPOT], &spot);
    node->spot |= spot;
    return read;
}

static bool read_node(struct loader *loader, uint32_t *id)
{
    struct cluster *cluster = loader->builder.cluster;
    if (!field_required(loader->table, loader->at[NODE]) ||
        !field_name(loader->table, loader->at[NODE], &loader->nodes, id))
        return false;
    if (*id == cluster->node_count) {
        if (!array_reserve(loader->types_of_node, loader->types_capacity, *id + 1))
            return check(loader, NODE, "out of memory");
        loader->types_of_node[*id] = 0;
        if (!check(loader, NODE,
                   cluster_add_node(&loader->builder, interned_text(&loader->nodes, *id))))
            return false;
        if (strchr(cluster->nodes[*id].name, '['))
            table_warn(loader->table, loader->at[NODE],
                       "\"%s\" is read as one node; give each node a row",
                       escaped(cluster->nodes[*id].name).text);
        cluster->nodes[*id].line = (uint32_t)table_line(loader->table);
    }
    struct node *node = &cluster->nodes[*id];
    return read_amount(loader, CPUS, MILLI_PER_CPU, node, &node->cpu_milli) &&
           read_amount(loader, MEMORY, MB_PER_GB, node, &node->memory_mb) &&
           read_place(loader, RACK, &cluster->racks, node, &node->rack) &&
           read_place(loader, DOMAIN, &cluster->domains, node, &node->domain) &&
           read_partitions(loader, node) && read_spot(loader, node);
}

static bool read_mig(struct loader *loader, struct gpu_group *gpu_group)
{
    const char *key = loader->builder.cluster->types[gpu_group->type].key.text;
    return field_flag(loader->table, loader->at[MIG], &gpu_group->mig) &&
           (!gpu_group->mig || gpu_types_akin(key, "a100") || gpu_types_akin(key, "h100") ||
            check(loader, MIG, "only a100 and h100 GPUs can be sliced"));
}

bool field_gbps(struct table *table, int column, double *gbps)
{
    return table_number(table, column, POSITIVE, gbps) &&
           (table_is_missing(table, column) || (*gbps >= 1e-3 && *gbps <= 1e9) ||
            table_fail(table, column, "expected from 0.001 to 1e9 Gbit/s, got %g", *gbps));
}

static bool read_row(struct loader *loader)
{
    struct table *table = loader->table;
    struct cluster *cluster = loader->builder.cluster;
    const int *at = loader->at;
    struct gpu_group gpu_group = {
        .speed = 1, .price_per_hour = NAN, .watts = NAN, .idle_watts = NAN, .nic_gbps = NAN};
    int64_t gpus = 0;
    if (!read_node(loader, &gpu_group.node) ||
        !table_integer(table, at[GPUS], NON_NEGATIVE | REQUIRED, &gpus) ||
        !table_number(table, at[SPEED], POSITIVE, &gpu_group.speed) ||
        (gpus && !field_gbps(table, at[NIC], &gpu_group.nic_gbps)) ||
        !table_number(table, at[PRICE], NON_NEGATIVE, &gpu_group.price_per_hour) ||
        !table_number(table, at[WATTS], NON_NEGATIVE, &gpu_group.watts) ||
        !table_number(table, at[IDLE_WATTS], NON_NEGATIVE, &gpu_group.idle_watts))
        return false;
    if (!gpus)
        return true;
    if (gpus == cluster->gpus && is_total_label(table_text(table, at[NODE])))
        return check(loader, NODE, "this is a row of totals, not a node; remove it");
    if (!field_gpu_type(table, at[TYPE]) ||
        !check(loader, TYPE,
               cluster_add_type(cluster, table_text(table, at[TYPE]), &gpu_group.type)))
        return false;
    if (loader->types_of_node[gpu_group.node] & type_bit(gpu_group.type))
        return table_fail(table, at[NODE], "duplicate row for node \"%s\" and type \"%s\"",
                          escaped(table_text(table, at[NODE])).text,
                          escaped(table_text(table, at[TYPE])).text);
    loader->types_of_node[gpu_group.node] |= type_bit(gpu_group.type);
    return read_mig(loader, &gpu_group) &&
           check(loader, GPUS, cluster_add_group(&loader->builder, gpu_group, gpus));
}

static bool read_rows(struct loader *loader, struct diag *diag)
{
    struct cluster *cluster = loader->builder.cluster;
    for (int i = 0; i < COLUMNS; i++)
        loader->at[i] = table_column(loader->table, column_names[i]);
    while (table_next(loader->table))
        if (!read_row(loader))
            return false;
    if (table_failed(loader->table))
        return false;
    if (!cluster->gpus)
        return fail(diag, "%s: the cluster has no GPUs", table_name(loader->table));
    const char *source = table_name(loader->table);
    cluster->source = arena_text(&cluster->arena, source, strlen(source));
    return (cluster->source && cluster_finish(cluster)) || fail_memory(diag);
}

bool cluster_read(struct cluster *cluster, struct table_source source, struct diag *diag)
{
    static const char *const required[] = {"node", "gpu_type", "num_gpus", NULL};
    static const struct table_schema schema = {"cluster", required, MAX_GPUS,
                                               .optional = column_names + CPUS};
    *cluster = (struct cluster){0};
    struct loader loader = {.builder.cluster = cluster, .table = table_open(source, &schema, diag)};
    bool loaded = loader.table && read_rows(&loader, diag);
    table_close(loader.table);
    intern_table_free(&loader.nodes);
    mem_free(loader.types_of_node);
    return loaded;
}
