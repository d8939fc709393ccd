/* What a run did with the cluster during a period: GPU time held, left idle and paid for. */
#ifndef REPORT_USAGE_H
#define REPORT_USAGE_H

#include "model/cluster.h"
#include "report/metrics.h"

/* The part of `gpu_seconds` that falls in `period`, if it is spread evenly over `running`. */
double gpu_seconds_within(double gpu_seconds, struct period running, struct period period);
/* From a job's first start to its end. Without a start it is taken from submit_time and wait_time.
 * TIME_NEVER stands for what never came. */
struct period result_running(const struct job_result *result);
/* The price of an hour of the whole cluster, busy or not; NaN if it has no prices. */
double cluster_price_per_hour(const struct cluster *cluster);

/* The GPU time that lay idle while a job waited. A zero-initialised curve has no job. */
struct idle_curve {
    struct idle_step *steps;
    size_t count, capacity;
    bool unknown; /* a job was interrupted, so the results do not say when it held its GPUs */
};

/* Adds a job. Returns false when out of memory. */
MUST_USE bool idle_curve_add(struct idle_curve *curve, const struct job_result *result);
/* Call it once, after the last job. */
void idle_curve_finish(struct idle_curve *curve, double cluster_gpus);
/* The idle GPU-seconds of a period, or NaN if they are unknown. */
double idle_curve_within(const struct idle_curve *curve, struct period period);
void idle_curve_free(struct idle_curve *curve);

#endif
