/* The gradients of the learned networks, against finite differences. */
#include "../support/check.h"

#include "base/random.h"
#include "nn/network.h"

#include <stdlib.h>

enum { ITEMS = 5, TRIED = 24 };

static struct tensor random_input(struct tape *tape, struct rng *rng, int rows, int columns)
{
    struct tensor input = tape_input(tape, rows, columns);
    for (int i = 0; i < rows * columns; i++)
        input.value[i] = (float)rng_normal(rng);
    return input;
}

static double weigh(struct tensor output, struct rng *rng)
{
    double sum = 0;
    for (int i = 0; i < output.rows * output.columns; i++)
        sum += (double)(output.gradient[i] = (float)rng_normal(rng)) * output.value[i];
    return sum;
}

/* A fixed random sum of all outputs, whose gradient is left on the tape. */
static double loss(const struct network *network, struct tape *tape)
{
    static const struct edge edges[] = {{1, 0}, {2, 0}, {4, 3}};
    struct rng rng = rng_seeded(3, 0);
    bool places = network->task == TASK_PLACE;
    tape_rewind(tape);
    struct tensor items =
        random_input(tape, &rng, ITEMS, places ? NODE_FEATURES : WAITING_FEATURES);
    struct tensor context = random_input(tape, &rng, 1, places ? JOB_FEATURES : QUEUE_FEATURES);
    struct net_output output = network_act(network, tape, items, context, edges, places ? 0 : 3);
    double sum = weigh(output.logits, &rng);
    sum += weigh(output.value, &rng);
    if (places)
        sum += weigh(network_reward(network, tape, random_input(tape, &rng, 3, REWARD_FEATURES)),
                     &rng);
    return sum;
}

/* A rectifier's corner may lie within the step on one side, so the best of the three counts. */
static double slope_error(struct network *network, struct tape *tape, size_t at)
{
    const float step = 1e-3F, weight = network->weights[at];
    double losses[3], error = INFINITY;
    for (int i = 0; i < 3; i++) {
        network->weights[at] = weight + (float)(i - 1) * step;
        losses[i] = loss(network, tape);
    }
    network->weights[at] = weight;
    for (int from = 0; from < 2; from++)
        for (int to = from + 1; to < 3; to++)
            error = fmin(error, fabs((losses[to] - losses[from]) / ((float)(to - from) * step) -
                                     tape->gradients[at]));
    return error;
}

static void check_task(enum learning_task task)
{
    struct network network;
    struct tape tape = {0};
    struct rng rng = rng_seeded(1, 0);
    CHECK(network_create(&network, task, 7) && tape_open(&tape, (size_t)4 * ACTOR_FLOATS));
    for (size_t i = 0; i < network.weight_count; i++)
        network.weights[i] += (float)(0.05 * rng_normal(&rng));
    tape.weights = network.weights;
    CHECK((tape.gradients = calloc(network.weight_count + 1, sizeof(float))));
    loss(&network, &tape);
    tape_backward(&tape);
    for (int name = 0; name < LAYER_COUNT; name++) {
        struct layer layer = network.layers[name];
        double largest = 0;
        if (!layer.inputs || !layer.outputs)
            continue;
        check_context("task %d, layer %d", task, name);
        for (int i = 0; i < TRIED; i++) {
            uint32_t size = (uint32_t)((layer.inputs + 1) * layer.outputs);
            size_t at = layer.offset + (i ? rng_below(&rng, size) : size - 1);
            double gradient = tape.gradients[at];
            CHECK_NEAR(slope_error(&network, &tape, at), 0, 5e-3 + 0.01 * fabs(gradient));
            largest = fmax(largest, fabs(gradient));
        }
        CHECK(largest > 0.02);
    }
    free(tape.gradients);
    tape_close(&tape);
    network_free(&network);
}

TEST(every_layer_of_the_placer_passes_a_finite_difference_check)
{
    check_task(TASK_PLACE);
}

TEST(every_layer_of_the_order_passes_a_finite_difference_check)
{
    check_task(TASK_ORDER);
}

TEST(a_tape_that_runs_out_of_room_fails_and_returns_empty_tensors)
{
    struct network network;
    struct tape tape = {0};
    CHECK(network_create(&network, TASK_ORDER, 7) && tape_open(&tape, 100));
    tape.weights = network.weights;
    struct tensor items = tape_input(&tape, ITEMS, WAITING_FEATURES);
    struct tensor context = tape_input(&tape, 1, QUEUE_FEATURES);
    CHECK(!tape.failed);
    CHECK_EQUAL(network_act(&network, &tape, items, context, NULL, 0).logits.rows, 0);
    CHECK(tape.failed && tape.used <= tape.room);
    tape_close(&tape);
    network_free(&network);
}
