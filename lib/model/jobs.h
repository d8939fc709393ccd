/* A jobs table: plain data, validated and independent of any cluster. It is constant once
 * loaded; model/open_workload.h adds jobs to a copy. */
#ifndef MODEL_JOBS_H
#define MODEL_JOBS_H

#include "base/intern_table.h"
#include "model/layout.h"
#include "table/reader.h"
#include "table/writer.h"

#define MAX_JOBS 20000000
#define WHOLE_GPU 1000000 /* shares of a GPU are counted in millionths */

/* What a job asks for. Jobs that ask for the same have one request between them. */
struct job_request {
    int64_t cpu_milli, memory_mb;  /* the whole job's; 0 if not given */
    int64_t param_servers;         /* num_ps */
    double required_rate;          /* steps per second that an inference service needs, or 0 */
    int32_t gpus;                  /* GPUs touched: 1 for a fraction, 0 for a CPU job */
    int32_t share;                 /* of each of them */
    int32_t batch_size;            /* 0 if not given */
    int32_t min_gpus, max_gpus;    /* of an elastic job; 0 if not given */
    int32_t nodes, gpus_per_node;  /* its shape, as given; 0 if not given */
    uint32_t model;                /* in jobs.models; names are NO_NAME if not given */
    uint32_t gpu_types;            /* in jobs.type_names: the whole cell, `a100|h100` */
    uint32_t ran_on;               /* in jobs.type_names */
    uint32_t partition;            /* in jobs.partitions */
    struct parallel_layout layout; /* tp, pp, cp, ep and precision, as given */
    uint8_t has_steps, has_duration;
    uint8_t spans_types; /* its GPUs may be of several types */
    uint8_t exclusive;   /* no other job may be on its nodes */
};

/* Times that were not given are TIME_NONE. */
struct job_spec {
    usec submit_time, duration, estimate, deadline, recorded_start;
    double steps, weight, priority;
    uint32_t request;
    uint32_t user, entity, class_name; /* in jobs.users, .entities and .classes, or NO_NAME */
    uint32_t line;                     /* in the input, for messages */
    uint32_t index;                    /* in jobs.specs */
    const char *row; /* private to lib/model: the id and the cells that pass through */
};

struct jobs {
    const char *source;     /* the table's name, for messages */
    struct job_spec *specs; /* in input order */
    size_t count;
    struct job_request *requests;
    size_t request_count;
    struct intern_table models, type_names, partitions, users, entities, classes;
    /* Job j comes after the jobs after[after_start[j]] to after[after_start[j + 1] - 1]. There is
     * no cycle. Both are NULL when no job has a dependency. */
    uint32_t *after_start, *after;
    const char **columns; /* all of the input's, in its order */
    int column_count;
    int other_count;             /* the columns that pass through */
    size_t ignored_cancel_times; /* the cancel_time of so many first jobs has no effect */
    struct arena arena;
};

enum {
    JOBS_WITHOUT_WORK = 1, /* a job need not have a duration or steps */
    JOBS_UNDATED = 2,      /* a job may lack a submit_time although the others have dates */
};

/* A table without a job is an error. */
MUST_USE bool jobs_read(struct jobs *jobs, struct table_source source, unsigned flags,
                        struct diag *diag);
/* What a table that follows earlier ones needs to know of them. */
struct jobs_sequel {
    const struct intern_table *earlier; /* ids that `after` may name; jobs.after leaves them out */
    const char *id_prefix;              /* without a job_id column, ids are this and a number */
    size_t first_id;                    /* the first such number */
    usec now;                           /* the submit time of a job that gives none */
    bool merged;                        /* its rows are of several tables, each read before */
};
/* A table that follows earlier ones. Only num_gpus is required. */
MUST_USE bool jobs_read_sequel(struct jobs *jobs, struct table_source source,
                               const struct jobs_sequel *sequel, struct diag *diag);
/* A table of commands to run. Only `command` is required; num_gpus is 1 without its column. */
MUST_USE bool jobs_read_commands(struct jobs *jobs, struct table_source source,
                                 const struct jobs_sequel *sequel, struct diag *diag);
void jobs_free(struct jobs *jobs);

const char *job_id(const struct job_spec *spec);
/* The column's place in jobs.columns, or NO_COLUMN. */
int jobs_column(const struct jobs *jobs, const char *name);

static inline bool jobs_have_column(const struct jobs *jobs, const char *name)
{
    return jobs_column(jobs, name) != NO_COLUMN;
}

/* Whether there are jobs and their table has no such column. An empty table may still gain it. */
static inline bool jobs_lack_column(const struct jobs *jobs, const char *name)
{
    return jobs->count && !jobs_have_column(jobs, name);
}
/* The job's text in jobs.columns[column], in `buffer`, which has job_cell_bytes. */
const char *job_cell(const struct jobs *jobs, const struct job_spec *spec, int column,
                     char *buffer);
size_t job_cell_bytes(const struct job_spec *spec);
/* When the job is withdrawn, or TIME_NEVER. `column` is that of cancel_time, and `buffer` is as for
 * job_cell. */
usec job_cancel_time(const struct jobs *jobs, const struct job_spec *spec, int column,
                     char *buffer);
/* Sets cells[i] to the job's text in jobs.columns[i], with numbers and times in plain form. */
MUST_USE bool job_cells(const struct jobs *jobs, const struct job_spec *spec, struct arena *arena,
                        const char **cells);

/* Passing input columns through to a per-job output. job_id, submit_time and num_gpus are the
 * output's own business; these write all the others. `taken` is the NULL-terminated list of the
 * output's own columns: an input column of the same name becomes input_NAME. */
bool job_column_passes_through(const char *name);
void jobs_write_other_names(const struct jobs *jobs, const char *const *taken,
                            struct writer *writer);
void job_write_other_cells(const struct jobs *jobs, const struct job_spec *spec,
                           struct writer *writer);

/* num_gpus as the table gives it. */
static inline double request_gpus(const struct job_request *request)
{
    return request->gpus * ((double)request->share / WHOLE_GPU);
}

#endif
