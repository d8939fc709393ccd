/* When to run one job so that it costs least, between two times and where GPUs are free. */
#ifndef POLICY_PLAN_CHEAPEST_HOURS_H
#define POLICY_PLAN_CHEAPEST_HOURS_H

#include "model/curve.h"
#include "resource/step_function.h"

/* What a second of running costs over time: a weighted sum of curves. */
struct price {
    const struct curve *curves[2]; /* each has steps */
    double weights[2];             /* of the curves */
    double flat;                   /* added at all times; it makes restarts cost more */
    int count;                     /* of both arrays; 0 if all times are alike */
};

/* A time for which a job is to run. */
struct run_window {
    usec start, end; /* the end is not included */
    double price;    /* while windows are being chosen: of each second of it */
};

/* Windows by time. A zeroed list is empty; the owner frees `items` with mem_free. */
struct run_windows {
    struct run_window *items; /* the earliest first */
    size_t count, capacity;   /* of `items` */
};

/* One job's wish. */
struct hours_request {
    const struct price *price;        /* what to minimize */
    const struct step_function *room; /* the job may run where this is at least `need` */
    int64_t need;                     /* in the unit of `room` */
    usec from, until;                 /* it must run between these */
    usec length;                      /* of its run; above 0 */
    usec restart;                     /* what each pause adds to that */
    bool pauses;                      /* it may run in several windows */
};

/* Sets `plan` to the cheapest windows, of equals the earliest, or to none if the job does not fit.
 * `scratch` is overwritten. False when out of memory. */
MUST_USE bool cheapest_hours(const struct hours_request *request, struct run_windows *plan,
                             struct run_windows *scratch);

/* Appends a window. False when out of memory. */
MUST_USE bool run_windows_add(struct run_windows *windows, struct run_window window);

#endif
