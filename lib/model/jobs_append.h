/* A jobs table that takes more jobs. Use it through model/open_workload.h. */
#ifndef MODEL_JOBS_APPEND_H
#define MODEL_JOBS_APPEND_H

#include "model/jobs.h"

struct growing_jobs {
    struct jobs *jobs;
    struct intern_table ids;      /* a job's number here is its index */
    struct intern_table requests; /* a request's number here is its place in jobs.requests */
    uint32_t renewals;            /* see jobs_renew_requests */
    size_t spec_capacity, request_capacity, column_capacity, start_capacity, link_capacity;
};

/* `jobs` is a shallow copy of a table that must outlive it. From now on it borrows only what never
 * changes. False when out of memory; free `growing` either way, which frees `jobs`. */
MUST_USE bool growing_jobs_start(struct growing_jobs *growing, struct jobs *jobs);
void growing_jobs_free(struct growing_jobs *growing);

/* Refuses a table that repeats an id or would pass a limit. */
MUST_USE bool jobs_check_append(const struct growing_jobs *growing, const struct jobs *more,
                                struct diag *diag);
/* Copies the jobs of a checked table that is not empty. False when out of memory. */
MUST_USE bool jobs_append(struct growing_jobs *growing, const struct jobs *more);
/* Gives every job's request a new number, so that it can be bound anew. False when out of memory.
 */
MUST_USE bool jobs_renew_requests(struct growing_jobs *growing);

#endif
