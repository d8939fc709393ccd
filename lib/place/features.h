/* The inputs of the learned placer's network: which jobs run on which node, known by the names of
 * their models. Their intensities and speeds are not among the inputs. */
#ifndef PLACE_FEATURES_H
#define PLACE_FEATURES_H

#include "nn/network.h"
#include "place/partial_placement.h"

/* Item 0 is the job and has no action; candidate i is item i + 1. */
enum { MAX_PLACEMENT_ACTIONS = ACTIONS * (MAX_CANDIDATES + 1) };

/* The name of the profile's model as the network knows it; "" if it has none. */
const char *profile_model_name(const struct workload *workload, const struct job_profile *profile);

/* Runs the actor on a partial placement, and sets which of its actions are allowed. `job_types` is
 * by profile. `capacity` may be NULL. Check tape->failed before using the result. */
struct net_output placer_forward(const struct network *network, struct tape *tape,
                                 const uint8_t *job_types, const struct partial_placement *partial,
                                 const struct capacity *capacity, bool *allowed);

/* Applies (sign 1) or undoes (-1) an action: a worker or a parameter server on one candidate. */
static inline void partial_take_action(struct partial_placement *partial, int action, int sign)
{
    partial_add_task(partial, action / ACTIONS - 1, action % ACTIONS, sign);
}

/* Describes one job's tasks on one node in `row`, which holds REWARD_FEATURES zeros. */
void node_tasks_features(const struct interference *interference, const uint8_t *job_types,
                         const struct node_tasks *tasks, float *row);

#endif
