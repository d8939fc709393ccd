#include "trace/import/format.h"

#include "model/fields.h"

enum { MAX_NODE_TEXT = 4096 };

struct stored_node {
    uint32_t partitions, rack, state; /* in the sink's texts */
    uint32_t gpu_group_count;
    double cpus, memory_gb, gpus;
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

static bool has_item(const char *list, const char *wanted, size_t wanted_length)
{
    const char *item;
    for (size_t length; next_item(&list, &item, &length);)
        if (length == wanted_length && !memcmp(item, wanted, length))
            return true;
    return false;
}

static bool add_partitions(struct import *import, struct stored_node *stored, const char *list)
{
    char joined[MAX_NODE_TEXT + 2];
    char *end = stpcpy(joined, interned_text(&import->nodes.texts, stored->partitions));
    /* A `*` marks the default partition. */
    for (size_t length; list && *(list += strspn(list, ",* ")); list += length) {
        length = strcspn(list, ",* ");
        if (has_item(joined, list, length))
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

static bool store_node(struct import *import, const struct imported_node *node,
                       struct stored_node *stored)
{
    struct node_sink *sink = &import->nodes;
    stored->gpu_groups = arena_array(&sink->arena, struct stored_group, node->gpus.count + 1);
    if (!stored->gpu_groups)
        return fail_memory(import->diag);
    for (size_t i = 0; i < node->gpus.count; i++) {
        const struct gpu_count *item = &node->gpus.items[i];
        const char *unnamed = import->options->gpu_type ? import->options->gpu_type : "gpu";
        const char *name = *item->type ? item->type : unnamed;
        uint32_t type = intern(&sink->types, name, strlen(name)), at = 0;
        if (type == NO_NAME)
            return fail_memory(import->diag);
        if (type >= MAX_TYPES)
            return import_fail(import, "more than the limit of 64 GPU types");
        if (item->gpus != floor(item->gpus))
            return import_fail(import, "a node cannot have %g GPUs", item->gpus);
        while (at < stored->gpu_group_count && stored->gpu_groups[at].type != type)
            at++;
        stored->gpu_group_count += at == stored->gpu_group_count;
        stored->gpu_groups[at] =
            (struct stored_group){type, stored->gpu_groups[at].gpus + item->gpus};
    }
    sink->gpus += stored->gpus;
    if (sink->gpus > MAX_GPUS)
        return import_fail(import, "more than the limit of 10,000,000 GPUs");
    return keep_text(import, node->rack, &stored->rack) &&
           keep_text(import, node->state, &stored->state);
}

#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* a reader drops it from the start of a row */

bool import_node(struct import *import, const struct imported_node *node)
{
    struct node_sink *sink = &import->nodes;
    size_t known = sink->names.count, length = strlen(node->name);
    if (!length || length > 255 || strstr(node->name, BYTE_ORDER_MARK))
        return import_fail(import, "expected a node name of 1 to 255 bytes, got \"%s\"",
                           escaped(node->name).text);
    if (node->cpus > 1e9 || node->memory_gb > 1e9)
        return import_fail(import, "CPUs or memory are past the limit of 1,000,000,000");
    uint32_t id = intern(&sink->names, node->name, length);
    if (id == NO_NAME || !array_reserve(sink->nodes, sink->capacity, id + 1))
        return fail_memory(import->diag);
    if (id == MAX_IMPORTED_NODES || ++sink->visits > 20 * (size_t)MAX_IMPORTED_NODES)
        return import_fail(import, "more than the limit of 1,000,000 nodes");
    struct stored_node *stored = &sink->nodes[id];
    double gpus = 0;
    for (size_t i = 0; i < node->gpus.count; i++)
        gpus += node->gpus.items[i].gpus;
    if (id == known) {
        *stored = (struct stored_node){NO_NAME, .cpus = node->cpus, .memory_gb = node->memory_gb,
                                       .gpus = gpus};
        if (!store_node(import, node, stored))
            return false;
    }
    if (gpus != stored->gpus)
        return import_fail(import, "duplicate node \"%s\", with %g GPUs here and %g above",
                           escaped(node->name).text, gpus, stored->gpus);
    return add_partitions(import, stored, node->partitions);
}

bool import_plain_node(struct import *import, struct imported_node *node, const char *type,
                       double gpus)
{
    size_t known = import->nodes.names.count;
    if (!gpu_counts_add(import, &node->gpus, type, strlen(type), gpus) ||
        !import_node(import, node))
        return false;
    import->account->kept++;
    return import->nodes.names.count > known ||
           import_fail(import, "duplicate node \"%s\"", escaped(node->name).text);
}

static void write_node(const struct node_sink *sink, uint32_t id, struct writer *writer)
{
    const struct stored_node *node = &sink->nodes[id];
    for (uint32_t i = 0; !i || i < node->gpu_group_count; i++) {
        write_text(writer, interned_text(&sink->names, id));
        write_text(writer, node->gpu_group_count
                               ? interned_text(&sink->types, node->gpu_groups[i].type)
                               : "");
        write_exact(writer, node->gpu_groups[i].gpus);
        write_exact(writer, node->cpus);
        write_decimal(writer, node->memory_gb, 10);
        write_text(writer, interned_text(&sink->texts, node->partitions));
        write_text(writer, interned_text(&sink->texts, node->rack));
        write_text(writer, interned_text(&sink->texts, node->state));
        write_end_row(writer);
    }
}

bool node_sink_write(struct import *import, struct writer *writer)
{
    static const char header[] = "node,gpu_type,num_gpus,cpus,memory_gb,partition,rack,state";
    const struct node_sink *sink = &import->nodes;
    if (sink->gpus == 0)
        return stream_fail(import->stream, 0, "none of the %zu nodes has a GPU", sink->names.count);
    if (intern_find(&sink->types, "gpu", 3) != NO_NAME)
        diag_warn(import->diag, "GPUs without a type are called \"gpu\"; --gpu-type names them");
    write_cells(writer, header, sizeof header - 1);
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
    free(sink->nodes);
    arena_free(&sink->arena);
}
