/* Lower bounds on the average JCT and the makespan of any schedule of the jobs that were done. */
#ifndef REPORT_BOUND_H
#define REPORT_BOUND_H

#include "report/metrics.h"

/* The jobs from which bounds are computed. A zero-initialised sample is empty. */
struct bound_sample {
    struct bound_job *jobs;
    size_t count, capacity;
    bool incomplete; /* a job lacks a figure that is needed */
};

struct bounds {
    double avg_jct, makespan; /* seconds; NaN if unknown */
};

/* Adds a job to the sample. Returns false when out of memory. */
MUST_USE bool bound_add(struct bound_sample *sample, const struct job_result *result);
/* Computes the bounds, and reorders the sample. Returns false when out of memory. */
MUST_USE bool bound_compute(struct bound_sample *sample, double cluster_gpus,
                            struct bounds *bounds);
void bound_free(struct bound_sample *sample);

#endif
