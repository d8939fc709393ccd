/* Where the jobs of every format go. It decides which are kept, makes their ids unique, and holds
 * their rows, beyond a few megabytes in a temporary file, until the input is known to be good. */
#ifndef IMPORT_JOB_SINK_H
#define IMPORT_JOB_SINK_H

#include "model/jobs.h"

struct import;

enum { MAX_REMARKS = 8 };

/* Start from new_job(). Texts may be NULL; what is not known is TIME_NONE or NaN. */
struct imported_job {
    const char *id; /* NULL: its position */
    usec submit_time, start_time, duration, estimate;
    double gpus, cpus, memory_gb, steps, batch_size, weight, priority, slo;
    const char *user, *entity, *class_name, *partition, *gpu_types, *ran_on, *model, *state, *name;
    bool may_repeat; /* a row with the same id and times is the same job, as in joined exports */
    const char *remarks[MAX_REMARKS]; /* counted if the job is kept */
    size_t remark_count;
};

struct job_sink {
    size_t count;
    uint32_t used_columns;
    usec first_submit, last_submit;
    char *block; /* rows, as CSV cells that each end in a NUL */
    size_t block_bytes, block_capacity, spilled_blocks;
    int spill_fd;
    uint64_t *seen; /* hashes of ids, and of ids with their times; 0 is empty */
    size_t seen_count, seen_slots;
    struct intern_table reused_ids;
    uint32_t *reuses;
    size_t reuse_capacity;
};

struct imported_job new_job(void);
void job_remark(struct imported_job *job, const char *remark);
/* Moves submit_time to when a held job could first have started, unless the user says not to. */
void job_release(const struct import *import, struct imported_job *job, usec eligible);
/* Keeps the job, or counts why not. */
MUST_USE bool import_job(struct import *import, struct imported_job *job);
/* The same for a job whose duration is from its start_time to `end_time`, which is TIME_NONE if it
 * had not ended. */
MUST_USE bool import_job_until(struct import *import, struct imported_job *job, usec end_time);

/* Leaves out the columns that no job fills. */
MUST_USE bool job_sink_write(struct job_sink *sink, struct writer *writer, struct diag *diag);
void job_sink_free(struct job_sink *sink);

#endif
