/* Alibaba's 2023 "openb" pods and nodes. A running pod has a deletion time too, so it counts. */
#include "trace/import/format.h"

#include "model/fields.h"

enum {
    NAME,
    CPU_MILLI,
    MEMORY_MIB,
    GPUS,
    GPU_MILLI,
    TYPES,
    QOS,
    PHASE,
    CREATED,
    DELETED,
    SCHEDULED
};
enum { NODE_MODEL = GPUS + 1 };
static const char *const pod_columns[] = {"name",    "cpu_milli", "memory_mib",
                                          "num_gpu", "gpu_milli", NULL};
static const char *const node_columns[] = {"sn", "cpu_milli", "memory_mib", "gpu", "model", NULL};

static bool read_amounts(struct table *table, const int *at, double *cpus, double *memory_gb,
                         double *gpus)
{
    bool read = table_number(table, at[CPU_MILLI], NON_NEGATIVE, cpus) &&
                table_number(table, at[MEMORY_MIB], NON_NEGATIVE, memory_gb) &&
                table_number(table, at[GPUS], NON_NEGATIVE | REQUIRED, gpus);
    *cpus /= MILLI_PER_CPU;
    *memory_gb /= MB_PER_GB;
    return read;
}

static bool read_pod(struct import *import, struct table *table, const int *at, void *context)
{
    (void)context;
    struct imported_job job = new_job();
    double milli = 1000;
    usec end = TIME_NONE;
    job.id = table_text(table, at[NAME]);
    job.gpu_types = table_text(table, at[TYPES]);
    job.class_name = table_text(table, at[QOS]);
    job.state = table_text(table, at[PHASE]);
    if (!read_amounts(table, at, &job.cpus, &job.memory_gb, &job.gpus) ||
        !table_number(table, at[GPU_MILLI], NON_NEGATIVE, &milli) ||
        !table_time(table, at[CREATED], NON_NEGATIVE | (at[CREATED] == NO_COLUMN ? 0 : REQUIRED),
                    &job.submit_time) ||
        !table_time(table, at[SCHEDULED], NON_NEGATIVE, &job.start_time) ||
        !table_time(table, at[DELETED], NON_NEGATIVE, &end))
        return false;
    if (job.gpus == 1)
        job.gpus = milli / 1000;
    if (!strcasecmp(job.state, "Running") && end != TIME_NONE)
        job_remark(&job, "were in the phase Running, and count up to their deletion_time");
    if (at[SCHEDULED] != NO_COLUMN)
        return import_job_until(import, &job, end);
    job_remark(&job, "have no times, so they serve place but not simulate");
    return import_job(import, &job);
}

static bool read_pods(struct import *import)
{
    static const char *const optional[] = {
        "gpu_spec", "qos", "pod_phase", "creation_time", "deletion_time", "scheduled_time", NULL};
    return import_columns(import, optional, read_pod);
}

static bool read_node(struct import *import, struct table *table, const int *at, void *context)
{
    (void)context;
    struct imported_node node = {
        .name = table_text(table, at[NAME]), .cpus = NAN, .memory_gb = NAN};
    double gpus = 0;
    return read_amounts(table, at, &node.cpus, &node.memory_gb, &gpus) &&
           import_plain_node(import, &node, table_text(table, at[NODE_MODEL]), gpus);
}

static bool read_nodes(struct import *import)
{
    return import_columns(import, NULL, read_node);
}

const struct format openb_format = {"openb", "jobs", "Alibaba 2023, openb_pod_list", pod_columns,
                                    .read = read_pods};
const struct format openb_nodes_format = {"openb-nodes", "cluster", "Alibaba 2023, openb_node_list",
                                          node_columns, .read = read_nodes};
