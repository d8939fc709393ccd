/* Possible futures of a site that was dumped with a live queue. Each is a jobs table: the jobs that
 * run or wait, with run times drawn from the site's history, and arrivals drawn from it too. */
#ifndef TRACE_FUTURES_H
#define TRACE_FUTURES_H

#include "model/jobs.h"

/* Which past jobs a job's run time is drawn from, the most alike first. */
enum futures_pool { POOL_USER_AND_LIMIT, POOL_LIMIT, POOL_ALL, FUTURES_POOLS };

struct futures {
    const struct jobs *jobs;
    usec now;          /* the dump's time */
    uint32_t *waiting; /* the jobs that are pending or not yet submitted, in input order */
    size_t waiting_count;

    /* The rest is private. */
    uint8_t *roles;           /* by job */
    usec *elapsed;            /* by job: how long it has run, or TIME_NONE if it has not started */
    struct past_job *history; /* the jobs submitted before `now`, by submit time */
    struct run_sample *samples[FUTURES_POOLS];
    size_t history_count, sample_count;
    usec first_end; /* the earliest recorded_end before `now`, or TIME_NONE */
    struct intern_table live_ids;
    struct arena arena;
};

/* The jobs are borrowed. Free the result whether or not this succeeds. */
MUST_USE bool futures_init(struct futures *futures, const struct jobs *jobs, usec now,
                           struct diag *diag);
/* Writes the future of that seed and number, with arrivals for `horizon`, or for as long as
 * the history is. Its first rows are the
 * waiting jobs, in their order. False when out of memory. */
MUST_USE bool futures_write(const struct futures *futures, uint64_t seed, uint64_t number,
                            usec horizon, struct writer *writer);
void futures_free(struct futures *futures);

#endif
