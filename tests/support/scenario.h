/* Inputs for tests of policies and placers: written out, or random from a seed. Any failure fails
 * the running test. */
#ifndef SUPPORT_SCENARIO_H
#define SUPPORT_SCENARIO_H

#include "audit.h"
#include "check.h"

/* What a random scenario has beyond gangs with durations on one pool. */
enum feature {
    WITH_TYPES = 1 << 0,      /* up to three GPU types, and gpu_types */
    WITH_NODES = 1 << 1,      /* of 1 to 8 GPUs, in racks, some of them slow */
    WITH_MODELS = 1 << 2,     /* steps, and rates that are spread, paired or 0 */
    WITH_HOSTS = 1 << 3,      /* CPUs, memory and CPU jobs */
    WITH_FRACTIONS = 1 << 4,  /* of a GPU, and MIG */
    WITH_PARTITIONS = 1 << 5, /* that overlap */
    WITH_AFTER = 1 << 6,
    WITH_OVERHEAD = 1 << 7,
    WITH_OVERSIZED = 1 << 8, /* jobs that are too large */
    WITH_EVERYTHING = (1 << 9) - 1,
    /* These are apart from everything. */
    WITH_ELASTIC = 1 << 9, /* min_gpus and max_gpus */
    WITH_OUTAGES = 1 << 10,
    WITH_DELAYS = 1 << 11,           /* after_delay */
    IN_SUBMIT_ORDER = 1 << 12,       /* the rows are sorted, so no job comes after a later one */
    WITH_DISTINCT_SUBMITS = 1 << 13, /* for IN_SUBMIT_ORDER: no two jobs arrive together */
    WITH_PLAIN_JOBS = 1 << 14,       /* no job asks for the cluster's CPUs, memory or partitions */
    WITH_DRAINS = 1 << 15,
    WITH_POWER_CAP = 1 << 16,
    WITH_CONTENTION = 1 << 17,   /* and parameter servers */
    WITH_LIMITS = 1 << 18,       /* of random kinds and scopes */
    WITH_QUOTAS = 1 << 19,       /* with limits on borrowing and lending */
    WITH_RESTARTS = 1 << 20,     /* --preempted restart, with checkpoints */
    WITH_RESERVATIONS = 1 << 21, /* and half of the jobs have no estimate */
    WITH_SHAPES = 1 << 22,       /* nodes and gpus_per_node */
    WITH_SPANNING = 1 << 23,     /* span_types, for gangs of up to 16 */
    /* In place of WITH_PARTITIONS: two that share no node, each with two smaller ones inside. */
    WITH_NESTED_PARTITIONS = 1 << 24,
    WITH_EXCLUSIVE = 1 << 25,
    WITH_NODE_LIMITS = 1 << 26, /* in place of WITH_LIMITS */
};

struct scenario {
    struct cluster cluster;
    struct throughputs throughputs;
    struct jobs jobs;
    struct workload workload;
    const char *jobs_text;                    /* the table that `jobs` was read from */
    struct workload_options workload_options; /* what `workload` was bound with */

    /* These three may be changed between runs. */
    struct sched_config config;
    struct sim_options options;
    bool without_timeline; /* for scenario_start */

    /* The last run. */
    struct outcome *outcomes;
    char *timeline; /* its text; NULL after scenario_run */
    size_t timeline_bytes;
    unsigned traits;    /* what the auditor expects of its policy */
    usec *cancel_times; /* by job; TIME_NEVER for one that was not cancelled */

    struct diag diag;
    struct arena arena;
    char label[64];      /* names the scenario in a failure's message */
    struct jobs no_jobs; /* for scenario_start_empty */
    struct workload empty_workload;
    int files[8], file_count;
};

/* `cluster` is a shorthand or the text of a table. `throughputs` may be NULL. */
void scenario_of(struct scenario *scenario, const char *cluster, const char *jobs,
                 const char *throughputs);
/* Binds the workload anew. A path with a newline in it is the table itself. */
void scenario_rebind(struct scenario *scenario, struct workload_options options);
/* Replaces the jobs, and binds the workload anew. */
void scenario_set_jobs(struct scenario *scenario, const char *jobs);
/* Some 40 jobs, in whole seconds so that events coincide, with users, entities, weights, classes,
 * estimates, deadlines and prices. */
void scenario_random(struct scenario *scenario, uint64_t seed, unsigned features);
/* How many seeds to try: `usual`, unless SEEDS in the environment asks for a longer search. */
uint64_t scenario_seeds(uint64_t usual);
void scenario_free(struct scenario *scenario);

/* Formats a text that lasts until scenario_free. */
char *scenario_text(struct scenario *scenario, const char *format, ...) PRINTF_LIKE(2, 3);
/* A file with this text, which lasts until scenario_free. */
const char *scenario_file(struct scenario *scenario, const char *text);

/* Runs to the end without a timeline, and fills the outcomes. */
void scenario_run(struct scenario *scenario, const char *policy, const char *placer);
/* Runs to the end with a timeline, and calls scenario_check. */
void scenario_audit(struct scenario *scenario, const char *policy, const char *placer);

/* Starts a run that the test steps itself. */
struct sim *scenario_start(struct scenario *scenario, const char *policy, const char *placer);
/* Starts a run without jobs. The test must submit all of the scenario's jobs, in their order. */
struct sim *scenario_start_empty(struct scenario *scenario, const char *policy, const char *placer);
/* Cancels a job now, and notes that for the auditor. */
void scenario_cancel(struct scenario *scenario, struct sim *sim, uint32_t job);
/* Runs to the end, fills the outcomes and the timeline, and frees `sim`. */
void scenario_finish(struct scenario *scenario, struct sim *sim);
/* What the auditor must know of the scenario and its last run. */
struct audit_inputs scenario_audit_inputs(const struct scenario *scenario);
/* Audits the last run's timeline, and checks that the outcomes agree with it and that no job is
 * left unfinished. */
void scenario_check(struct scenario *scenario);

/* Checks the last run's start or end times, written in seconds as "0 10 -", with - for none. */
#define CHECK_STARTS(scenario, expected) CHECK_TEXT(scenario_times(scenario, false), expected)
#define CHECK_ENDS(scenario, expected) CHECK_TEXT(scenario_times(scenario, true), expected)
const char *scenario_times(struct scenario *scenario, bool ends);
double scenario_avg_jct(const struct scenario *scenario); /* of the jobs done, in seconds */

#endif
