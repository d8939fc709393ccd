/* gs_scheduler: a checked view of a scheduler, in which jobs are ids. A plug-in policy, a plug-in
 * placer, the external policy and the caller of a simulation each have one. scheduler.c holds the
 * view, queries.c the functions that read, and actions.c those that stage. */
#ifndef API_SCHEDULER_H
#define API_SCHEDULER_H

#include "api/chosen_nodes.h"
#include "api/handle.h"
#include "policy/actions.h"
#include "sim/sim.h"

/* What the view's user may do at the moment. */
enum access {
    ACCESS_NONE,   /* nothing: none of its hooks is running, or its simulation is busy */
    ACCESS_READ,   /* queries */
    ACCESS_PLACE,  /* also an answer to `request` */
    ACCESS_NOTIFY, /* queries, timers and keys */
    ACCESS_DECIDE, /* everything */
};

/* A job as a policy's view knows it. */
struct job_slot {
    struct job *job; /* NULL unless it is present */
    void *data;      /* see gs_job_data; NULL until it is asked for */
    double key;      /* see gs_set_key */
    bool listed;     /* it is in the view's `orders` */
};

enum action_kind {
    ACTION_TEST,
    ACTION_ASSIGN,
    ACTION_ASSIGN_NODES,
    ACTION_ASSIGN_GPUS,
    ACTION_ASSIGN_BESIDE,
    ACTION_RELEASE,
    ACTION_RESIZE,
    ACTION_REJECT,
    ACTION_WAKE,
    ACTION_SET_KEY,
    ACTION_CHOOSE_GPUS, /* a query needed to know which GPUs jobs have */
    ACTION_TRACK_NODES, /* a policy's query needed that of staged jobs too */
};

/* A call that can change the scheduler, with the caller's unchecked arguments. */
struct action {
    enum action_kind kind;
    uint32_t job;
    int64_t argument;      /* a type, a host or a size */
    double value;          /* a time or a key */
    const uint32_t *ids;   /* `count` nodes or GPUs */
    const int32_t *counts; /* GPUs on each of those nodes, or NULL */
    size_t count;
};

struct gs_scheduler {
    struct handle handle;
    enum access access;
    bool in_call;                    /* one of its functions is running */
    bool drives;                     /* its user is the policy */
    bool reads_run_times;            /* gs_job.work_left is shown */
    struct sched *sched;             /* NULL for a placer */
    const usec *now;                 /* the scheduler's time, for a placer */
    struct sim *sim;                 /* NULL unless the view is a simulation's own */
    const struct capacity *capacity; /* what is free */
    const struct workload *workload; /* with the speeds that its user may see */
    struct arena *arena;             /* lasts for the run */
    struct mem_region *region;       /* the one that the arena is in, or NULL */
    struct diag *run_diag;           /* where a failure of the run is recorded */

    struct job_slot *slots; /* by id; a simulation's view asks the simulation instead */
    size_t slot_capacity;
    uint32_t *orders; /* the submit orders of the present jobs, and of some that have ended */
    size_t order_count, order_capacity;
    bool unsorted;    /* `orders` is not rising */
    uint32_t arrived; /* for a simulation's view: the next submit order to add to `orders` */

    size_t job_bytes; /* of gs_job_data */
    void *free_data;  /* a list of ended jobs' data */
    /* For a policy that only gives keys, else NULL: called when a job's key has been set. */
    void (*key_changed)(gs_scheduler *view, struct job *job);

    const struct place_request *request; /* during ACCESS_PLACE */
    struct placement *answer;            /* to it */
    bool answered;

    gs_event *events; /* for the policy `manual`: those since the last decision */
    size_t event_count, event_capacity;
    char *scratch; /* for gs_job_column's text, and for an action's list */
    size_t scratch_capacity;

    /* If not NULL, told of each valid action before it is taken. False when out of memory. */
    bool (*log)(void *context, const struct action *action);
    void *log_context;
};

/* The table of functions for plug-ins. */
extern const gs_host host_functions;

/* Makes the view of a policy that is being created. */
void scheduler_for_policy(gs_scheduler *view, const struct policy_setup *setup);
/* Makes the view of a placer that is being created. */
void scheduler_for_placer(gs_scheduler *view, const struct placer_setup *setup);
/* Makes a policy's view know a job that has arrived. False when out of memory. */
MUST_USE bool scheduler_add_job(gs_scheduler *view, struct job *job);
/* Makes a policy's view forget a job. */
void scheduler_remove_job(gs_scheduler *view, uint32_t id);
/* The public form of an event. */
gs_event scheduler_event(const gs_scheduler *view, struct event event);

/* Begins a call on a view, which must allow at least `access`. If the result is not GS_OK, return
 * it without scheduler_leave. */
gs_status scheduler_enter(struct call *call, gs_scheduler *view, enum access access);
/* Ends the call, as call_leave does. */
gs_status scheduler_leave(struct call *call, bool succeeded);

/* The present job of that id, or NULL. A placer's view has no records of jobs. */
struct job *scheduler_job(const gs_scheduler *view, uint32_t id);
/* What is known of a job that a caller names. */
struct known_job {
    const struct job_spec *spec;
    const struct job_profile *profile;
    struct job *job; /* NULL for a placer */
};
/* Finds a present job, or for a placer the one being placed. Anything else is an error. */
MUST_USE bool scheduler_find(gs_scheduler *view, uint32_t id, struct known_job *known);
/* Checks a caller's GPU type, which may be GS_ANY_TYPE. */
MUST_USE bool scheduler_check_type(gs_scheduler *view, int64_t type);
/* The run of a job that would start now on a type. It is zeroed for a placer, which has no `job`:
 * if a placer chooses nodes that the job may not use, the scheduler hides them and asks again. */
struct expected_run scheduler_expected_run(gs_scheduler *view, const struct job *job, int type);
/* Drops the jobs that have ended from `orders`, and sorts the rest. False when out of memory. */
MUST_USE bool scheduler_list_jobs(gs_scheduler *view);
/* Room for `bytes` until the next call; NULL when out of memory. */
void *scheduler_scratch(gs_scheduler *view, size_t bytes);

/* Refuses a caller's list in which an id is repeated. `noun` says what they are. */
MUST_USE bool scheduler_check_repeats(gs_scheduler *view, const uint32_t *ids, size_t count,
                                      const char *noun);
/* Makes a placement of a job on nodes or GPUs that have been checked, in the view's scratch. False
 * if the job cannot run there now. */
bool scheduler_place(gs_scheduler *view, const struct job *job, int type,
                     const struct chosen_nodes *chosen, struct placement *placement);
/* Checks an action and takes it, inside a call. `reason` tells whether the job fitted. */
MUST_USE bool scheduler_act(gs_scheduler *view, const struct action *action, gs_reason *reason);

/* The bodies of gs_jobs and gs_nodes, which their gs_sim_* forms share. */
MUST_USE bool list_jobs(gs_scheduler *view, struct listing listing);
MUST_USE bool list_nodes(gs_scheduler *view, struct listing listing, bool as_policy);

/* A time for a caller: NAN for TIME_NONE. */
static inline double public_time(usec time)
{
    return time == TIME_NONE ? NAN : time >= TIME_NEVER ? INFINITY : to_seconds(time);
}

#endif
