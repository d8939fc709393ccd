/* learned: a network that train-placer has taught puts down one worker or parameter server at a
 * time, on the server that it scores highest of those that fit. After Harmony (Bao, Peng and Wu,
 * INFOCOM 2019) and its successor with attention (IEEE/ACM ToN 2023).
 *
 * Departures: it chooses among at most 64 servers, and a gang of over 16 GPUs is packed. */
#include "nn/model_file.h"
#include "place/features.h"
#include "place/pool_nodes.h"

struct learned {
    struct interference interference;
    struct network network;
    struct tape tape;
    const uint8_t *job_types;
};

static bool create(void *state, struct placer_setup *setup)
{
    struct learned *self = state;
    const char *typed = spec_value(setup->spec, "model")->text, *unknown = NULL;
    if (!model_load(typed, TASK_PLACE, setup->seed, &self->network, setup->diag))
        return false;
    self->job_types =
        features_job_types(&self->network, setup->workload, false, &unknown, setup->arena);
    if (!self->job_types || !tape_open(&self->tape, ACTOR_FLOATS) ||
        !interference_init(&self->interference, setup->workload, setup->capacity->group_of,
                           setup->arena))
        return fail_memory(setup->diag);
    self->tape.weights = self->network.weights;
    if (unknown && *self->network.type_names[0])
        diag_warn(setup->diag, "learned: %s was not trained on jobs of model \"%s\"", typed,
                  escaped(unknown).text);
    return true;
}

static void destroy(void *state)
{
    struct learned *self = state;
    network_free(&self->network);
    tape_close(&self->tape);
}

static bool place(void *state, const struct place_request *request, struct placement *placement)
{
    struct learned *self = state;
    struct partial_placement partial;
    if (!partial_open(&partial, &self->interference, request))
        return place_packed(request, placement);
    while (partial.workers_left || partial.servers_left) {
        bool allowed[MAX_PLACEMENT_ACTIONS];
        tape_rewind(&self->tape);
        struct tensor logits = placer_forward(&self->network, &self->tape, self->job_types,
                                              &partial, request->capacity, allowed)
                                   .logits;
        partial_take_action(&partial, best_action(logits.value, allowed, logits.rows * ACTIONS), 1);
    }
    partial_close(&partial, request, placement);
    return true;
}

static const struct option_spec options[] = {
    {"model", OPTION_TEXT, .help = "a file of train-placer, or untrained for random weights"},
    {0},
};

const struct placer learned_placer = {
    .name = "learned",
    .summary = "by a network that has learned from observed speeds what interferes",
    .options = options,
    .state_bytes = sizeof(struct learned),
    .create = create,
    .place = place,
    .booked = interference_booked,
    .destroy = destroy,
};
