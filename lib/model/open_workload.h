/* A workload that takes more jobs during a run. It starts as a view of a constant workload, which
 * many may share, and copies what it must change only when the first job is added.
 *
 * Adding jobs moves jobs.specs and workload.profiles. Pointers into the old arrays stay readable.
 */
#ifndef MODEL_OPEN_WORKLOAD_H
#define MODEL_OPEN_WORKLOAD_H

#include "model/jobs_append.h"
#include "model/workload.h"

/* It must not move once it is open. */
struct open_workload {
    struct workload workload;  /* the one to hand to a scheduler */
    struct workload estimated; /* what workload.estimated points to, if anything */
    struct jobs jobs;
    struct growing_jobs growing; /* zero until jobs are first looked up or added */
    struct binder *binder;       /* its own copy, from then on */
    size_t order_capacity, delay_capacity;
};

/* `base` may have no jobs, and must outlive the result. */
void workload_open(struct open_workload *open, const struct workload *base);
void open_workload_free(struct open_workload *open);

/* The ids of all its jobs, numbered by index. NULL on failure. */
const struct intern_table *open_workload_ids(struct open_workload *open, struct diag *diag);

/* Adds and binds the jobs of `more`, a table read with open_workload_ids as its earlier ids. A job
 * takes its place in by_submit after all that have the same submit time. Bad input adds no job.
 * Warnings go to `diag`. */
MUST_USE bool open_workload_add(struct open_workload *open, const struct jobs *more,
                                struct diag *diag);
/* Replaces the true rates by a table that gives the old one's models and types the same numbers, as
 * throughputs_corrected does. Every job gets a new profile, so no scheduler may have any job. Both
 * tables must outlive the workload. */
MUST_USE bool open_workload_set_rates(struct open_workload *open, const struct throughputs *table,
                                      struct diag *diag);

#endif
