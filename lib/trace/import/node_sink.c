#include "trace/import/format.h"

#include "model/fields.h"

enum { MAX_NODE_NAME = 255, MAX_NODE_TEXT = 4096 };

struct stored_node {
    uint32_t partitions, rack, state; /* in the sink's texts */
    uint32_t cluster;                 /* in the sink's clusters */
    uint32_t gpu_group_count;
    double cpus, memory_gb, gpus;
    double assumed_gpus; /* by --gpus-per-node, if it shows none */
    struct stored_group {
        uint32_t type;
        double gpus;
    } * gpu_groups;
};

bool gpu_counts_add(struct import *import, struct gpu_counts *counts, const char *type,
                    size_t type_length, double gpus)
{
    if (type_length > MAX_TYPE_NAME)
        return import_fail(import, "a GPU type is longer than the limit of %d bytes",
                           MAX_TYPE_NAME);
    if (gpus == 0)
        return true;
    struct gpu_count *item = counts->items, *end = item + counts->count;
    while (item < end && (strncmp(item->type, type, type_length) != 0 || item->type[type_length]))
        item++;
    if (item == counts->items + MAX_MIXED_TYPES)
        return import_fail(import, "more than the limit of %d GPU types in a row", MAX_MIXED_TYPES);
    if (item == end) {
        *(char *)mempcpy(item->type, type, type_length) = '\0';
        item->gpus = 0;
        counts->count++;
    }
    item->gpus += gpus;
    return true;
}

static bool keep_text(struct import *import, const char *text, uint32_t *id)
{
    *id = NO_NAME;
    if (!text || !*text)
        return true;
    if (strlen(text) > MAX_NODE_TEXT)
        return import_fail(import, "\"%s\" is longer than the limit of 4,096 bytes",
                           escaped(text).text);
    *id = intern(&import->nodes.texts, text, strlen(text));
    return *id != NO_NAME || fail_memory(import->diag);
}

static bool add_partitions(struct import *import, struct stored_node *stored, const char *list)
{
    char joined[MAX_NODE_TEXT + 2], name[sizeof joined];
    char *end = stpcpy(joined, interned_text(&import->nodes.texts, stored->partitions));
    /* A `*` marks the default partition. */
    for (size_t length; list && *(list += strspn(list, ",* ")); list += length) {
        length = strcspn(list, ",* ");
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        if (items_include(joined, name))
            continue;
        if ((size_t)(end - joined) + length >= MAX_NODE_TEXT)
            return import_fail(import, "a node's partitions are past the limit of 4,096 bytes");
        if (end > joined)
            *end++ = '|';
        end = mempcpy(end, list, length);
        *end = '\0';
    }
    return keep_text(import, joined, &stored->partitions);
}

static bool add_gpus(struct import *import, struct stored_node *stored, const char *name,
                     double gpus)
{
    struct node_sink *sink = &import->nodes;
    if (!*name)
        name = import->options->gpu_type ? import->options->gpu_type : "gpu";
    uint32_t type = intern(&sink->types, name, strlen(name)), at = 0;
    if (type == NO_NAME)
        return fail_memory(import->diag);
    if (type >= MAX_TYPES)
        return import_fail(import, "more than the limit of 64 GPU types");
    if (gpus != floor(gpus))
        return import_fail(import, "a node cannot have %g GPUs", gpus);
    while (at < stored->gpu_group_count && stored->gpu_groups[at].type != type)
        at++;
    if (at == stored->gpu_group_count) {
        struct stored_group *groups = arena_array(&sink->arena, struct stored_group, at + 1);
        if (!groups)
            return fail_memory(import->diag);
        for (uint32_t i = 0; i < at; i++)
            groups[i] = stored->gpu_groups[i];
        groups[stored->gpu_group_count++].type = type;
        stored->gpu_groups = groups;
    }
    stored->gpu_groups[at].gpus += gpus;
    stored->gpus += gpus;
    sink->gpus += gpus;
    return sink->gpus <= MAX_GPUS || import_fail(import, "more than the limit of 10,000,000 GPUs");
}

static bool add_counts(struct import *import, struct stored_node *stored,
                       const struct gpu_counts *counts)
{
    for (size_t i = 0; i < counts->count; i++)
        if (!add_gpus(import, stored, counts->items[i].type, counts->items[i].gpus))
            return false;
    return true;
}

static bool count_visit(struct import *import)
{
    struct node_sink *sink = &import->nodes;
    return (sink->names.count <= MAX_IMPORTED_NODES &&
            ++sink->visits <= 20 * (size_t)MAX_IMPORTED_NODES) ||
           import_fail(import, "more than the limit of 1,000,000 nodes");
}

/* The node's entry, which has no GPUs if it is new. NULL on an error. */
static struct stored_node *find_or_add(struct import *import, const struct imported_node *node,
                                       bool *is_new)
{
    struct node_sink *sink = &import->nodes;
    size_t known = sink->names.count, length = strlen(node->name);
    if (!length || length > MAX_NODE_NAME || strstr(node->name, BYTE_ORDER_MARK)) {
        (void)import_fail(import, "expected a node name of 1 to 255 bytes, got \"%s\"",
                          escaped(node->name).text);
        return NULL;
    }
    if (node->cpus > 1e9 || node->memory_gb > 1e9) {
        (void)import_fail(import, "CPUs or memory are past the limit of 1,000,000,000");
        return NULL;
    }
    const char *cluster_name = node->cluster ? node->cluster : "";
    uint32_t cluster = intern(&sink->clusters, cluster_name, strlen(cluster_name));
    char key[2 * MAX_NODE_NAME + 2];
    snprintf(key, sizeof key, "%.255s%s%s", cluster ? cluster_name : "", cluster ? "/" : "",
             node->name);
    uint32_t id = intern(&sink->names, key, strlen(key));
    if (cluster == NO_NAME || id == NO_NAME ||
        !array_reserve(sink->nodes, sink->capacity, id + 1)) {
        (void)fail_memory(import->diag);
        return NULL;
    }
    struct stored_node *stored = &sink->nodes[id];
    *is_new = id == known;
    if (*is_new)
        *stored = (struct stored_node){NO_NAME, .cluster = cluster, .cpus = node->cpus,
                                       .memory_gb = node->memory_gb};
    bool described = !*is_new || (keep_text(import, node->rack, &stored->rack) &&
                                  keep_text(import, node->state, &stored->state));
    return described && count_visit(import) ? stored : NULL;
}

bool import_node(struct import *import, const struct imported_node *node)
{
    bool is_new;
    struct stored_node *stored = find_or_add(import, node, &is_new);
    if (!stored || (is_new && !add_counts(import, stored, &node->gpus)))
        return false;
    double gpus = 0;
    for (size_t i = 0; i < node->gpus.count; i++)
        gpus += node->gpus.items[i].gpus;
    if (gpus != stored->gpus)
        return import_fail(import, "duplicate node \"%s\", with %g GPUs here and %g above",
                           escaped(node->name).text, gpus, stored->gpus);
    stored->assumed_gpus =
        fmax(stored->assumed_gpus, import_gpus_per_node(import, node->partitions));
    return add_partitions(import, stored, node->partitions);
}

bool import_node_gpus(struct import *import, const struct imported_node *node)
{
    bool is_new;
    struct stored_node *stored = find_or_add(import, node, &is_new);
    return stored && add_counts(import, stored, &node->gpus);
}

double imported_node_gpus(const struct import *import, const char *name)
{
    uint32_t id = intern_find(&import->nodes.names, name, strlen(name));
    return id == NO_NAME ? NAN : import->nodes.nodes[id].gpus;
}

bool import_node_partition(struct import *import, const char *name, const char *partition)
{
    uint32_t id = intern_find(&import->nodes.names, name, strlen(name));
    if (id == NO_NAME)
        return import_fail(import, "the partition has the node \"%s\", which is not defined",
                           escaped(name).text);
    struct stored_node *stored = &import->nodes.nodes[id];
    stored->assumed_gpus = fmax(stored->assumed_gpus, import_gpus_per_node(import, partition));
    return count_visit(import) && add_partitions(import, stored, partition);
}

void import_note_slices(struct import *import, const struct gpu_counts *gpus)
{
    bool has_slices = false;
    for (size_t i = 0; i < gpus->count; i++)
        has_slices |= gpu_slice_profile(gpus->items[i].type) != NULL;
    if (has_slices)
        import_note(import, MIG_SLICES);
}

bool import_plain_node(struct import *import, struct imported_node *node, const char *type,
                       double gpus)
{
    size_t known = import->nodes.names.count;
    if (!gpu_counts_add(import, &node->gpus, type, strlen(type), gpus) ||
        !import_node(import, node))
        return false;
    import->account->kept++;
    import_note_slices(import, &node->gpus);
    return import->nodes.names.count > known ||
           import_fail(import, "duplicate node \"%s\"", escaped(node->name).text);
}

/* With several clusters a node is in the partition CLUSTER, and in CLUSTER/NAME for its own. */
static bool prefix_partitions(struct import *import, struct stored_node *stored)
{
    const char *cluster = interned_text(&import->nodes.clusters, stored->cluster), *item;
    const char *list = interned_text(&import->nodes.texts, stored->partitions);
    stored->partitions = NO_NAME;
    bool added = add_partitions(import, stored, cluster);
    for (size_t length; added && next_item(&list, &item, &length);) {
        char name[MAX_NODE_TEXT + MAX_NODE_NAME + 2];
        snprintf(name, sizeof name, "%.255s/%.*s", cluster, (int)length, item);
        added = add_partitions(import, stored, name);
    }
    return added;
}

static bool complete_nodes(struct import *import)
{
    struct node_sink *sink = &import->nodes;
    for (struct stored_node *node = sink->nodes; node < sink->nodes + sink->names.count; node++) {
        if (node->gpus == 0 && node->assumed_gpus > 0 &&
            !add_gpus(import, node, "", node->assumed_gpus))
            return false;
        if (sink->clusters.count > 1 && !prefix_partitions(import, node))
            return false;
    }
    if (sink->clusters.count > 1)
        diag_warn(import->diag,
                  "the nodes are of %zu clusters, so they and their partitions are written as "
                  "CLUSTER/NAME; --cluster keeps only one",
                  sink->clusters.count);
    return true;
}

static void write_node(const struct node_sink *sink, uint32_t id, struct writer *writer)
{
    const struct stored_node *node = &sink->nodes[id];
    bool lacks_prefix = sink->clusters.count > 1 && !node->cluster;
    char name[2 * MAX_NODE_NAME + 2];
    snprintf(name, sizeof name, "%.255s%s%s", lacks_prefix ? interned_text(&sink->clusters, 0) : "",
             lacks_prefix ? "/" : "", interned_text(&sink->names, id));
    const struct switch_tree *network = &sink->network;
    struct node_place place = switch_tree_place(network, interned_text(&sink->names, id));
    for (uint32_t i = 0; !i || i < node->gpu_group_count; i++) {
        bool has_gpus = node->gpu_group_count;
        write_text(writer, name);
        write_text(writer, has_gpus ? interned_text(&sink->types, node->gpu_groups[i].type) : "");
        write_exact(writer, has_gpus ? node->gpu_groups[i].gpus : 0);
        write_exact(writer, node->cpus);
        write_decimal(writer, node->memory_gb, 10);
        write_text(writer, interned_text(&sink->texts, node->partitions));
        write_text(writer, place.rack == NO_NAME
                               ? interned_text(&sink->texts, node->rack)
                               : interned_text(&network->switch_names, place.rack));
        write_text(writer, interned_text(&sink->texts, node->state));
        if (network->domain_names.count)
            write_text(writer, interned_text(&network->domain_names, place.domain));
        write_end_row(writer);
    }
}

bool node_sink_write(struct import *import, struct writer *writer)
{
    static const char header[] = "node,gpu_type,num_gpus,cpus,memory_gb,partition,rack,state";
    const struct node_sink *sink = &import->nodes;
    if (!complete_nodes(import))
        return false;
    if (sink->gpus == 0)
        return stream_fail(import->stream, 0,
                           "none of the %zu nodes has a GPU; see --gpus-per-node",
                           sink->names.count);
    if (intern_find(&sink->types, "gpu", 3) != NO_NAME)
        diag_warn(import->diag, "GPUs without a type are called \"gpu\"; --gpu-type names them");
    if (import->options->topology)
        import->account->switches = switch_tree_write(&sink->network, import->options->topology);
    write_cells(writer, header, sizeof header - 1);
    if (sink->network.domain_names.count)
        write_text(writer, "domain");
    write_end_row(writer);
    for (uint32_t id = 0; id < sink->names.count; id++)
        write_node(sink, id, writer);
    return true;
}

void node_sink_free(struct node_sink *sink)
{
    intern_table_free(&sink->names);
    intern_table_free(&sink->texts);
    intern_table_free(&sink->types);
    intern_table_free(&sink->clusters);
    switch_tree_free(&sink->network);
    free(sink->nodes);
    arena_free(&sink->arena);
}
