/* Where the nodes of every format go. A node that is listed again only adds its partitions. */
#ifndef IMPORT_NODE_SINK_H
#define IMPORT_NODE_SINK_H

#include "model/cluster.h"
#include "table/writer.h"

struct import;

enum { MAX_IMPORTED_NODES = 1000000, MAX_MIXED_TYPES = 16 };

/* GPUs by type; the type "" is one that the input does not name. */
struct gpu_counts {
    struct gpu_count {
        char type[MAX_TYPE_NAME + 1];
        double gpus;
    } items[MAX_MIXED_TYPES];
    size_t count;
};
MUST_USE bool gpu_counts_add(struct import *import, struct gpu_counts *counts, const char *type,
                             size_t type_length, double gpus);

/* Texts may be NULL; amounts that are not known are NaN. */
struct imported_node {
    const char *name, *partitions /* split by `,` */, *rack, *state;
    double cpus, memory_gb;
    struct gpu_counts gpus;
};

struct node_sink {
    struct intern_table names, texts, types;
    struct stored_node *nodes;
    size_t capacity, visits;
    double gpus;
    struct arena arena;
};

/* The caller counts the row as kept, since one row may list many nodes. */
MUST_USE bool import_node(struct import *import, const struct imported_node *node);
/* A row that is one node with GPUs of one type. */
MUST_USE bool import_plain_node(struct import *import, struct imported_node *node, const char *type,
                                double gpus);

MUST_USE bool node_sink_write(struct import *import, struct writer *writer);
void node_sink_free(struct node_sink *sink);

#endif
