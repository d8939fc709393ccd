/* The job and cluster files of the Tiresias simulator. A job's duration is its work: its
 * iterations are not steps of any throughput table, so they are left out. Later simulators add a
 * user, a deadline and a batch size. */
#include "trace/import/format.h"

enum { ID, GPUS, SUBMIT, DURATION, MODEL, USER, DDL, DEADLINE, BATCH_SIZE, JOB_COLUMNS };
enum { SWITCHES, NODES_PER_SWITCH, GPUS_PER_NODE, CPUS_PER_NODE, MEMORY_PER_NODE };
static const char *const job_columns[] = {"job_id", "num_gpu", "submit_time", "duration", NULL};
static const char *const cluster_columns[] = {"num_switch", "num_node_p_switch", "num_gpu_p_node",
                                              NULL};

static bool read_job(struct import *import, struct table *table, const int *at, void *context)
{
    static const char *const ignored[] = {"iterations", "iteration", "interval", NULL};
    (void)context;
    struct imported_job job = new_job();
    if (!import->account->kept && !import->account->skipped.rows)
        import_warn_of_unread(import, table, at, JOB_COLUMNS, ignored);
    job.user = table_text(table, at[USER]);
    if (!table_time(table, at[at[DDL] == NO_COLUMN ? DEADLINE : DDL], ANY_SIGN, &job.deadline) ||
        !table_number(table, at[BATCH_SIZE], NON_NEGATIVE, &job.batch_size))
        return false;
    if (job.deadline <= 0)
        job.deadline = TIME_NONE;
    if (job.batch_size != floor(job.batch_size) || job.batch_size > INT32_MAX)
        job.batch_size = NAN;
    job.id = table_text(table, at[ID]);
    job.model = table_text(table, at[MODEL]);
    return table_number(table, at[GPUS], NON_NEGATIVE | REQUIRED, &job.gpus) &&
           table_time(table, at[SUBMIT], NON_NEGATIVE | REQUIRED, &job.submit_time) &&
           table_duration(table, at[DURATION], REQUIRED, &job.duration) && import_job(import, &job);
}

static bool read_jobs(struct import *import)
{
    static const char *const optional[] = {"model_name", "user",       "ddl",
                                           "deadline",   "batch_size", NULL};
    return import_columns(import, optional, read_job);
}

static bool read_spec(struct import *import, struct table *table, const int *at, void *context)
{
    (void)context;
    char name[48], rack[32];
    struct imported_node node = {name, .rack = rack, .cpus = NAN, .memory_gb = NAN};
    int64_t switches = 0, nodes = 0;
    double gpus = 0;
    if (import->account->kept++)
        return import_fail(import, "a Tiresias cluster has one row");
    if (!table_integer(table, at[SWITCHES], POSITIVE | REQUIRED, &switches) ||
        !table_integer(table, at[NODES_PER_SWITCH], POSITIVE | REQUIRED, &nodes) ||
        !table_number(table, at[GPUS_PER_NODE], POSITIVE | REQUIRED, &gpus) ||
        !table_number(table, at[CPUS_PER_NODE], NON_NEGATIVE, &node.cpus) ||
        !table_number(table, at[MEMORY_PER_NODE], NON_NEGATIVE, &node.memory_gb) ||
        !gpu_counts_add(import, &node.gpus, "", 0, gpus))
        return false;
    if ((double)switches * (double)nodes > MAX_IMPORTED_NODES)
        return import_fail(import, "more than the limit of 1,000,000 nodes");
    for (int i = 0; i < switches * nodes; i++) {
        snprintf(name, sizeof name, "node-%d", i);
        snprintf(rack, sizeof rack, "switch-%d", i / (int)nodes);
        if (!import_node(import, &node))
            return false;
    }
    return true;
}

static bool read_cluster(struct import *import)
{
    static const char *const optional[] = {"num_cpu_p_node", "mem_p_node", NULL};
    return import_columns(import, optional, read_spec);
}

const struct format tiresias_format = {"tiresias", "jobs", "a job file of Tiresias", job_columns,
                                       .read = read_jobs};
const struct format tiresias_cluster_format = {"tiresias-cluster", "cluster",
                                               "a cluster_spec.csv of Tiresias", cluster_columns,
                                               .read = read_cluster};
