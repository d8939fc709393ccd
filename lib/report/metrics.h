/* The metrics of a group of job results, as metrics(1) defines them. */
#ifndef REPORT_METRICS_H
#define REPORT_METRICS_H

#include "report/calendar.h"

enum metric {
    METRIC_JOBS,
    METRIC_NOT_DONE,
    METRIC_AVG_JCT,
    METRIC_P50_JCT,
    METRIC_P95_JCT,
    METRIC_P99_JCT,
    METRIC_AVG_WAIT,
    METRIC_MAKESPAN,
    METRIC_AVG_SLOWDOWN,
    METRIC_UTILIZATION,
    METRIC_JAIN,
    METRIC_WORST_FTF,
    METRIC_DEADLINE_MISS_RATE,
    METRIC_PREEMPTIONS,
    METRIC_COST,
    METRIC_ENERGY_KWH,
    METRIC_FAILURES,
    METRIC_LOST_TIME,
    METRIC_CONFLICTS,
    METRIC_GOODPUT,
    METRIC_CARBON_KG,
    METRIC_SERVED_ON_TARGET,
    METRIC_P50_WAIT,
    METRIC_P95_WAIT,
    METRIC_P99_WAIT,
    METRIC_MAX_WAIT,
    METRIC_GPU_HOURS,
    METRIC_IDLE_GPUS,
    METRIC_OWNED_COST,
    METRIC_COUNT,
};

/* Whether the metric is computed and written only on request. */
static inline bool metric_is_extra(int metric)
{
    return metric >= METRIC_P50_WAIT && metric < METRIC_COUNT;
}

/* Whether the metric gets a column only in a table in which it has a value. */
static inline bool metric_is_optional(int metric)
{
    return metric >= METRIC_FAILURES && !metric_is_extra(metric);
}

struct metric_info {
    const char *name;  /* its column's name */
    const char *title; /* its title on an axis */
    bool is_time;      /* its values are seconds */
};

extern const struct metric_info metric_infos[METRIC_COUNT];

/* Returns the metric of that name, or METRIC_COUNT if there is none. */
enum metric metric_named(const char *name);
/* Finds the metric that `flag` names. An unknown one is an error that suggests the nearest. */
MUST_USE bool metric_parse(enum metric *metric, const char *flag, const char *name,
                           struct diag *diag);
/* Whether a comma list of columns, which may be NULL, names an extra metric. */
bool list_names_extra_metric(const char *list);

/* One row of a results table. Unknown times are TIME_NONE, unknown numbers NaN. */
struct job_result {
    bool done;
    bool rejected; /* or cancelled before it was due, so that it was never in the queue either */
    bool service;  /* the row is an inference service, and no job */
    usec submit_time, start_time, end_time, deadline, recorded_start, recorded_wait;
    double jct, wait_time, ideal_time; /* seconds */
    double num_gpus, gpu_seconds, ftf, preemptions, cluster_gpus, cost, energy_kwh;
    double failures, lost_time, conflicts, max_gpus;
    double useful_gpu_seconds, carbon_kg;        /* the columns of those names */
    double offered_requests, on_target_requests; /* of a service */
};

/* Whether the job held GPUs and was left unfinished. The results do not say until when it ran. */
static inline bool result_is_open(const struct job_result *result)
{
    return !result->done && result->end_time == TIME_NONE && result->gpu_seconds > 0;
}

/* A sum that skips NaN. */
struct sum {
    double total;
    size_t count;
};

static inline void sum_add(struct sum *sum, double number)
{
    if (!isnan(number)) {
        sum->total += number;
        sum->count++;
    }
}

static inline double sum_total(struct sum sum)
{
    return sum.count ? sum.total : NAN;
}

static inline double sum_mean(struct sum sum)
{
    return sum.count ? sum.total / (double)sum.count : NAN;
}

/* The time from the first submit to the last end. A zero-initialised span is empty. */
struct span {
    usec first_submit, last_end;
    bool has_submit, has_end;
    bool open; /* result_is_open holds for one of its jobs */
};

/* Widens the span to include a job. */
void span_add(struct span *span, const struct job_result *result);
/* Returns the span's length, or NaN if either end is unknown. */
double span_seconds(const struct span *span);

/* The running sums from which metrics are computed. Zero-initialised sums hold no job. */
struct metric_sums {
    double *jcts; /* the JCT of each job done, for the percentiles */
    size_t done, capacity, not_done;
    double *waits; /* the wait of each job done, if keeps_waits */
    size_t wait_count, wait_capacity;
    bool keeps_waits;
    struct span span;
    struct sum jct, wait, slowdown;
    struct sum service_rate, squared_service_rate; /* 1 / slowdown, for Jain's index */
    struct sum missed; /* 1 for each deadline missed, 0 for each one met */
    struct sum gpu_seconds, preemptions, cost, energy, failures, lost_time, conflicts;
    struct sum useful, useful_of;  /* useful GPU-seconds, and all those of the same jobs */
    struct sum carbon;             /* in kilograms */
    struct sum offered, on_target; /* the services' requests */
    size_t without_cost;           /* rows that held GPUs and have no cost */
    size_t without_energy;         /* and those that have no energy */
    double worst_ftf;              /* the largest finish-time fairness ratio, if has_ftf */
    bool has_ftf;
};

/* Adds a job, or what a service held and cost. Returns false when out of memory. */
MUST_USE bool metric_sums_add(struct metric_sums *sums, const struct job_result *result);
/* Adds a service's requests, which count whatever the window. A job adds nothing. */
void metric_sums_add_requests(struct metric_sums *sums, const struct job_result *result);

/* What the cluster offered a group during the time that is measured, and what became of it. */
struct period_use {
    double seconds;    /* the length of that time */
    double offered;    /* GPU-seconds that the cluster had; NaN if unknown */
    double held;       /* GPU-seconds that the group held; NaN if unknown */
    double idle;       /* GPU-seconds that lay idle while a job waited; NaN if unknown */
    double owned_cost; /* the price of `offered`; NaN if unknown */
};

/* Computes the metrics. One without data is NaN. */
void metric_sums_finish(struct metric_sums *sums, struct period_use use,
                        double values[METRIC_COUNT]);
void metric_sums_free(struct metric_sums *sums);

/* The jobs of a group that count. */
struct window {
    size_t first, last;   /* their positions from 0, both included */
    struct period period; /* when they were submitted */
};

#define WHOLE_WINDOW ((struct window){0, SIZE_MAX, ALL_TIME})

/* Parses FIRST:LAST, either of which may be left out. */
MUST_USE bool window_parse(struct window *window, const char *text, struct diag *diag);

static inline bool window_has(struct window window, size_t position, usec submit_time)
{
    return position >= window.first && position <= window.last &&
           (period_has(window.period, submit_time) || !period_is_bounded(window.period));
}

static inline bool window_is_whole(struct window window)
{
    return !window.first && window.last == SIZE_MAX && !period_is_bounded(window.period);
}

/* The time over which a window's use of the cluster is measured, from the span of the whole run and
 * that of the jobs in the window. */
struct period window_period(struct window window, const struct span *whole,
                            const struct span *counted);

#endif
