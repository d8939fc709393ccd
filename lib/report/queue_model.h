/* What queueing theory predicts for a run: the mean wait in an M/G/k queue, first come first
 * served, with the run's own arrival rate and service times. */
#ifndef REPORT_QUEUE_MODEL_H
#define REPORT_QUEUE_MODEL_H

#include "report/metrics.h"

/* The arrivals and service times of a run. A zero-initialised sample is empty. */
struct queue_sample {
    usec first_submit, last_submit;
    struct sum service, squared_service, gpu_seconds;
};

/* Adds a job to the sample, if it is done and held GPUs. */
void queue_sample_add(struct queue_sample *sample, const struct job_result *result);

/* A field is NaN where the model has no answer. */
struct queue_prediction {
    double load;    /* the offered load, where 1 saturates the cluster */
    double servers; /* k: how many average jobs the cluster runs at once */
    double wait;    /* the mean wait in seconds; NaN from load 1 on */
};

struct queue_prediction queue_predict(const struct queue_sample *sample, double cluster_gpus);

#endif
