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
    usec busy_until, decided_at;
    bool has_news;
    int64_t share; /* of GPUs that its jobs hold */
};

struct scheduler_set {
    struct execution *execution;
    struct sim_options options;
    struct scheduler schedulers[MAX_SCHEDULERS];
    int count;
    bool contended; /* a view can be wrong, so `shared` is kept */
    struct shared_state shared;
    struct shared_alloc **down; /* by node */
    struct timers launches;
    uint64_t submitted;
    struct placer_choice sampler;
    struct diag *diag;
    void (*rejected)(void *context, struct job *job);
    void *context;
};

/* Set `execution`, `diag`, `rejected` and `context` first. Free it whether or not it succeeds. */
MUST_USE bool scheduler_set_start(struct scheduler_set *set, struct arena *arena);
void scheduler_set_free(struct scheduler_set *set);

/* At each instant, in this order. */
void scheduler_set_advance(struct scheduler_set *set);
MUST_USE bool scheduler_set_complete(struct scheduler_set *set, struct job *job);
MUST_USE bool scheduler_set_change_node(struct scheduler_set *set, struct outage_edge change);
MUST_USE bool scheduler_set_launch(struct scheduler_set *set);
MUST_USE bool scheduler_set_submit(struct scheduler_set *set, uint32_t submit_order,
                                   size_t present);
MUST_USE bool scheduler_set_decide(struct scheduler_set *set);

usec scheduler_set_next_launch(const struct scheduler_set *set);
usec scheduler_set_next_wake(const struct scheduler_set *set);
/* Closes the books of the jobs that still run, and lets the policies give their warnings. */
void scheduler_set_finish(struct scheduler_set *set);

#endif
