/* Admission control, as chronus, elasticflow and oasis share it. An accepted job has GPUs of one
 * type booked for some terms, in which it comes before all others. What is not booked goes to
 * best-effort jobs, the shortest first, and then to accepted jobs that would get ahead.
 *
 * A policy's state begins with a `struct admission`, and its state for a job with a `struct
 * admission_job`. */
#ifndef POLICY_PLAN_ADMISSION_H
#define POLICY_PLAN_ADMISSION_H

#include "policy/common/partition_groups.h"
#include "policy/common/queue.h"
#include "policy/common/run_times.h"
#include "policy/plan/bookings.h"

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
    /* They are as late as they can be. The job may then get ahead on any type, and moves when a
     * term begins. */
    bool late;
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
    bool accepted;      /* it is among the accepted, and may have terms */
    bool unpromised;    /* it has terms, but no promise of its deadline */
};

/* The tier of a job's queue key while it is in a term. All other tiers are higher. */
enum { IN_TERM };

struct admission;

/* What tells one such policy from another. */
struct admission_rules {
    /* Accepts or skips each of the arrivals. */
    bool (*admit)(struct admission *admission);
    /* May be NULL. The key of a job outside its terms. It lowers *changes_at to when the key must
     * be asked for again. */
    struct queue_key (*spare_key)(struct admission *admission, const struct job *job,
                                  usec *changes_at);
    /* May be NULL. Called when an accepted job's timer fires, and when it starts or stops, to give
     * up terms that it no longer needs. */
    void (*trim)(struct admission *admission, struct admission_job *job);
    /* May be NULL. Called once a job has a new key in the queue. */
    void (*keyed)(struct admission *admission, struct job *job);
    /* Whether a job without terms waits at its smallest size, and not at the one that it asked for.
     */
    bool waits_smallest;
};

struct admission {
    struct queue queue;
    struct policy_setup setup;
    struct run_times run_times;     /* as the policy takes them to be */
    struct gpu_pools pools;         /* in which it counts GPUs */
    struct partition_groups groups; /* of the GPU jobs so far */
    uint32_t last_partition;        /* of the last of them */
    int partitions_seen;            /* among them: 0, 1, or 2 for several */
    struct bookings booked;         /* what no term or advance reservation takes */
    struct bookings trial;          /* the same, under terms that may not be kept */
    int32_t *gpus_up;               /* by pool: in service when the present arrivals came */
    struct link arrivals;           /* jobs that are neither accepted nor turned down yet */
    struct link accepted;           /* jobs that may have terms */
    size_t accepted_count;          /* the length of that list */
    bool refused_wait; /* a refused job runs as best it can, instead of being rejected */
    bool *promised;    /* by job: it was evicted while it had a promise */
    size_t promised_capacity;
    size_t refused, late;                /* counts of jobs, for the summary */
    const struct admission_rules *rules; /* borrowed */
};

/* `refused`, `estimate` and `noise`. */
extern const struct option_spec admission_options[];

MUST_USE bool admission_create(struct admission *admission, const struct policy_setup *setup,
                               const struct admission_rules *rules);
/* Call it before accepting or skipping any arrival of a decision. admission_admit does. */
void admission_count_gpus(struct admission *admission);
/* Lets the policy accept or skip the arrivals. admission_decide does this, and a schedule pass. */
MUST_USE bool admission_admit(struct admission *admission);
/* The policy's hooks. */
MUST_USE bool admission_notify(void *self, struct event event);
MUST_USE bool admission_decide(void *self);
MUST_USE bool admission_applied(void *self);
void admission_finish(void *self);
void admission_destroy(void *self);

/* The fields of a `struct policy` that all such policies have alike. */
#define ADMISSION_POLICY .shape = "plan", .applied = admission_applied, .finish = admission_finish

/* Appends a term, joined to the last where it can be. False when out of memory. */
MUST_USE bool terms_add(struct terms *terms, struct term term);
/* Takes (sign 1) or gives back (-1) the GPUs of a job's terms or draft. False when out of memory.
 */
MUST_USE bool terms_book(struct bookings *bookings, const struct admission_job *job, int type,
                         const struct terms *terms, int sign);

/* Those of `types` on which the arrival's pool has so many GPUs in service; all of `types` if none
 * has. */
type_set admission_types_up(const struct admission *admission, const struct job *job,
                            type_set types, int32_t gpus);
/* False for a job that is over a limit, runs in an advance reservation, or is too large for any one
 * type. admission_admit skips such arrivals. */
bool admission_can_promise(const struct admission *admission, const struct job *job);
/* The job's draft becomes its terms; the caller books them. It may have been accepted or skipped
 * before. */
void admission_accept(struct admission *admission, struct admission_job *job, int type);
/* A job that was accepted in this decision is an arrival again; the caller frees its terms' GPUs.
 */
void admission_withdraw(struct admission *admission, struct admission_job *job);
/* An arrival gets no terms. It is rejected if it is `refused` and such jobs do not wait, and is
 * otherwise best-effort. */
void admission_skip(struct admission *admission, struct admission_job *job, bool refused);

/* The key that orders the jobs of a tier by the time that they have left. It lowers *changes_at as
 * a spare_key does. */
struct queue_key admission_shortest_key(const struct admission *admission, const struct job *job,
                                        int32_t tier, usec *changes_at);

/* Whether a refusal ends the job. One that has run, and was evicted, is never rejected. */
static inline bool admission_rejects(const struct admission *admission, const struct job *job)
{
    return !admission->refused_wait && job->first_start == TIME_NONE;
}

/* The job whose `link` this is. */
static inline struct admission_job *admission_job_at(const struct link *link)
{
    return container_of(link, struct admission_job, link);
}

/* All the GPUs that a job may use on a type, in millionths. */
static inline int64_t admission_pool_share(const struct admission *admission, const struct job *job,
                                           int type)
{
    return (int64_t)admission->pools.items[gpu_pool_of(&admission->pools, job, type)].gpus *
           WHOLE_GPU;
}

/* Whether memory ran out while room was being found. */
static inline bool admission_has_failed(const struct admission *admission)
{
    return admission->booked.failed || admission->trial.failed;
}

/* The most that a job can lose at a start that lies ahead, which may or may not be its first. */
static inline usec admission_start_delay(const struct admission *admission, const struct job *job)
{
    return usec_max(sched_start_delay(admission->setup.sched, job),
                    restart_time(job->profile, admission->setup.overhead));
}

#endif
