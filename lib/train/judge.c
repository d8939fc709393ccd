#include "train/judge.h"

#include "place/sight.h"

float observed_reward(const struct scene *scene)
{
    double sum = 0;
    for (int j = 0; j < scene->resident_count; j++)
        sum += scene->residents[j]->nodes
                   ? resident_speed(&scene->interference, scene->residents[j])
                   : 0;
    return (float)sum;
}

static struct tensor predict(const struct judge *judge, const struct scene *scene)
{
    int count = 0;
    for (int j = 0; j < scene->resident_count; j++)
        count += scene->residents[j]->nodes;
    struct tensor rows = tape_input(judge->tape, count, JUDGE_FEATURES);
    float *row = rows.value;
    for (int j = 0; j < scene->resident_count; j++)
        for (const struct node_tasks *at = scene->residents[j]->tasks; at;
             at = at->next, row += JUDGE_FEATURES)
            sight_presence(&scene->interference, judge->job_types, at, row);
    return count ? network_judge(judge->network, judge->tape, rows) : rows;
}

/* The network gives what a speed falls short of 1, which is 0 before it has learned anything. */
static int slowest(struct tensor losses, int first, int count)
{
    int worst = first;
    for (int row = first; row < first + count; row++)
        worst = losses.value[row] > losses.value[worst] ? row : worst;
    return worst;
}

float predicted_reward(const struct judge *judge, const struct scene *scene)
{
    struct tape aside = *judge->tape; /* so that nothing is recorded */
    aside.gradients = NULL;
    struct tensor losses =
        predict(&(struct judge){judge->network, &aside, judge->job_types}, scene);
    float sum = 0;
    for (int j = 0, first = 0; j < scene->resident_count; first += scene->residents[j++]->nodes)
        if (scene->residents[j]->nodes)
            sum += 1 - losses.value[slowest(losses, first, scene->residents[j]->nodes)];
    return sum;
}

float judge_scene(const struct judge *judge, const struct scene *scene)
{
    tape_rewind(judge->tape);
    struct tensor losses = predict(judge, scene);
    float errors = 0;
    for (int j = 0, first = 0; j < scene->resident_count; first += scene->residents[j++]->nodes) {
        int row = slowest(losses, first, scene->residents[j]->nodes);
        float speed = (float)resident_speed(&scene->interference, scene->residents[j]);
        float excess = speed - (1 - losses.value[row]);
        errors += fabsf(excess) / fmaxf(speed, 0.1f);
        if (losses.gradient)
            losses.gradient[row] += excess;
    }
    tape_back(judge->tape);
    return errors / (float)scene->resident_count;
}

float judge_observation(const struct judge *judge, const struct observation *observation)
{
    struct tensor losses[GLIMPSES];
    int count = observation->glimpse_count, worst[GLIMPSES];
    float excess = observation->speed - 1;
    tape_rewind(judge->tape);
    for (int g = 0; g < count; g++) {
        struct tensor rows = {observation->row_counts[g], JUDGE_FEATURES, observation->rows[g],
                              NULL};
        losses[g] = network_judge(judge->network, judge->tape, rows);
        worst[g] = slowest(losses[g], 0, rows.rows);
        excess += losses[g].value[worst[g]] / (float)count;
    }
    for (int g = 0; g < count && losses[g].gradient; g++)
        losses[g].gradient[worst[g]] += excess / (float)count;
    tape_back(judge->tape);
    return fabsf(excess) / observation->speed;
}
