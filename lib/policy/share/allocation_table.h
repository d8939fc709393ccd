/* An allocation table, as `allocate` writes it, read back. */
#ifndef POLICY_SHARE_ALLOCATION_TABLE_H
#define POLICY_SHARE_ALLOCATION_TABLE_H

#include "model/workload.h"

/* A row whose fraction is above 0. Jobs are numbered in the order of their first rows. */
struct allocation_entry {
    uint32_t job;     /* its number */
    uint32_t partner; /* the number of the job on the same GPUs, or NO_NAME */
    int type;         /* NO_TYPE for a CPU job */
    uint32_t line;    /* in the file */
    double fraction;  /* of wall time */
};

/* The rows of a table. */
struct allocation_table {
    const char *source;              /* the file's name, for messages */
    struct intern_table ids;         /* by job number */
    struct intern_table partner_ids; /* as read, before they are looked up in `ids` */
    struct allocation_entry *rows;   /* allocation_check sorts them by job, partner and type */
    size_t row_count, row_capacity;
    bool has_pairs; /* some row names a partner */
};

/* Reads the rows of an open table, and makes `jobs` from each job's first row. Both results start
 * zeroed, and must be freed whether or not it succeeds. */
MUST_USE bool allocation_read(struct allocation_table *allocation, struct jobs *jobs,
                              struct table *table, const struct cluster *cluster,
                              struct diag *diag);
/* Checks that every row can run, that partners agree, and that no job or type is given more than
 * all of its time. */
MUST_USE bool allocation_check(struct allocation_table *allocation, const struct workload *workload,
                               struct diag *diag);
/* Frees the rows and the ids. */
void allocation_free(struct allocation_table *allocation);

#endif
