/* The metrics table: results grouped by the values of some columns, or by the calendar. */
#ifndef REPORT_GROUPS_H
#define REPORT_GROUPS_H

#include "base/intern_table.h"
#include "report/accuracy.h"
#include "report/bound.h"
#include "report/isolated.h"
#include "report/queue_model.h"
#include "report/repeated_ids.h"
#include "report/result_reader.h"
#include "report/usage.h"
#include "table/writer.h"

/* How to group the results, and which optional columns to compute. */
struct grouping {
    const char *const *by; /* the columns to group by; NULL for policy, if there is such a column */
    size_t by_count;
    struct window window;          /* the rows of each group that count */
    const char *baseline;          /* the policy that speedup is relative to, or NULL */
    const char *isolated;          /* the policy that avg_ftf is relative to, or NULL */
    bool queue_model;              /* add the M/G/k model's columns */
    bool bound;                    /* add the lower bounds' columns */
    bool extras;                   /* add the metrics for which metric_is_extra holds */
    bool accuracy;                 /* instead of the metrics, compare with the recorded waits */
    bool keep_jobs;                /* fill groups.jobs */
    const struct cluster *cluster; /* for owned_cost, or NULL */
    const char *sort;              /* the metric by which rows fall, or NULL */
    size_t top;                    /* how many rows of each policy to keep; 0 for all */
};

/* All the results of one policy on one size of cluster, whatever the groups and the window. */
struct run_summary {
    double cluster_gpus;
    struct span span;     /* of all its jobs */
    struct span counted;  /* of the jobs in the window */
    struct period listed; /* the calendar periods that have a row */
    struct queue_sample sample;
    struct queue_prediction prediction;
    struct idle_curve idle;
    struct id_list ids;
};

/* One row of the metrics table. */
struct group {
    struct metric_sums sums;
    struct bound_sample sample;
    struct bounds bounds;
    struct wait_sample waits;
    struct accuracy accuracy;
    struct period period;        /* its day, week, month or year; else ALL_TIME */
    struct period_use use;       /* of its runs, during the window and the period */
    size_t rows;                 /* results seen, inside the window or not */
    uint32_t run;                /* the run of its latest result */
    uint32_t run_count;          /* how many runs its results come from */
    uint64_t done_ids;           /* the sum of the hashes of the ids of its done jobs */
    double values[METRIC_COUNT]; /* by enum metric */
    double speedup;              /* the baseline's average JCT over its own */
};

/* The GPU time that one job held in one group's period. */
struct holding {
    struct period running;
    double gpu_seconds;
    uint32_t group, run;
};

struct groups {
    struct grouping grouping;
    int *columns;                  /* the input column of each name in grouping.by */
    enum calendar_unit unit;       /* of the one name there that is not an input column */
    bool has_column[METRIC_COUNT]; /* which metrics are written */
    int policy_position;           /* the index of policy in grouping.by, or -1 */
    struct intern_table keys;      /* a group's cells, each ending in a NUL; numbered as `items` */
    struct intern_table run_keys;  /* a run's policy and cluster size; numbered as `runs` */
    struct intern_table overlaps;  /* the pairs of a group and a run that have a row in common */
    struct group *items;
    struct run_summary *runs;
    size_t capacity, run_capacity;
    struct holding *holdings; /* kept only with a window or a calendar unit */
    size_t holding_count, holding_capacity;
    struct intern_table jobs; /* with keep_jobs: the policy and id of each job, each with its NUL */
    uint32_t *job_groups;     /* by job: its group, or NO_NAME outside the window */
    size_t job_capacity;
    struct isolated_run isolated; /* with grouping.isolated: the JCTs to compare */
    struct sum *ftf;              /* with it, by group: the ratios of its jobs */
    uint32_t *order;              /* the groups to write */
    size_t order_count;
    char *key; /* the key being built */
    size_t key_length, key_capacity;
    struct arena arena;
};

/* Reads a results table and computes the metrics. Call groups_free even after a failure. */
MUST_USE bool groups_read(struct groups *groups, struct table_source source,
                          const struct grouping *grouping, struct diag *diag);
void groups_free(struct groups *groups);
/* With keep_jobs: sets *job to the number in groups.jobs of the job in the table's current row, or
 * to NO_NAME. Returns false when out of memory. */
MUST_USE bool groups_find_job(struct groups *groups, const struct table *table, int policy_column,
                              int id_column, uint32_t *job);

/* The rest is in groups_table.c. */

/* Fills groups.order, as groups_read does at its end. */
MUST_USE bool groups_sort(struct groups *groups, struct diag *diag);
/* Adds the names of the grouping columns to a header. */
void groups_write_names(const struct groups *groups, struct writer *writer);
/* Adds a group's cells in those columns to a row. */
void groups_write_key(const struct groups *groups, uint32_t id, struct writer *writer);
/* Writes the metrics table, or the table of accuracy. */
void groups_write(const struct groups *groups, struct writer *writer);

#endif
