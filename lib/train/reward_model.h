/* Predicts jobs' speeds with the reward network. A job runs at the least speed that is predicted
 * for any of its nodes. */
#ifndef TRAIN_REWARD_MODEL_H
#define TRAIN_REWARD_MODEL_H

#include "nn/network.h"
#include "train/episode.h"
#include "train/history.h"

struct reward_model {
    const struct network *network;
    struct tape *tape;
    const uint8_t *job_types; /* by profile */
};

/* The sum of the speeds of the episode's jobs, as the simulator gives them. */
float observed_reward(const struct episode *episode);
/* The sum of the speeds that the network predicts for the episode's jobs. */
float predicted_reward(const struct reward_model *reward_model, const struct episode *episode);

/* Rewinds the tape and returns the mean relative error of the speeds predicted for an episode's
 * jobs. On a tape with gradients, adds those of the squared error. */
float reward_fit_episode(const struct reward_model *reward_model, const struct episode *episode);
/* Rewinds the tape and returns the relative error of the speed predicted for a job of a past run.
 * On a tape with gradients, adds those of the squared error. */
float reward_fit_observation(const struct reward_model *reward_model,
                             const struct observation *observation);

#endif
