#include "train/reward_model.h"

#include "place/features.h"

float observed_reward(const struct episode *episode)
{
    double sum = 0;
    for (int j = 0; j < episode->resident_count; j++)
        sum += episode->residents[j]->nodes
                   ? resident_speed(&episode->interference, episode->residents[j])
                   : 0;
    return (float)sum;
}

static struct tensor predict(const struct reward_model *reward_model, const struct episode *episode)
{
    int count = 0;
    for (int j = 0; j < episode->resident_count; j++)
        count += episode->residents[j]->nodes;
    struct tensor rows = tape_input(reward_model->tape, count, REWARD_FEATURES);
    float *row = rows.value;
    for (int j = 0; row && j < episode->resident_count; j++)
        for (const struct node_tasks *at = episode->residents[j]->tasks; at;
             at = at->next, row += REWARD_FEATURES)
            node_tasks_features(&episode->interference, reward_model->job_types, at, row);
    return count ? network_reward(reward_model->network, reward_model->tape, rows) : rows;
}

/* The network gives what a speed falls short of 1, which is 0 before it has learned anything. */
static int slowest(struct tensor losses, int first, int count)
{
    int worst = first;
    for (int row = first; row < first + count; row++)
        worst = losses.value[row] > losses.value[worst] ? row : worst;
    return worst;
}

float predicted_reward(const struct reward_model *reward_model, const struct episode *episode)
{
    struct tape aside = *reward_model->tape; /* so that nothing is recorded */
    aside.gradients = NULL;
    struct tensor losses = predict(
        &(struct reward_model){reward_model->network, &aside, reward_model->job_types}, episode);
    reward_model->tape->failed = aside.failed;
    if (aside.failed)
        return 0;
    float sum = 0;
    for (int j = 0, first = 0; j < episode->resident_count; first += episode->residents[j++]->nodes)
        if (episode->residents[j]->nodes)
            sum += 1 - losses.value[slowest(losses, first, episode->residents[j]->nodes)];
    return sum;
}

float reward_fit_episode(const struct reward_model *reward_model, const struct episode *episode)
{
    tape_rewind(reward_model->tape);
    struct tensor losses = predict(reward_model, episode);
    if (reward_model->tape->failed)
        return 0;
    float errors = 0;
    for (int j = 0, first = 0; j < episode->resident_count;
         first += episode->residents[j++]->nodes) {
        int row = slowest(losses, first, episode->residents[j]->nodes);
        float speed = (float)resident_speed(&episode->interference, episode->residents[j]);
        float excess = speed - (1 - losses.value[row]);
        errors += fabsf(excess) / fmaxf(speed, 0.1f);
        if (losses.gradient)
            losses.gradient[row] += excess;
    }
    tape_backward(reward_model->tape);
    return errors / (float)episode->resident_count;
}

float reward_fit_observation(const struct reward_model *reward_model,
                             const struct observation *observation)
{
    struct tensor losses[SNAPSHOTS];
    int count = observation->snapshot_count, worst[SNAPSHOTS];
    float excess = observation->speed - 1;
    tape_rewind(reward_model->tape);
    for (int g = 0; g < count; g++) {
        struct tensor rows = {observation->row_counts[g], REWARD_FEATURES, observation->rows[g],
                              NULL};
        losses[g] = network_reward(reward_model->network, reward_model->tape, rows);
        if (reward_model->tape->failed)
            return 0;
        worst[g] = slowest(losses[g], 0, rows.rows);
        excess += losses[g].value[worst[g]] / (float)count;
    }
    for (int g = 0; g < count && losses[g].gradient; g++)
        losses[g].gradient[worst[g]] += excess / (float)count;
    tape_backward(reward_model->tape);
    return fabsf(excess) / observation->speed;
}
