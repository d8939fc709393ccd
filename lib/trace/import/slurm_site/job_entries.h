/* Makes jobs of the records of the accounting log and of the live queue. A job's attempts are
 * joined, and a record that comes twice, from two queries or from both sources, is kept once. */
#ifndef IMPORT_SLURM_SITE_JOB_ENTRIES_H
#define IMPORT_SLURM_SITE_JOB_ENTRIES_H

#include "trace/import/slurm_site/dump.h"

/* One record of either source. `job.last` is not set. */
struct job_entry {
    struct dump_job job;
    struct dump_attempt attempt;
    const char *raw_id;
    bool live; /* it comes from scontrol */
};

static inline bool ends_in_resize(const struct dump_attempt *attempt)
{
    return !strcmp(attempt->state, "RESIZING");
}

/* Adds a record to its job, or as a new one. An id such as 51_[2-8:2,11%2] stands for all the tasks
 * that have not started. */
MUST_USE bool dump_add_entry(struct dump *dump, const char *id, struct job_entry *entry);

#endif
