/* SenseTime's Helios and Shanghai AI Lab's Acme, which share their columns. The run time is
 * end - start, because the duration column of Acme's Kalos includes the wait. A virtual
 * cluster of Helios has GPUs of its own, so it is a partition. */
#include "trace/import/format.h"

enum { ID, USER, GPUS, STATE, SUBMIT, START, END, GROUP, CPUS, NODES, POD_MEMORY };
#define SHARED_COLUMNS "job_id", "user", "gpu_num", "state", "submit_time", "start_time", "end_time"
static const char *const helios_columns[] = {SHARED_COLUMNS, "vc", NULL};
static const char *const acme_columns[] = {SHARED_COLUMNS, "type", NULL};

static bool read_row(struct import *import, struct table *table, const int *at, void *context)
{
    (void)context;
    struct imported_job job = new_job();
    usec end = TIME_NONE;
    double nodes = NAN;
    job.id = table_text(table, at[ID]);
    job.user = table_text(table, at[USER]);
    job.state = table_text(table, at[STATE]);
    if (import->format->columns == helios_columns)
        job.entity = job.partition = table_text(table, at[GROUP]);
    else
        job.class_name = table_text(table, at[GROUP]);
    if (!table_number(table, at[GPUS], NON_NEGATIVE | REQUIRED, &job.gpus) ||
        !table_number(table, at[CPUS], NON_NEGATIVE, &job.cpus) ||
        !table_number(table, at[NODES], NON_NEGATIVE, &nodes) ||
        !table_number(table, at[POD_MEMORY], NON_NEGATIVE, &job.memory_gb) ||
        !import_not_serial(import, "submit_time", table_text(table, at[SUBMIT])) ||
        !table_time(table, at[SUBMIT], NON_NEGATIVE | REQUIRED, &job.submit_time) ||
        !table_time(table, at[START], NON_NEGATIVE, &job.start_time) ||
        !table_time(table, at[END], NON_NEGATIVE, &end))
        return false;
    job.memory_gb *= nodes;
    if (import->format->columns == acme_columns) /* its jobs ask for pods, one to a node */
        job.nodes = nodes;
    if (!strcasecmp(job.state, "RUNNING") || !strcasecmp(job.state, "SUSPENDED") ||
        !strcasecmp(job.state, "PENDING"))
        end = TIME_NONE;
    return import_job_until(import, &job, end);
}

static bool read_log(struct import *import)
{
    static const char *const optional[] = {"cpu_num", "node_num", "mem_per_pod_GB", NULL};
    return import_columns(import, optional, read_row);
}

const struct format helios_format = {"helios", "jobs", "Helios's cluster_log.csv", helios_columns,
                                     .read = read_log};
const struct format acme_format = {"acme", "jobs", "Acme's trace_seren.csv and trace_kalos.csv",
                                   acme_columns, .read = read_log};
