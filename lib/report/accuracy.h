/* How well simulated waits agree with recorded ones. A recorded_wait is compared with the wait_time
 * of a job that is done. With only a recorded_start, both waits run from submit to first start. */
#ifndef REPORT_ACCURACY_H
#define REPORT_ACCURACY_H

#include "report/metrics.h"

/* One job's two waits, in seconds. */
struct wait_pair {
    double recorded, simulated;
};

/* The jobs to compare. A zero-initialised sample is empty. */
struct wait_sample {
    struct wait_pair *pairs;
    size_t count, capacity;
    size_t unmatched; /* jobs that ran in the log but not in the simulation */
};

/* A figure is NaN where it is undefined, as an error is when nobody waited in the log. */
struct accuracy {
    double jobs, unmatched;
    double recorded_avg_wait, avg_wait, avg_wait_error; /* errors are shares of the recorded */
    double recorded_p95_wait, p95_wait, p95_wait_error;
    double job_error;        /* the mean absolute difference, over recorded_avg_wait */
    double rank_correlation; /* Spearman's, with ties at their mean rank */
};

/* The names of the fields above, as accuracy_write orders them. */
#define ACCURACY_COLUMNS                                                                           \
    "jobs,unmatched,recorded_avg_wait,avg_wait,avg_wait_error,recorded_p95_wait,p95_wait,"         \
    "p95_wait_error,job_error,rank_correlation"

struct writer;

/* Adds a job, unless it has no recorded wait or start. Returns false when out of memory. */
MUST_USE bool wait_sample_add(struct wait_sample *sample, const struct job_result *result);
void wait_sample_free(struct wait_sample *sample);
/* Compares the waits. Returns false when out of memory. */
MUST_USE bool accuracy_compute(const struct wait_sample *sample, struct accuracy *accuracy);
/* Adds the cells of ACCURACY_COLUMNS to the row. */
void accuracy_write(const struct accuracy *accuracy, struct writer *writer);

#endif
