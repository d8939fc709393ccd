/* The metrics table: results grouped by the values of some columns, in order of first appearance.
 */
#ifndef REPORT_GROUPS_H
#define REPORT_GROUPS_H

#include "base/intern_table.h"
#include "report/bound.h"
#include "report/queue_model.h"
#include "report/result_reader.h"
#include "table/writer.h"

struct grouping {
    const char *const *by; /* NULL: by policy, where there is such a column */
    size_t by_count;
    struct window window;
    const char *baseline; /* a policy, or NULL */
    bool queue_model, bound;
};

/* All the results of one policy on one size of cluster, whatever the groups and the window. */
struct run_summary {
    double cluster_gpus;
    struct span span;
    struct queue_sample sample;
    struct queue_prediction prediction;
};

struct group {
    struct metric_sums sums;
    struct bound_sample sample;
    struct bounds bounds;
    size_t rows;
    uint32_t run; /* that of its latest row */
    uint32_t run_count;
    double values[METRIC_COUNT], offered, speedup;
};

struct groups {
    struct grouping grouping;
    int *columns;
    bool has_column[METRIC_COUNT];
    int policy_position;          /* in `by`, or -1 */
    struct intern_table keys;     /* a group's cells, each ending in a NUL; numbered as `items` */
    struct intern_table run_keys; /* numbered as `runs` */
    struct intern_table overlaps; /* the pairs of a group and a run that have a row in common */
    struct group *items;
    struct run_summary *runs;
    size_t capacity, run_capacity;
    char *key; /* scratch */
    size_t key_length, key_capacity;
    struct arena arena;
};

/* It must be freed whether or not this succeeds. */
MUST_USE bool groups_read(struct groups *groups, struct table_source source,
                          const struct grouping *grouping, struct diag *diag);
void groups_write(const struct groups *groups, struct writer *writer);
void groups_free(struct groups *groups);

#endif
