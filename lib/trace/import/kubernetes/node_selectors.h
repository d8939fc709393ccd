/* What node labels stand for, by the nodes of the input. Flavors and pods often choose their GPUs
 * by a label that names a node pool or an instance type, and a topology request names a label too.
 */
#ifndef KUBERNETES_NODE_SELECTORS_H
#define KUBERNETES_NODE_SELECTORS_H

#include "trace/import/kubernetes/resources.h"

/* A node that has GPUs. */
struct gpu_node {
    uint32_t product;       /* in node_selectors.products */
    unsigned vendors;       /* a bit for each enum gpu_vendor of its GPUs; 0 if none is known */
    double cpus, memory_gb; /* that pods may have; infinite if not stated */
};

/* Nodes and selectors, which may be added in any order. Start with all zeros. */
struct node_selectors {
    struct intern_table labels;      /* KEY=VALUE */
    struct intern_table node_labels; /* pairs of a node and one of its labels */
    struct intern_table products;    /* the nodes' GPU models; "" where no label names it */
    struct gpu_node *nodes;          /* in input order */
    size_t node_count;               /* of those that have GPUs */
    size_t node_capacity;            /* of `nodes` */
    struct intern_table selectors;   /* each an array of labels */
    const char **types;              /* by selector and vendor, once they have been looked up */
    const char *unnamed_type;        /* what the cluster table calls GPUs without a model */
    uint64_t *label_racks;           /* by label: the first rack in which it was seen, or 0 */
    size_t label_capacity;           /* of `label_racks` */
    struct intern_table wide_keys;   /* of the labels that nodes of different racks share */
    struct arena arena; /* holds the arrays, and is marked as failed if memory runs out */
};

/* Adds a Node, if it has GPUs. */
MUST_USE bool selectors_add_node(struct node_selectors *index, struct import *import,
                                 const struct json *node);
/* The id of the selector whose first label this is; NO_NAME for NULL. */
uint32_t selectors_add(struct node_selectors *index, const struct json *label);
/* Once all has been added: the models of the selected nodes, split by `|`, or "" if those are all
 * models. NULL if no node is selected, or one whose model is not known. */
const char *selected_types(struct node_selectors *index, uint32_t selector);
/* The same for those of the nodes that have GPUs of a vendor. The selector may be NO_NAME. If no
 * node at all has such GPUs, it is the vendor's resource, which matches no type. */
const char *vendor_types(struct node_selectors *index, uint32_t selector, enum gpu_vendor vendor);
/* Whether there are nodes of these GPU types ("" for any), and all lack that many CPUs or that much
 * memory. */
bool nodes_are_too_small(const struct node_selectors *index, const char *types, double cpus,
                         double memory_gb);
/* A GPU type that nodes of different vendors have, or NULL. */
const char *type_of_several_vendors(const struct node_selectors *index);
/* Whether nodes of different racks have the same value for this label. */
bool label_spans_racks(const struct node_selectors *index, const char *key);
/* Frees the index. */
void selectors_free(struct node_selectors *index);

#endif
