/* Where the jobs of every format go. It decides which are kept, makes their ids unique, and holds
 * their rows, beyond a few megabytes in a temporary file, until the input is known to be good. */
#ifndef IMPORT_JOB_SINK_H
#define IMPORT_JOB_SINK_H

#include "base/hash_index.h"
#include "trace/import/job_rows.h"

struct import;

/* The jobs of one import. Start with all zeros. */
struct job_sink {
    struct job_rows rows;           /* the kept jobs */
    usec first_submit, last_submit; /* the range of their submit times */
    struct hash_index seen;         /* 64-bit hashes of ids, and of ids with their times */
    size_t seen_count;              /* of `seen` */
    struct intern_table clusters;   /* the clusters that the jobs name */
    struct intern_table reused_ids; /* the ids that have come more than once */
    uint32_t *reuses;               /* by reused id: the last number that was appended to it */
    size_t reuse_capacity;          /* of `reuses` */
    struct intern_table unfinished; /* hashes of the runs that were kept before they had ended */
    struct snapshot *snapshots;     /* by unfinished run: the row that a later one may replace */
    size_t snapshot_capacity;       /* of `snapshots` */
    struct arena arena;             /* holds the snapshots' ids */
};

/* A job of which nothing is known yet. */
struct imported_job new_job(void);
/* Adds a remark, which must stay readable until the job has been imported. */
void job_remark(struct imported_job *job, const char *remark);
/* Moves submit_time to when a held job could first have started, unless the user says not to. */
void job_release(const struct import *import, struct imported_job *job, usec eligible);
/* Keeps the job, or counts why not. */
MUST_USE bool import_job(struct import *import, struct imported_job *job);
/* Calls import_job with the duration from the job's start_time to `end_time`, which is TIME_NONE if
 * it had not ended. */
MUST_USE bool import_job_until(struct import *import, struct imported_job *job, usec end_time);

/* Writes the jobs table. */
MUST_USE bool job_sink_write(struct job_sink *sink, struct writer *writer, struct diag *diag);
/* Frees the sink and its temporary file. */
void job_sink_free(struct job_sink *sink);

#endif
