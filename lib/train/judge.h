/* The reward network at work: a job's speed is the least that it predicts for any of its nodes. */
#ifndef TRAIN_JUDGE_H
#define TRAIN_JUDGE_H

#include "nn/network.h"
#include "train/history.h"
#include "train/scene.h"

struct judge {
    const struct network *network;
    struct tape *tape;
    const uint8_t *job_types;
};

/* The sum of the speeds of the scene's jobs: as the simulator shows them, or as predicted. */
float observed_reward(const struct scene *scene);
float predicted_reward(const struct judge *judge, const struct scene *scene);

/* Each returns the mean relative error of the predicted speeds, and on a tape with gradients adds
 * those of their squared error. They rewind the tape. */
float judge_scene(const struct judge *judge, const struct scene *scene);
float judge_observation(const struct judge *judge, const struct observation *observation);

#endif
