/* A timeline table in memory. */
#ifndef REPORT_TIMELINE_H
#define REPORT_TIMELINE_H

#include "base/intern_table.h"
#include "table/reader.h"

/* One job on one GPU, without a break. */
struct timeline_row {
    usec start, end;
    uint32_t policy, job; /* in timeline.policies and .jobs */
    uint32_t gpu;         /* in timeline.gpus; NO_NAME outside the cluster */
    float share;
};

struct timeline_gpu {
    uint32_t node, type; /* in timeline.nodes and .types */
    uint32_t index;      /* in the node */
};

struct timeline {
    struct timeline_row *rows;
    size_t count, capacity;
    struct intern_table policies, jobs, nodes, types;
    struct intern_table gpus; /* see timeline_gpu */
};

/* It must be freed whether or not this succeeds. */
MUST_USE bool timeline_read(struct timeline *timeline, struct table_source source,
                            struct diag *diag);
void timeline_free(struct timeline *timeline);

struct timeline_gpu timeline_gpu(const struct timeline *timeline, uint32_t gpu);

/* The current row's cell as a name; NO_NAME when out of memory. */
static inline uint32_t intern_cell(struct intern_table *names, const struct table *table,
                                   int column)
{
    return intern(names, table_text(table, column), table_text_length(table, column));
}

#endif
