/* Admission control, as chronus and oasis share it. An accepted job has GPUs of one type booked for
 * some terms, in which it comes before all others. What is not booked goes to best-effort jobs, the
 * shortest first, and then to accepted jobs that would get ahead.
 *
 * A policy's state begins with a `struct admission`; ADMISSION_POLICY supplies its other hooks. */
#ifndef POLICY_PLAN_ADMISSION_H
#define POLICY_PLAN_ADMISSION_H

#include "policy/common/queue.h"
#include "policy/common/run_times.h"
#include "resource/availability_profile.h"

/* A stretch of time for which a job has GPUs booked. */
struct term {
    usec start, end;
    const struct job_profile *size; /* at which it runs */
    int64_t share;                  /* that it books, in millionths of a GPU */
};

/* A job's terms, in order of time. A zeroed list is empty. */
struct terms {
    struct term *items;
    size_t count, capacity;
};

/* The policy's state for a job. */
struct admission_job {
    struct queue_entry entry;
    struct link link;   /* among the arrivals, or the accepted */
    struct terms terms; /* that are booked */
    struct terms draft; /* that the policy is considering */
    double value;       /* its value column, else its GPU-hours */
    int type;           /* of its terms */
    bool has_value;     /* the value is from the column */
    bool listed;        /* `link` is in use */
    bool accepted;
};

struct admission {
    struct queue queue;
    struct policy_setup setup;
    struct run_times run_times;  /* as the policy takes them to be */
    struct availability profile; /* counts the GPUs that no term or advance reservation takes */
    struct link arrivals;        /* jobs that are neither accepted nor turned down yet */
    struct link accepted;
    bool refused_wait; /* a refused job runs as best it can, instead of being rejected */
    /* A policy may set it after admission_create. Outside their terms, jobs then go by the GPU time
     * that they have left, accepted or not, and those that can no longer be on time go last. */
    bool least_service_first;
    size_t refused, late; /* counts of jobs, for the summary */
    /* Accepts or skips each of the arrivals. */
    bool (*admit)(struct admission *admission);
};

/* `refused`, `estimate` and `noise`. */
extern const struct option_spec admission_options[];

MUST_USE bool admission_create(struct admission *admission, const struct policy_setup *setup,
                               bool (*admit)(struct admission *admission));
/* The policy's hooks. */
MUST_USE bool admission_notify(void *self, struct event event);
MUST_USE bool admission_decide(void *self);
MUST_USE bool admission_applied(void *self);
void admission_finish(void *self);
void admission_destroy(void *self);

#define ADMISSION_POLICY                                                                           \
    .shape = "plan", .job_bytes = sizeof(struct admission_job), .notify = admission_notify,        \
    .decide = admission_decide, .applied = admission_applied, .finish = admission_finish

/* Appends a term, joined to the last where it can be. False when out of memory. */
MUST_USE bool terms_add(struct terms *terms, struct term term);
/* Takes (sign 1) or gives back (-1) the terms' GPUs. False when out of memory. */
MUST_USE bool terms_book(struct step_function *gpus, const struct terms *terms, int sign);
/* Sets `gpus` to those of the type that no advance reservation takes, from `from` on. False when
 * out of memory. */
MUST_USE bool admission_reset_gpus(const struct admission *admission, struct step_function *gpus,
                                   int type, usec from);

/* The job's draft becomes its terms; the caller books them. It may have been accepted before. */
void admission_accept(struct admission *admission, struct admission_job *job, int type);
/* A job that was accepted in this decision is an arrival again; the caller frees its terms' GPUs.
 */
void admission_withdraw(struct admission *admission, struct admission_job *job);
/* An arrival gets no terms. It is rejected if it is `refused` and such jobs do not wait, and is
 * otherwise best-effort. */
void admission_skip(struct admission *admission, struct admission_job *job, bool refused);

static inline struct admission_job *admission_job_at(const struct link *link)
{
    return container_of(link, struct admission_job, link);
}

/* All the GPUs of a type, in millionths. */
static inline int64_t admission_type_share(const struct admission *admission, int type)
{
    return (int64_t)admission->queue.cluster->types[type].gpus * WHOLE_GPU;
}

#endif
