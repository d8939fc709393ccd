/* A plan for the whole trace, made before the first job: when and on which type each job starts,
 * never to be preempted. Its model is one pool of GPUs per type, at packed speeds. Where nodes,
 * CPUs or failures get in the way, a job starts as soon after its time as it fits.
 *
 * A policy's state begins with a `struct plan`; PLANNED_POLICY supplies its other hooks. */
#ifndef POLICY_PLAN_PLAN_H
#define POLICY_PLAN_PLAN_H

#include "policy/common/backlog.h"
#include "policy/plan/calendar.h"

enum plan_objective { LEAST_JCT, LEAST_MAKESPAN, FEWEST_LATE };

/* One for each job, in input order. */
struct plan_slot {
    usec start, end; /* TIME_NONE while it is not planned */
    int type;
    uint32_t gpu_group; /* NO_NAME: any */
};

struct plan {
    struct policy_setup setup;
    const struct jobs *jobs;
    enum plan_objective objective;
    uint32_t *tasks; /* the jobs that can run, each after those that it follows */
    size_t task_count;
    usec origin, horizon; /* no schedule without needless idling is longer */
    struct calendar calendars[MAX_TYPES];
    bool one_node[MAX_TYPES];
    struct plan_slot *slots; /* being tried */
    struct plan_slot *best;  /* to follow */
    double best_cost;
    uint32_t *stack;
    struct backlog due;
    bool failed; /* memory ran out */
};

extern const struct option_spec plan_objective_options[];

/* Refuses more than `most_jobs`. With `has_objective` it reads that option. */
MUST_USE bool plan_create(struct plan *plan, const struct policy_setup *setup, size_t most_jobs,
                          bool has_objective);
MUST_USE bool plan_notify(void *self, struct event event);
MUST_USE bool plan_decide(void *self);
void plan_destroy(void *self);

#define PLANNED_POLICY                                                                             \
    .shape = "plan", .needs = NEEDS_RUN_TIME | NEEDS_SPEEDS | NEEDS_TRACE,                         \
    .job_bytes = sizeof(struct timer), .notify = plan_notify, .decide = plan_decide

static inline const struct job_profile *task_profile(const struct plan *plan, uint32_t job)
{
    return workload_profile(plan->setup.workload, &plan->jobs->specs[job]);
}

/* A CPU job has the one type NO_TYPE. */
static inline int task_type_count(const struct job_profile *profile)
{
    return profile->demand.gpus ? profile->type_count : 1;
}

static inline int task_type(const struct job_profile *profile, int position)
{
    return profile->demand.gpus ? profile->fastest_first[position] : NO_TYPE;
}

/* Its links in jobs.after. */
static inline uint32_t first_link(const struct plan *plan, uint32_t job)
{
    return plan->jobs->after ? plan->jobs->after_start[job] : 0;
}

/* decoder.c */
usec task_length(const struct plan *plan, uint32_t job, int type);
/* When the job is submitted and the planned ones before it have ended and sent their output. */
usec task_ready(const struct plan *plan, uint32_t job, int type, uint32_t gpu_group);
/* The job's first gap on the type, in the plan so far. */
struct plan_slot plan_gap(const struct plan *plan, uint32_t job, int type);
/* Enters (sign 1) the job's slot in the calendar, or takes it out (-1). */
void plan_book(struct plan *plan, uint32_t job, int sign);
void plan_clear(struct plan *plan);

/* A job's part in a schedule. */
struct gene {
    double key; /* the lowest is placed first */
    uint32_t job;
    int type; /* NO_TYPE: wherever it ends first */
};

/* The shared decoder: places each task in its first gap, by key, and returns the cost. It keeps the
 * best schedule that it has seen. `genes` has one for each task; `scratch` as many. */
double plan_decode(struct plan *plan, const struct gene *genes, struct gene *scratch);
/* Of the tasks that are planned. The whole part is the objective: microseconds of summed JCT or of
 * makespan, or late jobs. For the last two, the fraction breaks ties by JCT. */
double plan_cost(const struct plan *plan);
void plan_keep_if_best(struct plan *plan, double cost);

enum { PLAN_RULES = 5 };
/* The genes of a simple rule, with keys from 0 to 1. */
void plan_rule(const struct plan *plan, int rule, struct gene *genes, struct gene *scratch);

#endif
