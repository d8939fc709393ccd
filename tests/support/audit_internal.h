/* Shared by the auditor's files. */
#ifndef SUPPORT_AUDIT_INTERNAL_H
#define SUPPORT_AUDIT_INTERNAL_H

#include "audit.h"

#include <string.h>

/* One row of the timeline. */
struct audit_row {
    uint32_t job, node;
    const struct gpu_group *gpu_group; /* NULL for a CPU job or a parameter server */
    int64_t gpu;                       /* numbered across the cluster; -1 for none */
    usec start, end;
    double share;
    uint32_t partner; /* the job with which it shares a whole GPU, or NO_NAME */
};

/* A job's rows of one start and end. */
struct audit_run {
    uint32_t job;
    usec start, end;
    const struct audit_row *rows; /* by GPU */
    int size;                     /* how many; for a CPU job, one for each node */
    int param_servers;            /* rows that lie just before `rows` */
    bool continues;               /* the job's previous run ends as this starts, on the same GPUs */
};

struct auditor {
    const struct audit_inputs *in;
    const struct jobs *jobs;
    const struct cluster *cluster;
    struct audit_row *rows;
    size_t row_count, row_capacity;
    struct audit_run *runs; /* by job, and then by time */
    size_t run_count;
    struct audited_job *audited;
    struct arena arena;
    struct diag *diag;
};

/* The runs that are under way just after the events of one instant. */
struct audit_instant {
    usec now, next;                /* nothing changes between these times */
    const struct audit_run **runs; /* has room for one more */
    size_t count;
};

#define AUDIT_FAULT(a, job, time, what)                                                            \
    fail((a)->diag, "job %s at %.6f: %s", job_id(&(a)->jobs->specs[job]), to_seconds(time), what)

static inline const struct job_request *audit_request(const struct auditor *a, uint32_t job)
{
    return &a->jobs->requests[a->jobs->specs[job].request];
}

/* How many nodes a run of that size must have; 0 for any number. */
static inline int audit_shape_nodes(const struct auditor *a, const struct job_request *request,
                                    int size)
{
    if (a->cluster->pooled || a->in->flags->ignore_shapes)
        return 0;
    return request->gpus_per_node ? size / request->gpus_per_node : request->nodes;
}

/* The timeline's rows for the request: one for each GPU, or for a CPU job each node. */
static inline double audit_units(const struct auditor *a, const struct job_request *request)
{
    return request->gpus ? request->gpus : fmax(1, audit_shape_nodes(a, request, 0));
}

static inline bool audit_may_span(const struct auditor *a, const struct job_request *request)
{
    return request->spans_types || a->in->flags->span_types;
}

static inline bool audit_is_exclusive(const struct auditor *a, uint32_t job)
{
    return audit_request(a, job)->exclusive && !a->cluster->pooled;
}

/* How many of the rows are on the node. */
static inline int audit_rows_on(const struct audit_row *rows, int count, uint32_t node)
{
    int here = 0;
    for (int i = 0; i < count; i++)
        here += rows[i].node == node;
    return here;
}

static inline usec audit_cancel_time(const struct auditor *a, uint32_t job)
{
    return a->in->cancel_times ? a->in->cancel_times[job] : TIME_NEVER;
}

/* Whether an entity's path is `ancestor` or lies below it. */
static inline bool audit_is_inside(const char *path, const char *ancestor)
{
    size_t length = strlen(ancestor);
    return !strncmp(path, ancestor, length) && (!length || !path[length] || path[length] == '/');
}

static inline bool audit_has_contention(const struct auditor *a)
{
    enum contention setting = a->in->options.contention;
    return setting == CONTENTION_AUTO ? jobs_have_column(a->jobs, "num_ps")
                                      : setting == CONTENTION_ON;
}

/* audit_nodes.c */

/* Whether the node is in the request's partition. */
bool audit_may_use_node(const struct auditor *a, const struct job_request *request, uint32_t node);
/* Whether the request's gpu_types allow the type. */
bool audit_may_use_type(const struct auditor *a, const struct job_request *request, int type);
/* Whether the outages table has the node down, or with `drain` draining, at that time. */
bool audit_is_out(const struct auditor *a, uint32_t node, bool drain, usec time);
/* Checks that no GPU is over-booked, and sets each row's partner. Reorders the rows. */
bool audit_gpus(struct auditor *a);
/* Checks the CPUs and memory of each node, and that an exclusive job is alone there. Reorders the
 * rows. */
bool audit_hosts(struct auditor *a);
/* The number of distinct nodes among the rows. */
int audit_count_nodes(const struct audit_row *rows, int count);
/* Checks the size and shape of a run, and that the job may use its GPUs and nodes. */
bool audit_placement(struct auditor *a, const struct audit_run *run);

/* audit_reservations.c */

/* Whether the job names a reservation. */
bool audit_names_reservation(const struct auditor *a, uint32_t job);
/* Whether a reservation on the node is open at that time, or opens later. */
bool audit_is_reserved_from(const struct auditor *a, uint32_t node, usec time);
/* Checks a run against the advance reservations. */
bool audit_reservations(struct auditor *a, const struct audit_run *run);

/* audit_work.c */

/* The job's steps per second alone, or NaN if the throughput table does not know its model. */
double audit_table_rate(const struct auditor *a, uint32_t job, int type, bool spread);
/* Follows one job through its runs, and fills its entry of `audited`. The jobs that it comes after
 * by after_delay must have been followed already. */
bool audit_work(struct auditor *a, const struct audit_run *runs, size_t count);

/* audit_limits.c */

/* The longest that the limits let the run's job stay there after `used` elsewhere, or TIME_NEVER.
 */
usec audit_wall_time(const struct auditor *a, const struct audit_run *run, usec used);
/* Whether the run's nodes count against one of the job's limits on nodes. */
bool audit_shares_node_limit(const struct auditor *a, const struct audit_run *run, uint32_t job);
/* The limit, quota or cap that the runs pass together, in words, or NULL. Only those that count
 * `run`, which is one of them, are looked at. */
const char *audit_passed_limit(const struct auditor *a, const struct audit_instant *instant,
                               const struct audit_run *run);
/* Whether that many GPUs like those of the group would exceed the power cap of an idle cluster. */
bool audit_draws_too_much(const struct auditor *a, const struct gpu_group *group, int gpus);

/* audit_waiting.c */

/* Checks the policy's promises at one instant. `owed` has an entry per job, which starts at 0. */
bool audit_waiting(struct auditor *a, struct audit_instant *instant, double *owed);

#endif
