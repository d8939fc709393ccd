/* A situation to place a job in: some servers like the cluster's, jobs of the workload scattered
 * over them, and one that arrives. */
#ifndef TRAIN_SCENE_H
#define TRAIN_SCENE_H

#include "base/random.h"
#include "place/draft.h"

enum { SCENE_NODES = 24, SCENE_JOBS = 64, SCENE_TASKS = 12 };

struct scene {
    const struct workload *workload;
    const struct job_profile *
        *profiles; /* of the jobs that can take part, each as often as it occurs */
    uint32_t profile_count;
    struct interference interference;
    struct node_load nodes[SCENE_NODES];
    struct resident_job *residents[SCENE_JOBS]; /* the last is the draft's */
    int resident_count;
    struct draft draft;
};

/* Fails if no job fits on a few of the cluster's nodes. */
MUST_USE bool scene_init(struct scene *scene, const struct workload *workload, struct arena *arena,
                         struct diag *diag);
/* False when out of memory. */
MUST_USE bool scene_draw(struct scene *scene, struct rng *rng);
/* Any task that is left, on any node that has the room; as an action of place/sight.h. */
int scene_random_action(const struct draft *draft, struct rng *rng);

#endif
