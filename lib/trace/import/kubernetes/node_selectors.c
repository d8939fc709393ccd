#include "trace/import/kubernetes/node_selectors.h"

#include "base/arena_text.h"
#include "model/fields.h"
#include "trace/import/kubernetes/network_labels.h"

enum { MAX_SELECTOR_LABELS = 64 };

static uint32_t keep(struct node_selectors *index, struct intern_table *table, const void *key,
                     size_t bytes)
{
    uint32_t id = intern(table, key, bytes);
    index->arena.failed |= id == NO_NAME;
    return id;
}

static uint32_t keep_label(struct node_selectors *index, const struct json *label)
{
    char text[512];
    snprintf(text, sizeof text, "%s=%s", label->key, label->text);
    size_t known = index->labels.count;
    if (!arena_reserve(&index->arena, index->label_racks, index->label_capacity, known + 1))
        return NO_NAME;
    index->label_racks[known] = 0;
    return keep(index, &index->labels, text, strlen(text));
}

static void note_rack(struct node_selectors *index, const char *key, uint32_t label, uint64_t rack)
{
    if (!rack || label == NO_NAME)
        return;
    if (!index->label_racks[label])
        index->label_racks[label] = rack;
    if (index->label_racks[label] != rack)
        keep(index, &index->wide_keys, key, strlen(key));
}

/* A bit for the vendor of each GPU resource that the node offers. */
static unsigned offered_vendors(const struct import *import, const struct json *node)
{
    unsigned vendors = 0;
    for (const struct json *item = json_first(node, "status allocatable"); item; item = item->next)
        if (resource_kind(import, item->key) == RESOURCE_GPU && strcmp(item->text, "0") != 0)
            vendors |= 1U << gpu_vendor(item->key);
    return vendors;
}

static bool read_allocatable(struct import *import, const struct json *node, const char *path,
                             double *quantity)
{
    const struct json *value = json_at(node, path);
    *quantity = INFINITY;
    return !value || read_quantity(import, value, quantity);
}

bool selectors_add_node(struct node_selectors *index, struct import *import,
                        const struct json *node)
{
    const char *product = gpu_product(json_at(node, "metadata labels"));
    unsigned vendors = offered_vendors(import, node);
    if ((!*product && !vendors) ||
        !arena_reserve(&index->arena, index->nodes, index->node_capacity, index->node_count + 1))
        return true;
    double cpus, bytes;
    if (!read_allocatable(import, node, "status allocatable cpu", &cpus) ||
        !read_allocatable(import, node, "status allocatable memory", &bytes))
        return false;
    uint64_t rack = rack_hash(import, json_at(node, "metadata labels"));
    for (const struct json *label = json_first(node, "metadata labels"); label;
         label = label->next) {
        uint32_t pair[] = {(uint32_t)index->node_count, keep_label(index, label)};
        keep(index, &index->node_labels, pair, sizeof pair);
        note_rack(index, label->key, pair[1], rack);
        if (!vendors && label->text == product)
            vendors = 1U << gpu_vendor(label->key);
    }
    index->unnamed_type = import->options->gpu_type ? import->options->gpu_type : "gpu";
    index->nodes[index->node_count++] =
        (struct gpu_node){keep(index, &index->products, product, strlen(product)),
                          vendors & ~(1U << ANY_VENDOR), cpus, bytes / BYTES_PER_GB};
    return true;
}

uint32_t selectors_add(struct node_selectors *index, const struct json *label)
{
    uint32_t labels[MAX_SELECTOR_LABELS];
    size_t count = 0;
    for (; label && count < COUNT_OF(labels); label = label->next)
        labels[count++] = keep_label(index, label);
    return count ? keep(index, &index->selectors, labels, count * sizeof *labels) : NO_NAME;
}

static bool selects(const struct node_selectors *index, struct interned selector, uint32_t node)
{
    for (size_t at = 0; at < selector.length; at += sizeof(uint32_t)) {
        uint32_t pair[2] = {node};
        memcpy(&pair[1], selector.text + at, sizeof *pair);
        if (intern_find(&index->node_labels, pair, sizeof pair) == NO_NAME)
            return false;
    }
    return true;
}

/* Stands for a result of NULL in index->types. */
static const char unknown[] = "?";

static bool has_vendor(struct gpu_node node, enum gpu_vendor vendor)
{
    return !vendor || !node.vendors || node.vendors >> vendor & 1;
}

static const char *type_of(const struct node_selectors *index, struct gpu_node node)
{
    const char *product = interned_text(&index->products, node.product);
    return *product ? product : index->unnamed_type;
}

/* With a vendor, GPUs without a model go by their name in the cluster table. */
static const char *find_types(struct node_selectors *index, struct interned selector,
                              enum gpu_vendor vendor)
{
    const char *list = "";
    size_t count = 0;
    for (uint32_t node = 0; node < index->node_count; node++) {
        const char *type = type_of(index, index->nodes[node]);
        if (!has_vendor(index->nodes[node], vendor) || !selects(index, selector, node))
            continue;
        if (!vendor && type == index->unnamed_type)
            return unknown;
        if (items_include(list, type))
            continue;
        if (count == MAX_TYPES)
            return unknown;
        list = arena_format(&index->arena, "%s%s%s", list, count++ ? "|" : "", type);
    }
    return !count ? unknown : count == index->products.count ? "" : list;
}

static const char *look_up_types(struct node_selectors *index, uint32_t selector,
                                 enum gpu_vendor vendor)
{
    if (!index->types && !(index->types = arena_array(&index->arena, const char *,
                                                      (index->selectors.count + 1) * GPU_VENDORS)))
        return NULL;
    const char **types = &index->types[(size_t)(uint32_t)(selector + 1) * GPU_VENDORS + vendor];
    if (!*types)
        *types = find_types(
            index, selector == NO_NAME ? (struct interned){0} : index->selectors.items[selector],
            vendor);
    return *types == unknown ? NULL : *types;
}

const char *selected_types(struct node_selectors *index, uint32_t selector)
{
    return selector == NO_NAME ? "" : look_up_types(index, selector, ANY_VENDOR);
}

const char *vendor_types(struct node_selectors *index, uint32_t selector, enum gpu_vendor vendor)
{
    const char *all = vendor && index->node_count ? look_up_types(index, NO_NAME, vendor) : "";
    if (!all)
        return vendor_resource(vendor);
    if (!*all)
        return selected_types(index, selector);
    const char *selected = look_up_types(index, selector, vendor);
    return selected ? selected : all;
}

bool nodes_are_too_small(const struct node_selectors *index, const char *types, double cpus,
                         double memory_gb)
{
    bool any = false;
    for (size_t i = 0; i < index->node_count; i++) {
        struct gpu_node node = index->nodes[i];
        if (*types && !items_include(types, type_of(index, node)))
            continue;
        if (cpus <= node.cpus && memory_gb <= node.memory_gb)
            return false;
        any = true;
    }
    return any;
}

const char *type_of_several_vendors(const struct node_selectors *index)
{
    unsigned vendors[MAX_TYPES] = {0};
    for (size_t i = 0; i < index->node_count; i++) {
        struct gpu_node node = index->nodes[i];
        if (node.product < MAX_TYPES &&
            __builtin_popcount(vendors[node.product] |= node.vendors) > 1)
            return type_of(index, node);
    }
    return NULL;
}

bool label_spans_racks(const struct node_selectors *index, const char *key)
{
    return intern_find(&index->wide_keys, key, strlen(key)) != NO_NAME;
}

void selectors_free(struct node_selectors *index)
{
    intern_table_free(&index->wide_keys);
    intern_table_free(&index->labels);
    intern_table_free(&index->node_labels);
    intern_table_free(&index->products);
    intern_table_free(&index->selectors);
    arena_free(&index->arena);
}
