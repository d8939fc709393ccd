/* One training case for the placer: a few nodes like the cluster's, jobs of the workload scattered
 * over them, and one job that arrives. */
#ifndef TRAIN_EPISODE_H
#define TRAIN_EPISODE_H

#include "base/random.h"
#include "place/partial_placement.h"

enum { EPISODE_NODES = 24, EPISODE_JOBS = 64, EPISODE_TASKS = 12 };

struct episode {
    const struct workload *workload;
    const struct job_profile **profiles; /* one for each job that can take part */
    uint32_t profile_count;
    struct interference interference;
    struct node_load nodes[EPISODE_NODES];
    struct resident_job *residents[EPISODE_JOBS]; /* the last is the job that arrives */
    int resident_count;
    struct partial_placement partial; /* of the job that arrives */
};

/* Prepares to draw episodes. Fails if no job fits on a few of the cluster's nodes. */
MUST_USE bool episode_init(struct episode *episode, const struct workload *workload,
                           struct arena *arena, struct diag *diag);
/* Replaces the episode by a random one. False when out of memory. */
MUST_USE bool episode_draw(struct episode *episode, struct rng *rng);
/* A random action (place/features.h) that puts the next task on a node with room. */
int episode_random_action(const struct partial_placement *partial, struct rng *rng);

#endif
