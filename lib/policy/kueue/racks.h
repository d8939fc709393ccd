/* Places a job within one rack, as Kueue's topology-aware scheduling does at one level. */
#ifndef KUEUE_RACKS_H
#define KUEUE_RACKS_H

#include "policy/kueue/pods.h"

/* The working space for choosing racks. */
struct rack_chooser {
    struct pod_placer *pods;         /* takes the actions */
    const struct cluster *cluster;   /* has the racks */
    const struct capacity *capacity; /* what is free; NULL if the cluster has no racks */
    int64_t *room;                   /* scratch by rack: millionths of a GPU */
    uint32_t rack;                   /* the one that is being tried */
    int type;                        /* of the GPUs that are sought there */
};

/* Call in the policy's create. */
MUST_USE bool rack_chooser_init(struct rack_chooser *chooser, struct pod_placer *pods,
                                const struct policy_setup *setup);
/* Those of `types` of which some rack has enough GPUs for the job, now or when it is idle. */
type_set types_with_a_rack(struct rack_chooser *chooser, const struct kueue_job *job,
                           type_set types, bool when_idle);
/* Stages the job on one of these types, in the rack with the least room that holds it. */
MUST_USE bool assign_within_rack(struct rack_chooser *chooser, struct kueue_job *job,
                                 type_set types);

#endif
