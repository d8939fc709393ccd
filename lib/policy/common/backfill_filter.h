/* The filter of a backfill pass, which rules out whole subtrees of a pending queue by their least
 * sizes. A job's window is how long it could run, if it started now, before a reservation needs its
 * resources. Windows are costly to find, so the last ones are kept. */
#ifndef POLICY_COMMON_BACKFILL_FILTER_H
#define POLICY_COMMON_BACKFILL_FILTER_H

#include "policy/common/pending_queue.h"
#include "resource/availability_profile.h"

struct backfill_pass;

enum { BACKFILL_WINDOW_SETS = 32, BACKFILL_WINDOWS = 24, BACKFILL_SMALL_GANGS = 64 };

/* How long a job of some size could run on a type if it started now. */
struct backfill_window {
    double size[RESOURCE_COUNT];
    double work; /* the most that is done in that time at speed 1; below 0 if it cannot start */
};

/* The last windows that were found for jobs that differ only in their sizes. */
struct backfill_windows {
    int32_t type, gpus, nodes;
    uint32_t partition;
    enum avoided avoids;
    size_t count; /* of all that were found; `ring` has the last */
    struct backfill_window ring[BACKFILL_WINDOWS];
};

enum { BACKFILL_VERSION_PARTS = 32 };

/* The filter keeps its version while no window grows: no job ends, and the one reservation is the
 * same. */
struct backfill_version {
    uint64_t number;
    uint64_t last_pass;         /* that had it */
    uint64_t room_changes;      /* sched_room_changes at the end of that pass */
    bool outdated;              /* the next pass cannot have it */
    struct booking reservation; /* its parts are those below */
    struct booking_part parts[BACKFILL_VERSION_PARTS];
};

/* Part of a backfill_pass. It starts zeroed. */
struct backfill_filter {
    struct backfill_windows windows[BACKFILL_WINDOW_SETS]; /* by a hash of type and GPUs */
    uint32_t windows_known; /* a bit for each that holds since the profile or the time changed */
    /* While counts suffice, by a job's GPUs: the most work that could start on any type. */
    double most_work[BACKFILL_SMALL_GANGS];
    uint64_t most_work_known; /* a bit for each of those that has been found since then */
    struct backfill_version version;
};

/* A pending_filter whose context is the pass, for a queue with `by_speed` and each job's `work`:
 * whether any of the jobs may have room now and end before the reservations so far need it. */
pending_filter backfill_may_start;
/* Its version, for pending_set_filter_version. Call it once the first reservation is made. */
uint64_t backfill_filter_version(struct backfill_pass *pass);
/* Call it at the end of each pass, while its reservations are still booked. */
void backfill_filter_end_pass(struct backfill_pass *pass);

/* Call it when the profile or the time changes. */
static inline void backfill_forget_windows(struct backfill_filter *filter)
{
    filter->most_work_known = filter->windows_known = 0;
}

/* The most work that is done within a window; below 0 if there is no window at all. */
static inline double work_within(usec window, double speed)
{
    return window >= MAX_SPAN ? INFINITY : window ? ((double)window + 0.49) * speed : -1;
}

#endif
