/* What a past run shows of interference: for each job, its mean speed, and who was beside it. */
#ifndef TRAIN_HISTORY_H
#define TRAIN_HISTORY_H

#include "model/workload.h"

enum { SNAPSHOTS = 4, SNAPSHOT_ROWS = 8 };

/* A job is seen at SNAPSHOTS instants that are spread evenly over its time on GPUs. */
struct observation {
    float speed; /* relative to its speed alone and packed */
    int snapshot_count;
    int row_counts[SNAPSHOTS]; /* by snapshot */
    float *rows[SNAPSHOTS];    /* by snapshot: a row of REWARD_FEATURES for each of its nodes */
};

struct speed_history {
    struct observation *observations;
    size_t count;
};

/* Reads the timeline of a run, whose results are the workload's jobs. The history lives in `arena`.
 */
MUST_USE bool history_read(struct speed_history *history, struct table_source timeline,
                           const struct workload *workload, const uint8_t *job_types,
                           struct arena *arena, struct diag *diag);

#endif
