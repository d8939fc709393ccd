/* For each job, the jobs whose `after` column names it, by submit time. The lists follow a table
 * that grows. A zeroed struct is empty and ready. */
#ifndef POLICY_QUEUE_SUCCESSOR_LISTS_H
#define POLICY_QUEUE_SUCCESSOR_LISTS_H

#include "model/jobs.h"

struct successor {
    uint32_t job; /* its index */
    struct successor *previous, *next;
};

struct successor_list {
    struct successor *first, *last;
};

struct successor_lists {
    struct successor_list *of_job; /* by index; empty until a job has a dependency */
    size_t capacity;
    size_t job_count; /* how many of the table's jobs have been entered */
};

/* Enters the jobs that the table has gained. Returns false if memory runs out. */
MUST_USE bool successor_lists_update(struct successor_lists *lists, const struct jobs *jobs,
                                     struct arena *arena);

/* The earliest successor of a job, or NULL. */
static inline const struct successor *successors_of(const struct successor_lists *lists,
                                                    uint32_t job)
{
    return job < lists->capacity ? lists->of_job[job].first : NULL;
}

#endif
