/* A log's recorded history, and its playback: who ran and who waited at each time. */
#ifndef CALIBRATE_HISTORY_H
#define CALIBRATE_HISTORY_H

#include "model/jobs.h"

/* A GPU job with a recorded start. A job with recorded_runs has one of these for each run, and a
 * later run is submitted as the one before it ends. */
struct past_job {
    usec submit, start, end;
    usec eligible; /* when the jobs that it comes after had ended; at least `submit` */
    usec estimate; /* TIME_NEVER if it has none */
    double gpus;
    uint32_t user;          /* from 0 to user_count - 1 */
    uint32_t index;         /* in jobs.specs */
    bool is_first, is_last; /* of its job's runs */
};

/* A job without GPUs starts (1) or ends (-1). Such jobs count only towards limits on jobs. */
struct cpu_job_event {
    usec time;
    uint32_t user;
    int change;
};

struct job_history {
    struct past_job *jobs;       /* in order of submit */
    uint32_t *by_start, *by_end; /* positions in `jobs` */
    uint32_t count, user_count;
    uint32_t job_count;               /* `count` without the later runs */
    struct cpu_job_event *cpu_events; /* by time, ends first */
    size_t cpu_event_count;
    bool has_users;
    usec opens, closes; /* the first start and the last submit: outside them the log is partial */
    usec lag;           /* a start this soon after an end counts as caused by it */
    usec day;           /* a day, or less in a log of under 20 days */
    size_t day_count;   /* from `opens` to `closes` */
    double *day_peaks;  /* the most GPUs in use on each day */
    double peak;        /* the most in use at any time */
    struct arena *arena;
};

/* Refuses a recorded_runs that cannot be read. */
MUST_USE bool history_check(const struct jobs *jobs, struct diag *diag);
/* Makes the history of the jobs submitted before `until`, in `arena`. It may have no job. `starts`
 * is NULL, or by job a simulated start that replaces the recorded ones. Returns false when out of
 * memory. */
MUST_USE bool history_make(struct job_history *history, const struct jobs *jobs, const usec *starts,
                           usec until, struct arena *arena);
/* The most GPUs in use from `days` before the day of `time` to as many after it. */
double history_peak_near(const struct job_history *history, usec time, size_t days);

/* A search of the queue looks at this many of the oldest waiting jobs. */
enum { QUEUE_SCAN = 300 };

/* The state of the cluster at one time. */
struct playback {
    const struct job_history *history;
    uint32_t submitted, started, ended; /* how many jobs have done so */
    double used;                        /* GPUs */
    double *user_gpus, *user_jobs;      /* by user: what is running */
    double *user_cpu_jobs;
    size_t cpu_events; /* how many have passed */
    /* The waiting jobs, oldest first, as a ring through the position history->count. */
    uint32_t *next, *previous;
};

/* Begins before the first event, in the history's arena. Returns false when out of memory. */
MUST_USE bool playback_start(struct playback *playback, const struct job_history *history);
/* Goes forward to `time`, with the events of that instant. */
void playback_advance(struct playback *playback, usec time);

/* The jobs that ended within the lag before a job's start. */
struct recent_ends {
    int count;
    uint32_t own; /* the position of the last that its user ran before it, or NO_NAME */
};

/* `playback` must stand at the job's start less the lag. */
struct recent_ends playback_ends_before(const struct playback *playback,
                                        const struct past_job *job);

#endif
