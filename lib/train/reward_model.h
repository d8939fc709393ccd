/* The reward network at work: a job's speed is the least that it predicts for any of its nodes. */
#ifndef TRAIN_REWARD_MODEL_H
#define TRAIN_REWARD_MODEL_H

#include "nn/network.h"
#include "train/episode.h"
#include "train/history.h"

struct reward_model {
    const struct network *network;
    struct tape *tape;
    const uint8_t *job_types;
};

/* The sum of the speeds of the episode's jobs: as the simulator shows them, or as predicted. */
float observed_reward(const struct episode *episode);
float predicted_reward(const struct reward_model *reward_model, const struct episode *episode);

/* Each returns the mean relative error of the predicted speeds, and on a tape with gradients adds
 * those of their squared error. They rewind the tape. */
float reward_fit_episode(const struct reward_model *reward_model, const struct episode *episode);
float reward_fit_observation(const struct reward_model *reward_model,
                             const struct observation *observation);

#endif
