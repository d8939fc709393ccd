/* What a log's recorded starts show of its scheduler's rules. Nothing here simulates. Each function
 * allocates in the history's arena, and returns false only when out of memory. */
#ifndef CALIBRATE_EVIDENCE_H
#define CALIBRATE_EVIDENCE_H

#include "calibrate/history.h"

/* Fewer cases than this may be chance, and support no finding. */
enum { FEWEST_CASES = 8 };
/* GPU counts are sums of fractions, so they are compared with this much slack. */
#define GPU_SLACK 1e-4

enum held_unit { HELD_JOBS, HELD_GPUS, HELD_UNITS };

/* A limit on what one user may hold at once. */
struct user_limit {
    double most;        /* 0 if there is none */
    double *user_peaks; /* by user: the most that was held; a user above `most` is exempt */
    size_t cases;  /* jobs that waited at the limit, and began as their user's other job ended */
    size_t users;  /* whose jobs those were */
    size_t exempt; /* users who went above it */
};

/* Finds the limits, by enum held_unit. */
MUST_USE bool find_user_limits(const struct job_history *history,
                               struct user_limit limits[HELD_UNITS]);
/* Whether one of the limits keeps the job from starting at the playback's time. */
bool at_user_limit(const struct user_limit limits[HELD_UNITS], const struct playback *playback,
                   const struct past_job *job);

/* Jobs that waited for another job of their user. */
struct job_chains {
    uint32_t *after; /* by position in the history: the job waited for, or NO_NAME; NULL if none */
    size_t cases;    /* jobs that had room, yet began as their user's other job ended */
    double expected; /* how many of those chance would give */
};

/* Finds the chains, and delays the `eligible` time of the jobs in them. `simulated` is the history
 * of the same jobs under the rules that are known so far. */
MUST_USE bool find_chains(struct job_history *history, const struct job_history *simulated,
                          const struct user_limit limits[HELD_UNITS], struct job_chains *chains);

/* The cluster and its queue at one time. Only jobs that no limit or chain holds count as waiting.
 */
struct queue_state {
    double used;              /* GPUs */
    double smallest, largest; /* the GPUs of the waiting jobs; both 0 if none waits */
};

/* The states from history.opens to history.closes, STATES_PER_DAY in each history.day. */
enum { STATES_PER_DAY = 96 };
struct queue_states {
    struct queue_state *items;
    size_t count;
    usec step;
};

MUST_USE bool sample_queue(const struct job_history *history,
                           const struct user_limit limits[HELD_UNITS], struct queue_states *states);
/* The state at the playback's time, which is `now`. */
struct queue_state queue_state_at(const struct playback *playback,
                                  const struct user_limit limits[HELD_UNITS], usec now);

/* How many of the states had a queue, and in how many even the largest waiting job had room. */
struct idle_evidence {
    size_t queued, unexplained;
    double spread; /* the standard deviation of `unexplained`, if its stretches come at random */
};

struct idle_evidence count_unexplained_idling(const struct queue_states *states, double gpus);

/* The ways to read capacity from use. Each takes the peak use as the capacity where jobs waited
 * beside idle GPUs: over a quarter of a day, a day, three days or a week. */
enum capacity_reading { CAPACITY_FULL, BY_QUARTER, BY_DAY, BY_THREE_DAYS, BY_WEEK, READING_COUNT };
enum { STATES_PER_QUARTER = STATES_PER_DAY / 4 };

/* The GPUs in service during one quarter of a day, counted from history.opens; INFINITY where the
 * log shows no loss. From the last quarter on, it is what the last week suggests. */
double capacity_in_quarter(const struct queue_states *states, enum capacity_reading reading,
                           size_t quarter, double gpus);

/* Signs of nodes that only short jobs may use. With fewer than FEWEST_CASES, the rest is 0. */
enum { SHORT_LIMITS = 3 };
struct short_job_signs {
    size_t cases;     /* short jobs that began at once while longer ones, which had room, waited */
    double idle_gpus; /* the median number idle at those times */
    usec limits[SHORT_LIMITS];   /* time limits up to which a job may count as short, rising */
    double unused[SHORT_LIMITS]; /* for each: the GPUs that longer jobs never reached */
};

MUST_USE bool find_short_job_signs(const struct job_history *history,
                                   const struct user_limit limits[HELD_UNITS],
                                   struct short_job_signs *signs);

/* The least time limit such that the jobs with a longer one never held more than `gpus` together.
 */
usec longest_job_beyond(const struct job_history *history, double gpus);

/* How the order of starts departed from that of submits. */
struct order_signs {
    size_t starts;    /* while an older job waited, or after a wait */
    size_t overtakes; /* of those, ahead of an older job */
    size_t jumps; /* ahead of one that was no larger and no longer, which backfill cannot cause */
    size_t by_lighter; /* jumps by a user with less recent use than the other job's */
    size_t by_larger;  /* jumps by a larger job */
};

MUST_USE bool find_order_signs(const struct job_history *history,
                               const struct user_limit limits[HELD_UNITS],
                               struct order_signs *signs);

#endif
