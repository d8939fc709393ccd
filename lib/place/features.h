/* What the learned placer sees: who runs where, by the names of their models. Nothing here tells of
 * their pressures or speeds. */
#ifndef PLACE_FEATURES_H
#define PLACE_FEATURES_H

#include "nn/network.h"
#include "place/partial_placement.h"

/* Item 0 is the job and has no action; candidate i is item i + 1. */
enum { MAX_PLACEMENT_ACTIONS = ACTIONS * (MAX_CANDIDATES + 1) };

/* The network's job type for each profile, in `arena`; NULL when out of memory. `unknown` gets the
 * name of a model that has no type of its own, if there is one. */
const uint8_t *features_job_types(struct network *network, const struct workload *workload,
                                  bool learn, const char **unknown, struct arena *arena);

/* Runs the actor on the partial placement, and sets which of its actions are allowed. `capacity`
 * may be NULL.
 */
struct net_output placer_forward(const struct network *network, struct tape *tape,
                                 const uint8_t *job_types, const struct partial_placement *partial,
                                 const struct capacity *capacity, bool *allowed);

static inline void partial_take_action(struct partial_placement *partial, int action, int sign)
{
    partial_add_task(partial, action / ACTIONS - 1, action % ACTIONS, sign);
}

/* Fills a zeroed row of REWARD_FEATURES. */
void node_tasks_features(const struct interference *interference, const uint8_t *job_types,
                         const struct node_tasks *tasks, float *row);

#endif
