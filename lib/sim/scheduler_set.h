/* The schedulers of a simulated cluster: usually one, which decides at once.
 *
 * With several, each has a policy, a queue and a view of the cluster of its own. It brings the view
 * up to date, decides, and is then busy for the decision delay times the jobs that it starts. They
 * launch one after another, and one whose GPUs were taken meanwhile goes back into the queue. */
#ifndef SIM_SCHEDULER_SET_H
#define SIM_SCHEDULER_SET_H

#include "sim/execution.h"
#include "sim/shared_state.h"

struct scheduler {
    struct scheduler_set *set;
    struct sched *sched;
    usec busy_until;     /* with the launches of its last decision */
    usec decided_at;     /* the time of its last decision */
    bool has_news;       /* something has happened since then */
    bool saw_preemption; /* another scheduler has preempted a job since then */
    bool limits_freed;   /* a job of another that counted against limits has stopped since then */
    int64_t share;       /* millionths of a GPU that its jobs hold */
};

struct scheduler_set {
    struct execution *execution;
    struct sim_options options;
    struct scheduler schedulers[MAX_SCHEDULERS];
    int count;
    bool contended;     /* a view can be wrong, so `shared` is kept */
    usec round;         /* decisions wait for a multiple of this; 0 if they do not */
    bool deferred;      /* for either reason, a decision may come later than its events */
    bool deciding;      /* one of the deferred decisions is under way */
    bool has_preempted; /* and it has stopped a job */
    struct shared_state shared;
    struct shared_alloc **down;   /* by node: its entry in `shared` while it is down */
    struct timers launches;       /* of jobs that are decided and not yet started */
    uint64_t submitted;           /* jobs dealt out so far */
    struct placer_choice sampler; /* the placer of the sampling schedulers */
    struct diag *diag;
    /* Called when a policy rejects a job. */
    void (*rejected)(void *context, struct job *job);
    /* Called before a node's failure evicts a job, with the work left at its last checkpoint. */
    bool (*failed)(void *context, struct job *job, double work_left);
    void *context;
};

/* Set `execution`, `diag`, the hooks and `context` first. Free it whether or not it succeeds. */
MUST_USE bool scheduler_set_start(struct scheduler_set *set, struct arena *arena);
void scheduler_set_free(struct scheduler_set *set);

/* At each instant, in this order. `present` counts the jobs that have arrived and not ended. */
void scheduler_set_advance(struct scheduler_set *set);
MUST_USE bool scheduler_set_complete(struct scheduler_set *set, struct job *job);
MUST_USE bool scheduler_set_change_node(struct scheduler_set *set, struct outage_edge change);
MUST_USE bool scheduler_set_launch(struct scheduler_set *set);
MUST_USE bool scheduler_set_submit(struct scheduler_set *set, uint32_t submit_order,
                                   size_t present);
MUST_USE bool scheduler_set_cancel(struct scheduler_set *set, struct job *job);
MUST_USE bool scheduler_set_decide(struct scheduler_set *set);

/* Why a job is taken off its GPUs past its policy. */
enum eviction_cause {
    EVICTED_BY_FAILURE,  /* it loses its unsaved work */
    EVICTED_BY_RECLAIM,  /* it saves its work if the notice allows */
    EVICTED_FOR_SERVICE, /* it is preempted */
};

/* Sends a running job back to its queue. Its record is replaced. */
MUST_USE bool scheduler_set_evict(struct scheduler_set *set, struct job *job,
                                  enum eviction_cause cause);
/* Takes (sign 1) or gives back (-1) idle GPUs of one GPU group for a use that is no job. *shared
 * belongs to this function meanwhile. Giving back cannot fail. */
bool scheduler_set_withhold(struct scheduler_set *set, const struct placement *placement,
                            struct shared_alloc **shared, int sign);
/* The jobs that are on nodes of the cluster, under all schedulers; NULL begins and ends it. */
struct job *scheduler_set_next_running(struct scheduler_set *set, struct job *job);
/* What is truly free. */
const struct capacity *scheduler_set_capacity(const struct scheduler_set *set);

/* When a decided job next launches, and when a scheduler next wants to decide; or TIME_NEVER. */
usec scheduler_set_next_launch(const struct scheduler_set *set);
usec scheduler_set_next_wake(const struct scheduler_set *set);
/* Ends the run intervals of the jobs that still run, and lets the policies give their warnings. */
void scheduler_set_finish(struct scheduler_set *set);

#endif
