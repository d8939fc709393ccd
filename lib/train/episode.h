/* A situation to place a job in: some servers like the cluster's, jobs of the workload scattered
 * over them, and one that arrives. */
#ifndef TRAIN_EPISODE_H
#define TRAIN_EPISODE_H

#include "base/random.h"
#include "place/partial_placement.h"

enum { EPISODE_NODES = 24, EPISODE_JOBS = 64, EPISODE_TASKS = 12 };

struct episode {
    const struct workload *workload;
    const struct job_profile *
        *profiles; /* of the jobs that can take part, each as often as it occurs */
    uint32_t profile_count;
    struct interference interference;
    struct node_load nodes[EPISODE_NODES];
    struct resident_job *residents[EPISODE_JOBS]; /* the last is the partial placement's */
    int resident_count;
    struct partial_placement partial;
};

/* Fails if no job fits on a few of the cluster's nodes. */
MUST_USE bool episode_init(struct episode *episode, const struct workload *workload,
                           struct arena *arena, struct diag *diag);
/* False when out of memory. */
MUST_USE bool episode_draw(struct episode *episode, struct rng *rng);
/* Any task that is left, on any node that has the room; as an action of place/features.h. */
int episode_random_action(const struct partial_placement *partial, struct rng *rng);

#endif
