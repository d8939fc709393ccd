/* All that a dispatcher knows of its jobs. It changes only by applying a record of the journal,
 * when that is written and when it is read back, so a restart finds the same. dispatch(1) lists
 * the records. Jobs are numbered in the order in which they were submitted. */
#ifndef DISPATCH_LEDGER_H
#define DISPATCH_LEDGER_H

#include "dispatch/journal.h"
#include "sim/sim.h"

/* A job on the same GPUs, with the same share of them. */
struct spell {
    uint32_t job;
    usec start, end; /* the second is TIME_NONE while it lasts */
    double share, speed;
    double price_per_hour, watts, idle_watts; /* of all its GPUs */
    /* Node, GPU and type, three texts for each; the last two are empty for a CPU job. */
    const char **places;
    size_t place_count;
    struct spell *next;
};

struct entry {
    const char *id, *directory;
    const char **cells; /* see entry_cell */
    size_t cell_count;
    const uint32_t *after;
    size_t after_count;
    usec submit_time;
    struct outcome outcome; /* without the spell that lasts; failures counts failed tries */
    double work_done;       /* likewise; modelled, in ideal time */
    struct spell *spell;    /* NULL unless it runs */
    int32_t launches;
    bool ended; /* with status unfinished, it was cancelled */
    bool retrying;
};

/* The last rate reported for a model, or for a job that has none under its id. */
struct ledger_rate {
    struct measured_rate rate;
    bool of_model;
};

struct ledger {
    struct journal journal;
    struct entry *entries;
    size_t count, capacity;
    struct intern_table ids, columns, requests;
    uint32_t *ended; /* jobs, in the order of their ends */
    size_t ended_count, ended_capacity;
    struct spell *spells, **spells_end;
    struct ledger_rate *rates;
    size_t rate_count, rate_capacity, rate_records;
    usec last_time;    /* of any record */
    usec wall_at_zero; /* time since 1970 when the run's clock read 0; TIME_NONE before it runs */
    usec clock_offset; /* the run's clock less the machine's steady one */
    struct arena arena;
    struct diag *diag;
};

/* It must not move, and is closed whether or not this succeeds. */
MUST_USE bool ledger_open(struct ledger *ledger, const struct folder *folder, struct diag *diag);
void ledger_close(struct ledger *ledger);

/* The run's clock, which goes on while no dispatcher does. */
usec ledger_now(const struct ledger *ledger);
/* Starts it, if it has never run. */
MUST_USE bool ledger_start_clock(struct ledger *ledger);

/* "" if the job has none. */
const char *entry_cell(const struct ledger *ledger, const struct entry *entry, const char *column);
/* The entry as it would be had its spell ended at `now`. */
struct entry entry_as_of(const struct entry *entry, usec now);

/* Begins a record, whose other fields go to ledger->journal. */
struct journal *ledger_begin(struct ledger *ledger, const char *kind, usec time);
/* Its processes are gone or paused, and it is not done. */
MUST_USE bool ledger_stop(struct ledger *ledger, usec time, uint32_t job);
MUST_USE bool ledger_retry(struct ledger *ledger, usec time, uint32_t job, int exit_status);
/* `exit_status` is -1 for none. */
MUST_USE bool ledger_end(struct ledger *ledger, usec time, uint32_t job, enum job_status status,
                         int exit_status);
MUST_USE bool ledger_rate(struct ledger *ledger, usec time, struct ledger_rate rate);
/* Stops whatever is recorded as running. */
MUST_USE bool ledger_stop_all(struct ledger *ledger, usec time);

/* ledger_records.c */
bool ledger_apply(void *ledger, const char *const *fields, size_t count);

#endif
