/* When generated jobs are submitted. Every pattern keeps the mean rate that it is given. */
#ifndef TRACE_ARRIVALS_H
#define TRACE_ARRIVALS_H

#include "base/arena.h"
#include "base/random.h"
#include "model/jobs.h"

/* How the gaps between submits are distributed. */
struct arrival_pattern {
    enum { POISSON, BURSTY, DAILY, AT_ONCE, AS_LOGGED } kind;
    double burst_size; /* the mean number of jobs in a burst */
    double swing;      /* how far the rate strays from its mean over a day, from 0 to 1 */
    double *gaps;      /* between a log's submits, as multiples of their mean */
    size_t gap_count;  /* of `gaps` */
};

/* Reads NAME[:KEY=VALUE]. `log` may be NULL, unless the pattern is to follow it. */
MUST_USE bool arrival_pattern_parse(struct arrival_pattern *pattern, const char *text,
                                    const struct jobs *log, struct arena *arena, struct diag *diag);
/* The name of the pattern at that position; NULL past the last. */
const char *arrival_pattern_name(size_t position);
/* A log's jobs per hour; infinite if they were all submitted at once. */
double logged_rate(const struct jobs *log);

/* A sequence of submit times. */
struct arrivals {
    const struct arrival_pattern *pattern; /* borrowed */
    struct rng rng;                        /* draws the gaps */
    double mean_gap;                       /* in seconds */
    double now;                            /* the next submit time, in seconds */
    size_t next_gap;                       /* the position in the pattern's `gaps` */
};

/* Begins a sequence at time 0. */
struct arrivals arrivals_start(const struct arrival_pattern *pattern, double jobs_per_hour,
                               struct rng rng);
/* The next submit time in seconds. The first is 0. */
double arrivals_next(struct arrivals *arrivals);

#endif
