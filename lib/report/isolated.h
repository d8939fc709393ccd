/* Finish-time fairness as Gavel measures it (Narayanan et al., OSDI 2020): a job's JCT over the
 * same job's JCT in a second run, under a policy that gives every job an equal slice.
 *
 * If that policy ran the job several times, the row that counts is the one with the same cells in
 * all columns that are not outcomes. */
#ifndef REPORT_ISOLATED_H
#define REPORT_ISOLATED_H

#include "base/intern_table.h"
#include "report/result_reader.h"

/* The JCTs to compare. Set `policy` and zero the rest. */
struct isolated_run {
    const char *policy;            /* whose JCTs are the isolated ones */
    bool found;                    /* some row has that policy */
    struct intern_table jobs;      /* a key for each job, and one for each job in each run */
    struct isolated_jct *jcts;     /* by key */
    struct compared_job *compared; /* the done jobs that count in a group */
    size_t jct_capacity, compared_count, compared_capacity;
};

/* Adds the reader's row, which counts in `group` unless that is NO_NAME. False when out of memory.
 */
MUST_USE bool isolated_add(struct isolated_run *run, const struct result_reader *reader,
                           const struct job_result *result, uint32_t group);
/* Adds each job's ratio to the sum of its group, and warns of jobs without an isolated JCT. */
void isolated_sum(const struct isolated_run *run, struct sum *by_group, struct diag *diag);
/* Frees the arrays. */
void isolated_free(struct isolated_run *run);

#endif
