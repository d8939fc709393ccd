/* The metrics table: results grouped by the values of some columns, in order of first appearance.
 */
#ifndef REPORT_GROUPS_H
#define REPORT_GROUPS_H

#include "base/intern_table.h"
#include "report/bound.h"
#include "report/queue_model.h"
#include "report/result_reader.h"
#include "table/writer.h"

/* How to group the results, and which optional columns to compute. */
struct grouping {
    const char *const *by; /* the columns to group by; NULL for policy, if there is such a column */
    size_t by_count;
    struct window window; /* the rows of each group that count */
    const char *baseline; /* the policy that speedup is relative to, or NULL */
    bool queue_model;     /* add the M/G/k model's columns */
    bool bound;           /* add the lower bounds' columns */
};

/* All the results of one policy on one size of cluster, whatever the groups and the window. */
struct run_summary {
    double cluster_gpus;
    struct span span;
    struct queue_sample sample;
    struct queue_prediction prediction;
};

/* One row of the metrics table. */
struct group {
    struct metric_sums sums;
    struct bound_sample sample;
    struct bounds bounds;
    size_t rows;                 /* results seen, inside the window or not */
    uint32_t run;                /* the run of its latest result */
    uint32_t run_count;          /* how many runs its results come from */
    double values[METRIC_COUNT]; /* by enum metric */
    double offered;              /* the GPU-seconds that the clusters of its runs had */
    double speedup;              /* the baseline's average JCT over its own */
};

struct groups {
    struct grouping grouping;
    int *columns;                  /* the input column of each name in grouping.by */
    bool has_column[METRIC_COUNT]; /* which metrics are written */
    int policy_position;           /* the index of policy in grouping.by, or -1 */
    struct intern_table keys;      /* a group's cells, each ending in a NUL; numbered as `items` */
    struct intern_table run_keys;  /* a run's policy and cluster size; numbered as `runs` */
    struct intern_table overlaps;  /* the pairs of a group and a run that have a row in common */
    struct group *items;
    struct run_summary *runs;
    size_t capacity, run_capacity;
    char *key; /* the key being built */
    size_t key_length, key_capacity;
    struct arena arena;
};

/* Reads a results table and computes the metrics. Call groups_free even after a failure. */
MUST_USE bool groups_read(struct groups *groups, struct table_source source,
                          const struct grouping *grouping, struct diag *diag);
/* Writes the metrics table. */
void groups_write(const struct groups *groups, struct writer *writer);
void groups_free(struct groups *groups);

#endif
