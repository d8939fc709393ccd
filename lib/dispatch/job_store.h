/* All that a dispatcher knows of its jobs. It changes only by applying a record of the journal,
 * when that is written and when it is read back, so a restart finds the same. dispatch(1) lists
 * the records. Jobs are numbered in the order in which they were submitted. */
#ifndef DISPATCH_JOB_STORE_H
#define DISPATCH_JOB_STORE_H

#include "dispatch/journal.h"
#include "sim/sim.h"

/* A job on the same GPUs, with the same share of them. */
struct run_interval {
    uint32_t job;
    usec start, end; /* the second is TIME_NONE while it lasts */
    double share, speed;
    double price_per_hour, watts, idle_watts; /* of all its GPUs */
    /* Node, GPU and type, three texts for each; the last two are empty for a CPU job. */
    const char **places;
    size_t place_count;
    struct run_interval *next;
};

struct job_record {
    const char *id, *directory;
    const char **cells; /* see job_record_cell */
    size_t cell_count;
    const uint32_t *after;
    size_t after_count;
    usec submit_time;
    struct outcome outcome; /* without the run interval that lasts; failures counts failed tries */
    double work_done;       /* likewise; modelled, in ideal time */
    struct run_interval *interval; /* NULL unless it runs */
    int32_t launches;
    bool ended; /* with status unfinished, it was cancelled */
    bool retrying;
};

/* The last rate reported for a model, or for a job that has none under its id. */
struct reported_rate {
    struct measured_rate rate;
    bool of_model;
};

struct job_store {
    struct journal journal;
    struct job_record *jobs;
    size_t count, capacity;
    struct intern_table ids, columns, requests;
    uint32_t *ended; /* jobs, in the order of their ends */
    size_t ended_count, ended_capacity;
    struct run_interval *intervals, **intervals_end;
    struct reported_rate *rates;
    size_t rate_count, rate_capacity, rate_records;
    usec last_time;    /* of any record */
    usec wall_at_zero; /* time since 1970 when the run's clock read 0; TIME_NONE before it runs */
    usec clock_offset; /* the run's clock less the machine's steady one */
    struct arena arena;
    struct diag *diag;
};

/* It must not move, and is closed whether or not this succeeds. */
MUST_USE bool job_store_open(struct job_store *store, const struct state_dir *dir,
                             struct diag *diag);
void job_store_close(struct job_store *store);

/* The run's clock, which goes on while no dispatcher does. */
usec job_store_now(const struct job_store *store);
/* Starts it, if it has never run. */
MUST_USE bool job_store_start_clock(struct job_store *store);

/* "" if the job has none. */
const char *job_record_cell(const struct job_store *store, const struct job_record *record,
                            const char *column);
/* The record as it would be had its run interval ended at `now`. */
struct job_record job_record_as_of(const struct job_record *record, usec now);

/* Begins a record, whose other fields go to store->journal. */
struct journal *job_store_begin(struct job_store *store, const char *kind, usec time);
/* Its processes are gone or paused, and it is not done. */
MUST_USE bool job_store_stop(struct job_store *store, usec time, uint32_t job);
MUST_USE bool job_store_retry(struct job_store *store, usec time, uint32_t job, int exit_status);
/* `exit_status` is -1 for none. */
MUST_USE bool job_store_end(struct job_store *store, usec time, uint32_t job,
                            enum job_status status, int exit_status);
MUST_USE bool job_store_rate(struct job_store *store, usec time, struct reported_rate rate);
/* Stops whatever is recorded as running. */
MUST_USE bool job_store_stop_all(struct job_store *store, usec time);

/* job_store_records.c */
bool job_store_apply(void *store, const char *const *fields, size_t count);

#endif
