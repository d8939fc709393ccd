/* An imported job, and the store of such jobs as CSV rows: in memory, and beyond a few megabytes in
 * a temporary file. Which columns are written is known only once all rows are in. */
#ifndef IMPORT_JOB_ROWS_H
#define IMPORT_JOB_ROWS_H

#include "model/jobs.h"

enum { MAX_REMARKS = 12 };

/* A job as a format hands it over. The fields are the columns of gpusched-tables(5). Start from
 * new_job(): a text that is not known is NULL, a time TIME_NONE and a number NaN. */
struct imported_job {
    const char *id;       /* NULL: the row's position */
    usec submit_time;     /* when it arrived */
    usec start_time;      /* recorded_start */
    usec duration;        /* its run time */
    usec suspended;       /* suspended_time: how much longer it held its GPUs */
    usec estimate;        /* its time limit */
    usec deadline;        /* when it should have ended */
    double gpus;          /* num_gpus; 0 for none */
    double nodes;         /* the nodes over which it has to be spread */
    double hosts;         /* the nodes that it occupied, for --gpus-per-node; not a column */
    double gpus_per_node; /* the sink derives it from `gpus` and `nodes` */
    double pod_gpus;      /* each node gives it a multiple of this, under kueue */
    double cpus, memory_gb, steps, batch_size, weight, priority, slo;
    const char *user, *entity, *class_name, *partition, *gpu_types, *ran_on, *model, *state, *name;
    const char *span_types; /* "yes" if it may use several GPU types at once */
    const char *topology;   /* "required" or "preferred": whether it should be within one rack */
    const char *live_state, *running_on; /* of a job in a live queue; see gpusched-site(5) */
    usec running_since;
    const char *cluster; /* written only if the jobs name several */
    bool holds_quota;    /* it is kept even without GPUs */
    bool may_repeat; /* a row with the same id and times is the same job, as in joined exports */
    bool unfinished; /* it had not ended, so a later row of the same job replaces this one */
    const char *remarks[MAX_REMARKS]; /* counted if the job is kept */
    size_t remark_count;              /* of `remarks` */
};

/* The rows so far. Start with all zeros. */
struct job_rows {
    size_t count;                         /* of rows */
    uint64_t used_columns;                /* a bit for each column that some row fills */
    char *block;                          /* the latest rows, as CSV cells that each end in a NUL */
    size_t block_bytes;                   /* used of `block` */
    size_t block_capacity;                /* of `block` */
    size_t spilled_blocks;                /* the blocks that are in the temporary file */
    int spill_fd;                         /* that file, once a block has been spilled */
    struct row_replacement *replacements; /* rows to write in place of earlier ones */
    size_t replacement_count;             /* of `replacements` */
    size_t replacement_capacity;          /* of `replacements` */
    struct arena arena;                   /* holds the replacements' cells */
};

struct import;

/* Appends the job's row. */
MUST_USE bool job_rows_add(struct import *import, struct job_rows *rows,
                           const struct imported_job *job);
/* Has the job written in place of the row at `position`, which counts from 0. */
MUST_USE bool job_rows_replace(struct import *import, struct job_rows *rows, size_t position,
                               const struct imported_job *job);
/* Writes the table, without the columns that no job fills. With `by_cluster` each id and partition
 * gets its cluster's name as a prefix; without it the column `cluster` is left out. */
MUST_USE bool job_rows_write(struct job_rows *rows, bool by_cluster, struct writer *writer,
                             struct diag *diag);
/* Frees the rows and their temporary file. */
void job_rows_free(struct job_rows *rows);

#endif
