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
    struct placer_setup setup;
    uint8_t *job_types; /* by profile: the network's job type */
    bool *known;        /* by profile: its job type is set */
    size_t type_capacity, known_capacity;
    bool warned, strict;
};

static bool create(void *state, struct placer_setup *setup)
{
    struct learned *self = state;
    const char *typed = spec_value(setup->spec, "model")->text;
    setup->may_refuse = self->strict = spec_flag(setup->spec, "strict");
    self->setup = *setup;
    if (!model_load(typed, TASK_PLACE, setup->seed, &self->network, setup->diag))
        return false;
    if (!tape_open(&self->tape, ACTOR_FLOATS) ||
        !interference_init(&self->interference, setup->workload, setup->capacity->group_of,
                           setup->arena))
        return fail_memory(setup->diag);
    self->tape.weights = self->network.weights;
    return true;
}

static bool admit(void *state, const struct job_spec *spec, const struct job_profile *profile,
                  int64_t most_nodes)
{
    (void)most_nodes;
    struct learned *self = state;
    const struct placer_setup *setup = &self->setup;
    size_t count = (size_t)profile->id + 1;
    if (!arena_reserve(setup->arena, self->job_types, self->type_capacity, count) ||
        !arena_reserve(setup->arena, self->known, self->known_capacity, count))
        return fail_memory(setup->diag);
    if (self->known[profile->id])
        return true;
    const char *model =
        profile_model_name(setup->workload, workload_profile(setup->workload, spec));
    int type = network_job_type(&self->network, model, false);
    self->job_types[profile->id] = (uint8_t)type;
    self->known[profile->id] = true;
    if (type == UNKNOWN_JOB_TYPE && *model && *self->network.type_names[0] && !self->warned) {
        self->warned = true;
        diag_warn(setup->diag, "learned: %s was not trained on jobs of model \"%s\"",
                  spec_value(setup->spec, "model")->text, escaped(model).text);
    }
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
        return (self->strict ? place_unspread : place_packed)(request, placement);
    while (partial.workers_left || partial.servers_left) {
        bool allowed[MAX_PLACEMENT_ACTIONS];
        tape_rewind(&self->tape);
        struct tensor logits = placer_forward(&self->network, &self->tape, self->job_types,
                                              &partial, request->capacity, allowed)
                                   .logits;
        if (self->tape.failed) {
            self->setup.arena->failed = true; /* the scheduler reports it */
            resident_free(&self->interference, partial.resident);
            return false;
        }
        partial_take_action(&partial, best_action(logits.value, allowed, logits.rows * ACTIONS), 1);
    }
    partial_close(&partial, request, placement);
    return !self->strict || placement_unspread(request, placement);
}

static const struct option_spec options[] = {
    {"model", OPTION_TEXT, .help = "a file of train-placer, or untrained for random weights"},
    STRICT_OPTION,
    {0},
};

const struct placer learned_placer = {
    .name = "learned",
    .summary = "by a network that has learned from observed speeds what interferes",
    .options = options,
    .state_bytes = sizeof(struct learned),
    .places_shapes = true,
    .create = create,
    .place = place,
    .admit = admit,
    .booked = interference_booked,
    .destroy = destroy,
};
