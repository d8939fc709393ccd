#include "trace/import/kubernetes/node_selectors.h"

#include "base/arena_text.h"
#include "model/fields.h"
#include "trace/import/kubernetes/network_labels.h"
#include "trace/import/kubernetes/resources.h"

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

static bool offers_gpus(const struct import *import, const struct json *node)
{
    for (const struct json *item = json_first(node, "status allocatable"); item; item = item->next)
        if (resource_kind(import, item->key) == RESOURCE_GPU && strcmp(item->text, "0") != 0)
            return true;
    return false;
}

void selectors_add_node(struct node_selectors *index, const struct import *import,
                        const struct json *node)
{
    const char *product = gpu_product(json_at(node, "metadata labels"));
    if ((!*product && !offers_gpus(import, node)) ||
        !arena_reserve(&index->arena, index->node_products, index->node_capacity,
                       index->node_count + 1))
        return;
    uint64_t rack = rack_hash(import, json_at(node, "metadata labels"));
    for (const struct json *label = json_first(node, "metadata labels"); label;
         label = label->next) {
        uint32_t pair[] = {(uint32_t)index->node_count, keep_label(index, label)};
        keep(index, &index->node_labels, pair, sizeof pair);
        note_rack(index, label->key, pair[1], rack);
    }
    index->node_products[index->node_count++] =
        keep(index, &index->products, product, strlen(product));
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

static const char *find_types(struct node_selectors *index, struct interned selector)
{
    const char *list = "";
    size_t count = 0;
    for (uint32_t node = 0; node < index->node_count; node++) {
        const char *product = interned_text(&index->products, index->node_products[node]);
        if (!selects(index, selector, node) || items_include(list, product))
            continue;
        if (!*product || count == MAX_TYPES)
            return unknown;
        list = arena_format(&index->arena, "%s%s%s", list, count++ ? "|" : "", product);
    }
    return !count ? unknown : count == index->products.count ? "" : list;
}

const char *selected_types(struct node_selectors *index, uint32_t selector)
{
    if (selector == NO_NAME)
        return "";
    if (!index->types &&
        !(index->types = arena_array(&index->arena, const char *, index->selectors.count)))
        return NULL;
    if (!index->types[selector])
        index->types[selector] = find_types(index, index->selectors.items[selector]);
    return index->types[selector] == unknown ? NULL : index->types[selector];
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
