#include "nn/network.h"

#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 32, WIDE = 64, HEADS = 4, MESSAGE_ROUNDS = 2, WEIGHT_STREAM = 0x6e6e };

bool network_create(struct network *network, enum learning_task task, uint64_t seed)
{
    int reward_model = task == TASK_PLACE ? WIDE : 0;
    /* Layers whose result is added to another's start small. */
    const struct {
        int inputs, outputs;
        double scale;
    } shapes[LAYER_COUNT] = {
        [EMBED_ITEM] = {task == TASK_PLACE ? NODE_FEATURES : WAITING_FEATURES, WIDE, 2},
        [EMBED_CONTEXT] = {task == TASK_PLACE ? JOB_FEATURES : QUEUE_FEATURES, WIDE, 1.5},
        [MIX] = {WIDE, WIDTH, 1},
        [MESSAGE] = {WIDTH, task == TASK_ORDER ? WIDTH : 0, 0.2},
        [ATTEND_IN] = {WIDTH, 3 * WIDTH, 0.7},
        [ATTEND_OUT] = {WIDTH, WIDTH, 0.2},
        [WIDEN] = {WIDTH, WIDE, 1},
        [NARROW] = {WIDE, WIDTH, 0.2},
        [ACT] = {WIDTH, ACTIONS, 0.1},
        [CRITIC_IN] = {WIDTH, WIDTH, 1},
        [CRITIC_OUT] = {WIDTH, 1, 0.1},
        [REWARD_IN] = {REWARD_FEATURES, reward_model, 1.5},
        [REWARD_MIX] = {reward_model, reward_model, 1},
        [REWARD_OUT] = {reward_model, 1, 0.1},
    };
    *network = (struct network){.task = task};
    for (int l = 0; l < LAYER_COUNT; l++) {
        network->layers[l] =
            (struct layer){network->weight_count, shapes[l].inputs, shapes[l].outputs};
        network->weight_count += (size_t)(shapes[l].inputs + 1) * (size_t)shapes[l].outputs;
    }
    struct rng rng = rng_seeded(seed, WEIGHT_STREAM);
    network->weights = mem_calloc(network->weight_count, sizeof(float));
    for (int l = 0; network->weights && l < LAYER_COUNT; l++)
        for (int i = 0; i < shapes[l].inputs * shapes[l].outputs; i++)
            network->weights[network->layers[l].offset + (size_t)i] =
                (float)(shapes[l].scale * sqrt(6.0 / shapes[l].inputs) *
                        (2 * rng_uniform(&rng) - 1));
    return network->weights;
}

void network_free(struct network *network)
{
    mem_free(network->weights);
    network->weights = NULL;
}

int network_job_type(struct network *network, const char *model, bool learn)
{
    for (int type = 0; *model && type < MAX_JOB_TYPES - 1; type++) {
        char *name = network->type_names[type];
        if (!*name && learn)
            snprintf(name, MAX_TYPE_BYTES, "%s", model);
        if (!strncmp(name, model, MAX_TYPE_BYTES - 1))
            return type;
    }
    return UNKNOWN_JOB_TYPE;
}

static struct tensor dense(const struct network *network, struct tape *tape, struct tensor x,
                           enum layer_name name)
{
    return tape_relu(tape, tape_linear(tape, x, network->layers[name]));
}

struct net_output network_act(const struct network *network, struct tape *tape, struct tensor items,
                              struct tensor context, const struct edge *edges, int edge_count)
{
    const struct layer *layers = network->layers;
    struct tensor x = tape_linear(tape, items, layers[EMBED_ITEM]);
    x = tape_relu(tape, tape_add(tape, x, tape_linear(tape, context, layers[EMBED_CONTEXT])));
    x = dense(network, tape, x, MIX);
    for (int round = 0; edge_count && round < MESSAGE_ROUNDS; round++)
        x = tape_add(tape, x,
                     tape_message_pass(tape, dense(network, tape, x, MESSAGE), edges, edge_count));
    struct tensor attended = tape_attention(tape, tape_linear(tape, x, layers[ATTEND_IN]), HEADS);
    x = tape_add(tape, x, tape_linear(tape, attended, layers[ATTEND_OUT]));
    x = tape_add(tape, x, tape_linear(tape, dense(network, tape, x, WIDEN), layers[NARROW]));
    struct net_output output = {.logits = tape_linear(tape, x, layers[ACT])};
    if (tape->gradients)
        output.value = tape_linear(tape, dense(network, tape, tape_mean(tape, x), CRITIC_IN),
                                   layers[CRITIC_OUT]);
    return output;
}

struct tensor network_reward(const struct network *network, struct tape *tape, struct tensor rows)
{
    struct tensor x = dense(network, tape, dense(network, tape, rows, REWARD_IN), REWARD_MIX);
    return tape_linear(tape, x, network->layers[REWARD_OUT]);
}

int best_action(const float *logits, const bool *allowed, int count)
{
    int best = -1;
    for (int i = 0; i < count; i++)
        if (allowed[i] && (best < 0 || logits[i] > logits[best]))
            best = i;
    return best;
}
