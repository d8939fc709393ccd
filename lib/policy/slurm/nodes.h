/* What is free on each node now, the choice of nodes for a job, and preemption to free them. */
#ifndef POLICY_SLURM_NODES_H
#define POLICY_SLURM_NODES_H

#include "policy/slurm/slurm.h"

static inline bool slurm_wants_whole_nodes(const struct slurm *slurm,
                                           const struct slurm_entry *entry)
{
    return entry->job->exclusive || entry->partition->rules->exclusive ||
           slurm->settings->select_type == SELECT_LINEAR;
}

/* Gives back (sign 1) or takes (-1) the GPUs of one part of a job, whose `shared_gpu` is as in
 * struct job_part. Call slurm_note_free_gpus afterwards. */
static inline void slurm_suppose_gpus_gone(struct slurm *slurm, uint32_t gpu_group,
                                           uint32_t shared_gpu, int64_t share, int sign)
{
    struct slurm_group *group = &slurm->groups[gpu_group];
    if (shared_gpu == NO_GPU) {
        group->idle_share += sign * share;
        return;
    }
    int32_t *used = &slurm->used_share[shared_gpu];
    bool was_idle = !*used;
    *used -= sign * (int32_t)share;
    group->idle_share += (int64_t)(!*used - was_idle) * WHOLE_GPU;
    group->fractions -= sign;
}

/* nodes.c */
/* Sets `nodes` to those of the entry's partition that its constraint and node lists allow. */
void slurm_allowed_nodes(const struct slurm *slurm, const struct slurm_entry *entry,
                         node_word *nodes);
/* Sets `nodes` to such of those as are up and that it may use, if it starts at
 * `start`. True if an advance reservation took any away. */
bool slurm_usable_nodes(struct slurm *slurm, const struct slurm_entry *entry, usec start,
                        node_word *nodes);
/* Gives a running job's resources back (sign 1) or takes them again (-1), in our books only. */
void slurm_suppose_gone(struct slurm *slurm, const struct slurm_job *job, int sign);
/* Brings the node's bit in slurm->with_free_gpus, and the free_share of its groups, up to date. */
void slurm_note_free_gpus(struct slurm *slurm, uint32_t node);
/* Makes a copy of slurm->chosen the job's selection. False when out of memory. */
bool slurm_keep_chosen(struct slurm *slurm, const struct slurm_entry *entry);
void slurm_drop_selection(struct slurm_job *job);
/* Starts the job on slurm->chosen, or failing that elsewhere in slurm->usable. False if the
 * scheduler refuses. */
bool slurm_start(struct slurm *slurm, const struct slurm_entry *entry);
/* Takes a job that has stopped, or is about to, out of the books. */
void slurm_vacate(struct slurm *slurm, struct slurm_job *job);
void slurm_set_expected_end(struct slurm *slurm, struct slurm_job *job, usec end);

/* select.c */
MUST_USE bool slurm_prepare_selection(struct slurm *slurm);
/* What a node with these free CPUs, memory and GPUs of one type offers. */
int32_t slurm_offer_of(const struct demand *demand, int64_t cpu_milli, int64_t memory_mb,
                       int64_t free_share);
/* The sum of the offers, counted no further than the job's need. */
int32_t slurm_total_offer(const struct slurm *slurm, const struct slurm_entry *entry,
                          const node_word *nodes);
/* Sets slurm->chosen to Slurm's choice among the nodes. False if the job does not fit. */
bool slurm_select(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes);
/* Whether slurm->chosen has the nodes that the job requires, and keeps to one fabric if it must. */
bool slurm_could_have_chosen(const struct slurm *slurm, const struct slurm_entry *entry);
/* Adds to slurm->chosen. */
void slurm_choose_part(struct slurm *slurm, const struct demand *demand, uint32_t node,
                       uint32_t gpu_group, int32_t gpus);
/* Sets slurm->chosen to all of the nodes, if the job fits so. */
bool slurm_select_all(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes);
/* Whether the job would fit on the nodes if they were empty. */
bool slurm_fits_empty(const struct slurm *slurm, const struct slurm_entry *entry,
                      const node_word *nodes);

/* node_limits.c */
/* Whether none of the class's limits on nodes counts the node yet. */
bool slurm_is_new_node(const struct quota_class *quotas, uint32_t node);
/* For a job that finds no room, Slurm counts all its nodes as new. If that passes a limit, the job
 * neither blocks nor books. */
bool slurm_may_add_nodes(const struct slurm_job *job);
/* Whether the job's limits allow it on the type, those on nodes aside. */
bool slurm_within_other_limits(const struct slurm *slurm, const struct job *job, int type);
/* Whether a job that is over a limit might get under it by preempting on nodes that are counted. */
bool slurm_may_preempt_within_limits(const struct slurm *slurm, const struct slurm_entry *entry);

/* preempt.c */
bool slurm_may_preempt_any(const struct slurm *slurm, const struct slurm_entry *entry);
/* Supposes all that the entry may preempt gone (sign 1), or back (-1). */
void slurm_suppose_preempted(struct slurm *slurm, const struct slurm_entry *entry, int sign);
bool slurm_can_preempt(const struct slurm *slurm, const struct slurm_entry *entry,
                       const struct slurm_job *victim);
/* Sets the timer of a job that starts for when it may first be preempted. */
void slurm_await_end_of_exemption(struct slurm *slurm, struct slurm_job *job);
/* Stops a running job that was preempted, to requeue or cancel it. */
void slurm_stop_victim(struct slurm *slurm, struct slurm_job *victim);
/* Starts the job on some of the nodes, preempting others if it must and may. False if it cannot
 * start now, which includes waiting out its victims' grace time. */
bool slurm_run_now(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes);

#endif
