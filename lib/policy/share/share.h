/* What share policies have in common. A policy states an objective over the jobs present; this
 * solves it whenever they change, and realises the fractions in rounds.
 *
 * A policy's state begins with a `struct share`, which its create hook passes to share_create.
 * SHARE_POLICY supplies the other hooks. */
#ifndef POLICY_SHARE_SHARE_H
#define POLICY_SHARE_SHARE_H

#include "policy/actions.h"
#include "policy/common/backlog.h"
#include "policy/share/class_speeds.h"
#include "policy/share/credit_table.h"
#include "policy/share/rounds.h"

struct share;

#define SOLO UINT32_MAX

struct objective {
    /* Completes share->program, whose classes are the credit table's groups, and sets
     * share->solution, as a rule by share_solve. */
    bool (*solve)(struct share *share);
    /* The objective's name, and its value in the solution. */
    const char *name;
    double (*value)(struct share *share);

    /* The rest may be NULL. */
    /* Jobs of one profile, weight and group are one class; a SOLO job is a class by itself. */
    uint32_t (*group_key)(struct share *share, const struct job *job);
    /* When too many jobs are present for one program, the lowest keys go in first. */
    usec (*order)(const struct job *job);
    /* The level of each job of a class, where it is not the program's own. */
    double (*level)(const struct share *share, size_t class);
    /* The types on which a job may run for more than its fraction; otherwise it may on all. */
    type_set (*spare_types)(const struct share *share, const struct job *job);
};

/* A class's place in some order. */
struct class_key {
    double key;
    uint32_t submit_order, class;
};

struct share {
    struct policy_setup setup;
    const struct objective *objective;
    struct credit_table credits;
    struct rounds rounds;
    struct class_speeds class_speeds;
    struct backlog newcomers, cpu_jobs; /* those that wait, and are in no group */
    struct timers admissions;           /* GPU jobs in no group, running or not */
    size_t window;                      /* the most classes in a simulation's program */
    size_t gpu_jobs;                    /* present */
    bool window_was_full, was_cut_short, allocating;

    struct solver *solver;
    struct program program;
    struct solution *solution;
    size_t class_capacity;
    double *worth;
    struct class_key *class_keys;
    size_t worth_capacity, class_key_capacity;
    bool stale; /* solve again at the next round; an objective that drifts with time may set it */
    usec resolve, next_solve;
};

extern const struct option_spec share_options[];

MUST_USE bool share_create(struct share *share, const struct policy_setup *setup,
                           const struct objective *objective);
MUST_USE bool share_notify(void *self, struct event event);
MUST_USE bool share_decide(void *self);
void share_capacity_changed(void *self);
MUST_USE bool share_allocate(void *self,
                             void (*emit)(void *context, const struct allocation_row *row),
                             void *context);
void share_destroy(void *self);

#define SHARE_POLICY                                                                               \
    .shape = "share", .decide = share_decide, .capacity_changed = share_capacity_changed,          \
    .allocate = share_allocate
#define PLAIN_SHARE_POLICY                                                                         \
    SHARE_POLICY, .state_bytes = sizeof(struct share), .job_bytes = sizeof(struct share_job),      \
                  .notify = share_notify, .destroy = share_destroy

/* For objectives (objective.c). */

/* Solves the program as it stands. An infeasible one is an error. */
MUST_USE bool share_solve(struct share *share);
/* Makes it a GOAL_SUM program, and gives each class a `worth` to fill in. */
MUST_USE bool share_use_worth(struct share *share);
/* The level of a job of this profile and weight 1 that works at rate 1. It is the job's GPU count
 * when it gets what an even slice of the whole cluster would give it. */
double share_level_per_rate(const struct share *share, const struct job_profile *profile);
/* The slope that makes a class's level that of max-min. */
double share_fair_slope(const struct share *share, size_t class);
void share_set_worth(struct share *share, size_t class, double worth); /* on every type */
/* Fails, naming the option, unless every job's steps per second are known. */
MUST_USE bool share_needs_steps(const struct policy_setup *setup, const char *option);
/* One for each class, with key 0; NULL on failure. Sorting puts the lowest key, then submit_order,
 * first.
 */
struct class_key *share_class_keys(struct share *share);
void class_keys_sort(struct class_key *class_keys, size_t count);
double share_level(const struct share *share, size_t class);
/* The job's remaining ideal time in seconds, above 0. */
double share_seconds_left(const struct share *share, const struct job *job);
uint32_t share_each_alone(struct share *share, const struct job *job);
double lowest_level(struct share *share);
double summed_levels(struct share *share);
double inverse_of_lowest_level(struct share *share);

static inline double *share_worth(const struct share *share, size_t class)
{
    return share->worth + class * share->program.type_count;
}

static inline struct job_group *share_group(const struct share *share, size_t class)
{
    return share->credits.groups[class];
}

/* For a driver, after share_allocate (report.c). */

struct type_value {
    double price; /* at the margin, at the first level where the type binds */
    double gain;  /* in the summed levels, from one more GPU */
};

/* The part of the job's time on the type that the allocation expects it to run spread. */
double share_spread_part(const struct share *share, const struct job *job, int type);
/* Solves again for each type, so ask for all else first. */
MUST_USE bool share_type_values(struct share *share, struct type_value *values);

/* Between the files of this folder. */
MUST_USE bool share_admit(struct share *share, size_t most);
MUST_USE bool share_plan(struct share *share);

#endif
