/* What chronus and oasis share. An accepted job has GPUs of one type booked in a calendar for some
 * terms, in which it comes before all others. What is not booked goes to best-effort jobs, the
 * shortest first, and then to accepted jobs that would get ahead.
 *
 * A policy's state begins with a `struct admission`; ADMISSION_POLICY supplies its other hooks. */
#ifndef POLICY_PLAN_ADMISSION_H
#define POLICY_PLAN_ADMISSION_H

#include "policy/common/queue.h"
#include "policy/plan/calendar.h"

struct term {
    usec start, end;
    const struct job_profile *size;
    int64_t share; /* that it books, in millionths of a GPU */
};

/* Zeroed, it is empty. */
struct terms {
    struct term *items; /* in order */
    size_t count, capacity;
};

struct admission_job {
    struct queue_entry entry;
    struct link link; /* among the arrivals, or the accepted */
    struct terms terms, draft;
    int type;
    bool accepted;
};

struct admission {
    struct queue queue;
    struct policy_setup setup;
    struct calendar calendars[MAX_TYPES];
    struct link arrivals, accepted;
    const double *values; /* by job, or NULL */
    bool refused_wait;
    size_t refused, late;
    /* Accepts or refuses each of the arrivals. */
    bool (*admit)(struct admission *admission);
};

extern const struct option_spec admission_options[];

MUST_USE bool admission_create(struct admission *admission, const struct policy_setup *setup,
                               bool (*admit)(struct admission *admission));
MUST_USE bool admission_notify(void *self, struct event event);
MUST_USE bool admission_decide(void *self);
MUST_USE bool admission_applied(void *self);
void admission_finish(void *self);
void admission_destroy(void *self);

#define ADMISSION_POLICY                                                                           \
    .shape = "plan", .job_bytes = sizeof(struct admission_job), .notify = admission_notify,        \
    .decide = admission_decide, .applied = admission_applied, .finish = admission_finish

/* Joins it to the last term where it can. False when out of memory, as is the next. */
MUST_USE bool terms_add(struct terms *terms, struct term term);
MUST_USE bool terms_book(struct calendar *calendar, const struct terms *terms, int sign);

/* The job's draft becomes its terms; the caller books them. It may have been accepted before. */
void admission_accept(struct admission *admission, struct admission_job *job, int type);
/* One that was accepted in this decision is an arrival again; the caller frees its terms' GPUs. */
void admission_withdraw(struct admission *admission, struct admission_job *job);
/* An arrival without terms: rejected if `refused`, unless such wait too; else best-effort. */
void admission_skip(struct admission *admission, struct admission_job *job, bool refused);
/* Its value column, else its GPU-hours. */
double admission_value(const struct admission *admission, const struct job_spec *spec);

static inline struct admission_job *admission_job_at(const struct link *link)
{
    return container_of(link, struct admission_job, link);
}

#endif
