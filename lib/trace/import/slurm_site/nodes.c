/* Nodes and partitions, from scontrol or from slurm.conf and gres.conf. */
#include "trace/import/slurm_site/dump.h"

#include "model/fields.h"

static bool read_number(struct dump *dump, const struct dump_record *record, const char *keys,
                        double *number)
{
    return import_number(&dump->import, keys, record_value(record, keys), number);
}

/* The count of shards, or of MPS shares, in a list such as gpu:4,shard:a100:32(S:0). */
static double count_shards(const char *gres)
{
    const char *item = strstr(gres, "shard:") ? strstr(gres, "shard:") : strstr(gres, "mps:");
    const char *last = item ? memrchr(item, ':', strcspn(item, ",(")) : NULL;
    return last ? (double)strtol(last + 1, NULL, 10) : 0;
}

#define UNNAMED_TYPE "gpu"

/* The type of GPUs that have none. */
static const char *default_type(const struct dump *dump)
{
    return dump->import.options->gpu_type ? dump->import.options->gpu_type : UNNAMED_TYPE;
}

static void add_cluster_row(struct dump *dump, const char *name, const struct gpu_count *gpus,
                            struct node_size size)
{
    struct site_table *table = &dump->site.tables[SITE_CLUSTER];
    size_t row = site_table_add_row(table);
    site_put(table, row, "node", name);
    site_put(table, row, "gpu_type", !gpus ? "" : *gpus->type ? gpus->type : default_type(dump));
    site_put_number(table, row, "num_gpus", gpus ? gpus->gpus : 0);
    site_put_number(table, row, "cpus", size.cpus);
    site_put_number(table, row, "memory_gb", size.memory_gb);
    site_table_column(table, "partition");
}

static bool add_node(struct import *import, const char *name, void *context)
{
    struct dump *dump = container_of(import, struct dump, import);
    const struct dump_record *record = context;
    const char *gres = record_value(record, "Gres"), *state = record_value(record, "State");
    struct gpu_counts gpus = {0};
    double cpus = 1, memory = NAN, set_aside = 0, total = 0;
    size_t known = dump->node_names.count, first_row = dump->site.tables[SITE_CLUSTER].count;
    if (strcasestr(state, "FUTURE"))
        return true;
    if (!parse_gres(import, "Gres", gres, &gpus) ||
        !read_number(dump, record, "CPUs|CPUTot", &cpus) ||
        !read_number(dump, record, "CPUEfctv", &cpus) ||
        !read_number(dump, record, "RealMemory", &memory) ||
        !read_number(dump, record, "MemSpecLimit", &set_aside))
        return false;
    if (known == MAX_IMPORTED_NODES)
        return import_fail(import, "more than the limit of 1,000,000 nodes");
    if (intern(&dump->node_names, name, strlen(name)) < known)
        return import_fail(import, "duplicate node \"%s\"", escaped(name).text);
    if (dump->node_names.count == known ||
        !arena_reserve(&dump->arena, dump->nodes, dump->node_capacity, known + 1))
        return fail_memory(dump->diag);
    /* A node without RealMemory has 1 MB, which means that nobody counts it. */
    memory -= set_aside;
    struct node_size size = {cpus, dump->counts_memory && memory > 1 ? memory / MB_PER_GB : NAN};
    for (size_t i = 0; !i || i < gpus.count; i++) {
        add_cluster_row(dump, name, gpus.count ? &gpus.items[i] : NULL, size);
        total += gpus.count ? gpus.items[i].gpus : 0;
        if (!dump_store_fields(dump, SITE_CLUSTER, first_row + i, node_fields, record))
            return false;
    }
    dump->nodes[known] = (struct dump_node){
        first_row,
        gpus.count ? gpus.count : 1,
        size,
        total,
        total > 0 ? count_shards(gres) / total : 0,
        strcasestr(state, "DRAIN") || strcasestr(state, "FAIL") || !strncasecmp(state, "DOWN", 4)};
    return true;
}

static bool read_node(struct dump *dump, const struct dump_record *record)
{
    struct dump_record own = *record;
    for (size_t i = 0; i < record->count; i++) /* free text follows */
        if (word_position("Reason|Comment|Extra", own.keys[i], strlen(own.keys[i])) >= 0 &&
            dump->first_key && i < own.count)
            own.count = i;
    return hostlist_visit(&dump->import, record->values[0], add_node, &own);
}

static void join_partition(struct dump *dump, const struct dump_node *node, const char *partition)
{
    struct site_table *table = &dump->site.tables[SITE_CLUSTER];
    const char *old = site_cell(table, node->first_row, "partition");
    const char *list = dump_list_with(dump, old, partition);
    for (size_t i = 0; list != old && i < node->row_count; i++)
        site_put(table, node->first_row + i, "partition", list);
}

static const struct dump_node *node_named(const struct dump *dump, const char *name, size_t length)
{
    uint32_t id = intern_find(&dump->node_names, name, length);
    return id == NO_NAME ? NULL : &dump->nodes[id];
}

const struct dump_node *dump_first_node(const struct dump *dump, const struct dump_job *job)
{
    return node_named(dump, job->last->nodes, strcspn(job->last->nodes, "|"));
}

static const char *first_type_of(const struct dump *dump, const struct dump_node *node)
{
    return site_cell(&dump->site.tables[SITE_CLUSTER], node->first_row, "gpu_type");
}

const char *dump_type_of_first_node(const struct dump *dump, const struct dump_job *job)
{
    const struct dump_node *node = dump_first_node(dump, job);
    const char *type = node && node->row_count == 1 ? first_type_of(dump, node) : "";
    return *type && strcmp(type, UNNAMED_TYPE) != 0 ? type : NULL;
}

static bool add_members(struct dump *dump, const char *list, const char *partition)
{
    if (!strcasecmp(list, "ALL")) {
        for (size_t id = 0; id < dump->node_names.count; id++)
            join_partition(dump, &dump->nodes[id], partition);
        return true;
    }
    const char *hosts = dump_hosts(dump, list, '|', false), *name;
    for (size_t length; hosts && next_item(&hosts, &name, &length);) {
        const struct dump_node *node = node_named(dump, name, length);
        if (node)
            join_partition(dump, node, partition);
    }
    return hosts;
}

static bool read_partition(struct dump *dump, const struct dump_record *record)
{
    static const char *const unmodelled[][2] = {
        {"OverSubscribe", "|NO|EXCLUSIVE"},
        {"MaxNodes", "|UNLIMITED|INFINITE"},
        {"MaxCPUsPerNode", "|UNLIMITED"},
        {"MaxCPUsPerSocket", "|UNLIMITED"},
        {"ExclusiveTopo", "|NO"},
        {"ExclusiveUser", "|NO"},
        {"Exclusive", "|NO|NODE"},
        {"SelectTypeParameters", ""},
        {"Topology", ""},
    };
    struct site_table *table = &dump->site.tables[SITE_PARTITIONS];
    const char *name = record->values[0];
    size_t row = site_table_add_row(table);
    site_put(table, row, "partition", name);
    for (size_t i = record->count; i--;) {
        struct dump_record one = {{record->keys[i]}, {record->values[i]}, 1};
        if (strcasecmp(one.keys[0], "Exclusive") != 0 &&
            !dump_store_fields(dump, SITE_PARTITIONS, row, partition_fields, &one))
            return false;
    }
    const char *exclusive = record_value(record, "Exclusive");
    if (word_position("NODE|TOPO", exclusive, strlen(exclusive)) >= 0 ||
        !strcasecmp(record_value(record, "OverSubscribe|Shared"), "EXCLUSIVE"))
        site_put(table, row, "exclusive", "yes");
    /* scontrol shows the cluster's mode for a partition without its own. */
    const struct site_table *settings = &dump->site.tables[SITE_SETTINGS];
    const char *mode =
        site_cell(settings, site_table_find(settings, "name", "PreemptMode"), "value");
    if (!strcasecmp(site_cell(table, row, "preempt_mode"), mode))
        site_put(table, row, "preempt_mode", "");
    for (size_t i = 0; i < COUNT_OF(unmodelled); i++) {
        const char *value = record_value(record, unmodelled[i][0]);
        if (word_position(unmodelled[i][1], value, strlen(value)) < 0)
            dump_unmodelled(dump, unmodelled[i][0], name, value);
    }
    return add_members(dump, record_value(record, "Nodes"), name);
}

static bool read_conf_node(struct dump *dump, const struct dump_record *record)
{
    return strcasecmp(record->keys[0], "NodeName") != 0 || read_node(dump, record);
}

static bool read_conf_partition(struct dump *dump, const struct dump_record *record)
{
    if (!strcasecmp(record->keys[0], "NodeSet") && *record_value(record, "Feature"))
        dump_unmodelled(dump, "NodeSet by Feature", record->values[0],
                        record_value(record, "Feature"));
    return strcasecmp(record->keys[0], "PartitionName") != 0 || read_partition(dump, record);
}

/* gres.conf names the type of the GPUs that slurm.conf only counts. */
static bool read_gres_line(struct dump *dump, const struct dump_record *record)
{
    struct site_table *table = &dump->site.tables[SITE_CLUSTER];
    const char *type = record_value(record, "Type");
    const char *hosts = dump_hosts(dump, record_value(record, "NodeName"), '|', false), *name;
    if (!hosts || !*type || strcasecmp(record_value(record, "Name"), "gpu") != 0)
        return hosts;
    for (size_t row = 0; !*hosts && row < table->count; row++)
        if (!strcmp(site_cell(table, row, "gpu_type"), default_type(dump)))
            site_put(table, row, "gpu_type", type);
    for (size_t length; next_item(&hosts, &name, &length);) {
        const struct dump_node *node = node_named(dump, name, length);
        if (node && !strcmp(site_cell(table, node->first_row, "gpu_type"), default_type(dump)))
            site_put(table, node->first_row, "gpu_type", type);
    }
    return true;
}

/* Without a list of partitions, each node's own Partitions field serves. */
static bool read_node_partitions(struct dump *dump, const struct dump_record *record)
{
    const struct dump_node *node = node_named(dump, record->values[0], strlen(record->values[0]));
    if (node)
        join_partition(dump, node, dump_list(dump, record_value(record, "Partitions")));
    return true;
}

static bool is_in_any(const struct dump *dump, const struct dump_node *node, const char *partitions)
{
    const char *own = site_cell(&dump->site.tables[SITE_CLUSTER], node->first_row, "partition");
    bool found = !*partitions;
    const char *name;
    for (size_t length; !found && next_item(&partitions, &name, &length);)
        found = word_position(own, name, length) >= 0;
    return found;
}

static struct node_size least_of(struct node_size a, struct node_size b)
{
    return (struct node_size){fmin(a.cpus, b.cpus), fmin(a.memory_gb, b.memory_gb)};
}

struct node_range dump_node_range(struct dump *dump, const char *partitions)
{
    struct node_range range = {.least = {NAN, NAN}, .least_with_gpus = {NAN, NAN}};
    size_t known = dump->partition_lists.count;
    if (!arena_reserve(&dump->arena, dump->node_ranges, dump->range_capacity, known + 1))
        return range;
    uint32_t list = intern(&dump->partition_lists, partitions, strlen(partitions));
    if (list < known)
        return dump->node_ranges[list];
    const char *type = NULL;
    for (struct dump_node *node = dump->nodes; node < dump->nodes + dump->node_names.count;
         node++) {
        if (!is_in_any(dump, node, partitions))
            continue;
        range.most_cpus = fmax(range.most_cpus, node->size.cpus);
        range.most_gpus = fmax(range.most_gpus, node->gpus);
        range.least = least_of(range.least, node->size);
        range.has_shards |= node->shards_per_gpu > 0;
        if (node->gpus > 0) {
            type = type ? type : first_type_of(dump, node);
            range.least_with_gpus = least_of(range.least_with_gpus, node->size);
            range.types_differ |=
                node->row_count > 1 || strcmp(type, first_type_of(dump, node)) != 0;
        }
    }
    return dump->node_ranges[known] = range;
}

bool dump_read_nodes(struct dump *dump)
{
    if (!(dump_has(dump, "scontrol-node.txt")
              ? dump_read_blocks(dump, "scontrol-node.txt", "NodeName=", read_node)
              : dump_read_conf(dump, "slurm.conf", read_conf_node)) ||
        !dump_read_conf(dump, "gres.conf", read_gres_line))
        return false;
    if (!dump->node_names.count)
        return fail(dump->diag, "%s lists no node: it needs scontrol-node.txt or slurm.conf",
                    dump->folder);
    dump_mark_shard_nodes(dump);
    if (dump_has(dump, "scontrol-partition.txt"))
        return dump_read_blocks(dump, "scontrol-partition.txt", "PartitionName=", read_partition);
    if (dump_has(dump, "slurm.conf"))
        return dump_read_conf(dump, "slurm.conf", read_conf_partition);
    diag_warn(dump->diag, "there is no scontrol-partition.txt, so all partitions are assumed to be "
                          "of one tier and priority, without limits");
    return dump_read_blocks(dump, "scontrol-node.txt", "NodeName=", read_node_partitions);
}
