/* What chronus and oasis share. An accepted job has GPUs of one type booked in a calendar for some
 * terms, in which it comes before all others. What is not booked goes to best-effort jobs, the
 * shortest first, and then to accepted jobs that would get ahead.
 *
 * A policy's state begins with a `struct bookings`; BOOKED_POLICY supplies its other hooks. */
#ifndef POLICY_PLAN_BOOKINGS_H
#define POLICY_PLAN_BOOKINGS_H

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

struct booked_job {
    struct queue_entry entry;
    struct link link; /* among the arrivals, or the accepted */
    struct terms terms, draft;
    int type;
    bool accepted;
};

struct bookings {
    struct queue queue;
    struct policy_setup setup;
    struct calendar calendars[MAX_TYPES];
    struct link arrivals, accepted;
    const double *values; /* by job, or NULL */
    bool refused_wait;
    size_t refused, late;
    /* Accepts or refuses each of the arrivals. */
    bool (*admit)(struct bookings *bookings);
};

extern const struct option_spec booking_options[];

MUST_USE bool bookings_create(struct bookings *bookings, const struct policy_setup *setup,
                              bool (*admit)(struct bookings *bookings));
MUST_USE bool bookings_notify(void *self, struct event event);
MUST_USE bool bookings_decide(void *self);
MUST_USE bool bookings_applied(void *self);
void bookings_finish(void *self);
void bookings_destroy(void *self);

#define BOOKED_POLICY                                                                              \
    .shape = "plan", .job_bytes = sizeof(struct booked_job), .notify = bookings_notify,            \
    .decide = bookings_decide, .applied = bookings_applied, .finish = bookings_finish

/* Joins it to the last term where it can. False when out of memory, as is the next. */
MUST_USE bool terms_add(struct terms *terms, struct term term);
MUST_USE bool terms_book(struct calendar *calendar, const struct terms *terms, int sign);

/* The job's draft becomes its terms; the caller books them. It may have been accepted before. */
void bookings_accept(struct bookings *bookings, struct booked_job *job, int type);
/* One that was accepted in this decision is an arrival again; the caller frees its terms' GPUs. */
void bookings_withdraw(struct bookings *bookings, struct booked_job *job);
/* An arrival without terms: rejected if `refused`, unless such wait too; else best-effort. */
void bookings_pass(struct bookings *bookings, struct booked_job *job, bool refused);
/* Its value column, else its GPU-hours. */
double bookings_value(const struct bookings *bookings, const struct job_spec *spec);

static inline struct booked_job *booked_at(const struct link *link)
{
    return container_of(link, struct booked_job, link);
}

#endif
