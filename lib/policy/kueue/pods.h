/* Places a job so that each of its pods is on one node, while several may share a node. */
#ifndef KUEUE_PODS_H
#define KUEUE_PODS_H

#include "policy/kueue/admission.h"

/* The column of the jobs table that gives the size of the pods. */
#define POD_GPUS_COLUMN "pod_gpus"

/* The working space for placing pods. */
struct pod_placer {
    struct sched *sched;             /* takes the actions */
    const struct cluster *cluster;   /* has the nodes */
    const struct capacity *capacity; /* what is free; NULL if the jobs have no POD_GPUS_COLUMN */
    int32_t *planned;                /* scratch by GPU group: the GPUs that a job is to get */
};

/* Call in the policy's create. */
MUST_USE bool pod_placer_init(struct pod_placer *placer, const struct policy_setup *setup);
/* The GPUs of the job's whole pods that a GPU group holds, now or when it is idle. The job's
 * pod_gpus must be above 0. */
int32_t room_for_pods(const struct pod_placer *placer, const struct kueue_job *job,
                      uint32_t gpu_group, bool when_idle);
/* Leaves the job only the types and flavors whose nodes hold all of its pods when they are idle. */
void confine_to_pods(const struct pod_placer *placer, const struct cohort_tree *tree,
                     struct kueue_job *job);
/* As sched_assign_where, without cutting a pod. `limit` may be NULL, and allows all of a GPU group
 * or none. */
MUST_USE bool assign_pods(struct pod_placer *placer, struct kueue_job *job, int type,
                          node_limit *limit, void *context);

#endif
