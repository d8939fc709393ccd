/* A job that is present: submitted, free of dependencies, and not yet ended. The scheduler owns
 * the record and reuses it once the policy has heard of the job's end. Policies only read it. */
#ifndef POLICY_JOB_H
#define POLICY_JOB_H

#include "base/list.h"
#include "base/timers.h"
#include "model/speed.h"
#include "resource/quota_tree.h"

#include <stdalign.h>

struct job {
    const struct job_spec *spec;
    /* Of its present size, with speeds as the policy may see them. */
    const struct job_profile *profile;
    uint32_t index;                   /* in input order */
    uint32_t submit_order;            /* by submit time and then input order: the last tie-break */
    const struct quota_class *quotas; /* the limits that bind it; NULL if none does */

    /* As last applied. Staged actions show in the sched_staged_* functions. */
    bool running;
    int16_t phase;       /* for profile_speed: UNTUNED, unless the policy tunes its batch size */
    int8_t type;         /* NO_TYPE when waiting, and for a CPU job */
    uint8_t sharing;     /* an enum sharing */
    int32_t preemptions; /* stops and moves before its end */
    struct job *partner; /* on the same GPUs */
    usec first_start;    /* TIME_NONE until then */
    usec started;        /* of the current run */
    usec held;           /* time with GPUs in earlier runs, overhead included */

    /* Progress, set by whoever drives the scheduler. Use job_work_left. */
    double work_left, speed;
    usec progress_from; /* later than now while a restart's overhead lasts */

    /* Private to the scheduler. */
    struct gpu_alloc *alloc, *staged;
    struct job *next_touched;
    bool touched, rejected;
    bool cancelled;       /* it is rejected by sched_terminate */
    bool one_type;        /* see sched_keep_to_one_type */
    uint32_t quota_group; /* see sched_set_quota_group */
    usec run_limit;       /* see sched_limit_run */
    struct link running_link;
    struct timer wake;

    alignas(8) char state[]; /* the policy's job_bytes, zeroed at arrival */
};

/* The policy's private state for a job, and the way back. */
static inline void *job_state(struct job *job)
{
    return job->state;
}

static inline struct job *job_of_state(const void *state)
{
    return container_of(state, struct job, state);
}

/* Adds a job that arrives to a list of jobs, by a link in its state. A job that was evicted goes
 * back before the younger ones. */
static inline void job_list_add(struct link *list, const struct job *job, struct link *link)
{
    ptrdiff_t offset = (const char *)link - (const char *)job;
    struct link *at = job->first_start == TIME_NONE ? list : list->next;
    while (at != list &&
           ((const struct job *)(void *)((char *)at - offset))->submit_order < job->submit_order)
        at = at->next;
    list_append(at, link);
}

/* Time with GPUs so far. Times profile->gpus, it is the attained service. */
static inline usec job_held(const struct job *job, usec now)
{
    return job->held + (job->running ? now - job->started : 0);
}

/* True remaining ideal time, in microseconds. Only for policies that declare NEEDS_RUN_TIME. */
static inline double job_work_left(const struct job *job, usec now)
{
    if (now <= job->progress_from)
        return job->work_left;
    double left = job->work_left - job->speed * (double)(now - job->progress_from);
    return left > 0 ? left : 0;
}

#endif
