/* An allocation table, read back. */
#ifndef POLICY_SHARE_ALLOCATION_TABLE_H
#define POLICY_SHARE_ALLOCATION_TABLE_H

#include "model/workload.h"

struct allocation_entry {
    uint32_t job, partner; /* in the order of their first rows; NO_NAME for no partner */
    int type;
    uint32_t line;
    double fraction;
};

struct allocation_table {
    const char *source;
    struct intern_table ids, partner_ids;
    struct allocation_entry *rows;
    size_t row_count, row_capacity;
    bool has_pairs;
};

/* Reads the rows of an open table, and from each job's first makes `jobs`. Both results start
 * zeroed, and must be freed whether or not it succeeds. */
MUST_USE bool allocation_read(struct allocation_table *allocation, struct jobs *jobs,
                              struct table *table, const struct cluster *cluster,
                              struct diag *diag);
/* That every row can run, pairs agree, and no job or type is given more than all of its time. */
MUST_USE bool allocation_check(struct allocation_table *allocation, const struct workload *workload,
                               struct diag *diag);
void allocation_free(struct allocation_table *allocation);

#endif
