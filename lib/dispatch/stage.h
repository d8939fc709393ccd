/* One scheduler over a fixed set of the job store's jobs, and the cues that drive it. What it
 * decides depends on the cues alone, so another stage with more jobs can be brought to the same
 * point. */
#ifndef DISPATCH_STAGE_H
#define DISPATCH_STAGE_H

#include "dispatch/submit.h"

struct cue {
    enum { CUE_HOME, CUE_SETTLED, CUE_SUBMIT, CUE_COMPLETE, CUE_DECIDE } kind;
    usec time;
    uint32_t job;
    struct job_past past;                /* CUE_SUBMIT */
    const struct pinned_placement *home; /* CUE_HOME: where its processes are, until CUE_SETTLED */
};

struct seat {
    struct job *job; /* NULL unless it is present */
    uint32_t rank;
    bool submitted;
    struct pinned_placement home; /* it has none unless that is `only` */
    int32_t home_room;
};

struct stage {
    struct binding binding;
    struct sched *sched; /* NULL without jobs */
    struct seat *seats;  /* by the job store's jobs */
    size_t seat_count;
    uint32_t *rejected; /* by the policy; the caller empties it */
    size_t rejected_count;
    usec overhead;
    bool jobs_stay, settled;
    struct arena arena;
    struct diag diag;
};

struct driver_settings {
    struct bind_settings bind;
    struct sched_config sched; /* without a workload */
    bool jobs_stay;            /* a job that has started keeps to its GPUs */
};

/* Finds a bad option of the policy or placer before there is a job. */
MUST_USE bool stage_check_usage(const struct driver_settings *settings, struct diag *diag);

/* NULL on failure. Later failures and warnings go to stage->diag. */
struct stage *stage_create(const struct job_store *store, const struct driver_settings *settings,
                           const bool *left_out, struct diag *diag);
void stage_free(struct stage *stage); /* NULL is allowed */

/* False with no failure recorded if the cue does not fit what this scheduler has decided. */
MUST_USE bool stage_play(struct stage *stage, const struct cue *cue);

/* NULL unless the scheduler has it running. */
static inline const struct job *stage_running(const struct stage *stage, uint32_t job)
{
    const struct job *present = job < stage->seat_count ? stage->seats[job].job : NULL;
    return present && present->running ? present : NULL;
}

static inline bool same_placement(const struct placement *a, const struct placement *b)
{
    return a->count == b->count &&
           (a->count ? !memcmp(a->gpus, b->gpus, (size_t)a->count * sizeof *a->gpus)
                     : a->node == b->node);
}

#endif
