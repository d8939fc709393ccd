/* The scheduler, as its drivers see it: events in, start and stop decisions out. It knows no
 * policy by name and has no clock. At each instant a driver calls, in this order:
 *
 *     sched_advance, sched_complete..., sched_submit..., sched_decide
 */
#ifndef SCHED_SCHED_H
#define SCHED_SCHED_H

#include "place/placer.h"
#include "policy/policy.h"

struct sched_config {
    const struct workload *workload;
    const struct policy_choice *policy;
    const struct placer_choice *placer;
    usec round, overhead;
    enum solver_choice solver;
    uint64_t seed;
};

/* GPUs on which a job's processes are, whether or not the scheduler has it running. */
struct pinned_placement {
    struct placement placement;
    int type;
    bool only; /* it can run nowhere else; otherwise it goes there if they are free */
};

/* Any hook may be NULL. In a decision, all stops come before all starts. */
struct sched_driver {
    void *context;
    size_t job_bytes; /* private state per job, zeroed: see sched_driver_state */
    /* The job is about to leave its GPUs, or to gain or lose a partner on them. */
    void (*stopping)(void *context, struct job *job);
    /* The job is on its GPUs. `stayed` if they are the same, and only its partner changed. */
    void (*started)(void *context, struct job *job, bool stayed);
    void (*rejected)(void *context, struct job *job); /* by the policy */
    const struct pinned_placement *(*pinned)(void *context,
                                             const struct job *job); /* NULL if it has none */
    /* Any job that has run may have an only pinned placement. If false, those that do must all fit
     * at once. */
    bool jobs_stay;
    bool holds;    /* it will call sched_book_foreign or sched_node_down */
    bool no_pairs; /* two jobs never share a whole GPU */
    bool any_gpus; /* it never asks which GPUs of a GPU group a job has, or which jobs share a node
                    */
};

/* `config` and `driver` are copied; what they point to, and `diag`, must outlive the scheduler. */
struct sched *sched_create(const struct sched_config *config, const struct sched_driver *driver,
                           struct diag *diag);
void sched_free(struct sched *sched);

/* As sched_create does. */
MUST_USE bool sched_check_columns(const struct policy *policy, const struct jobs *jobs,
                                  struct diag *diag);
/* Whether the job could ever run. Others must not be submitted. */
bool sched_accepts(const struct sched *sched, const struct job_spec *spec);

void sched_advance(struct sched *sched, usec now);
MUST_USE bool sched_complete(struct sched *sched, struct job *job);
/* Takes a running job off its GPUs and forgets it. To go on, it needs sched_resume. */
MUST_USE bool sched_evict(struct sched *sched, struct job *job);
/* Takes (sign 1) free GPUs, CPUs and memory away from the scheduler, or gives them back (-1): those
 * of another scheduler's job, or all of an empty node. */
void sched_book_foreign(struct sched *sched, const struct placement *placement,
                        const struct demand *demand, int sign);
void sched_node_down(struct sched *sched, uint32_t node, int sign);
/* Submits job workload->by_submit[rank]. NULL on failure. */
struct job *sched_submit(struct sched *sched, uint32_t submit_order);
/* The same for a job that has run under an earlier scheduler. It arrives waiting. */
struct job_past {
    usec first_start, held;
    int32_t preemptions;
    double work_done;
};
struct job *sched_resume(struct sched *sched, uint32_t submit_order, const struct job_past *past);
/* Fires the timers that are due, lets the policy decide, and applies the net change. */
MUST_USE bool sched_decide(struct sched *sched);
/* When to call sched_decide even without an event; TIME_NEVER for never. */
usec sched_next_wake(const struct sched *sched);
/* Lets the policy give its summary warnings. */
void sched_finish(struct sched *sched);

void *sched_driver_state(const struct sched *sched, struct job *job);
struct job *sched_job_of_driver_state(const struct sched *sched, void *state);
/* The policy's `self`, for a driver that chose the policy and knows more of it. */
void *sched_policy_state(const struct sched *sched);

/* Where a running job is. It has no GPUs for a CPU job, and is NULL outside the cluster. */
const struct placement *sched_placement(const struct job *job);
const struct gpu_group *sched_group_of(const struct sched *sched, uint32_t gpu);
const uint32_t *sched_groups_by_gpu(const struct sched *sched);
const struct workload *sched_workload(const struct sched *sched); /* the true one */
/* Whether a running job is on more nodes than the fewest that could hold it. */
bool sched_is_spread(const struct sched *sched, const struct job *job);
/* The gpu_share of a running job on each of its GPUs. Those on one GPU sum to at most 1. */
double sched_gpu_share(const struct job *job);

#endif
