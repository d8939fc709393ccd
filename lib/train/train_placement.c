/* Actor-critic for the placer. A case is a new episode in which the actor places the job and the
 * speeds are observed, and a episode from the replay memory. The reward model is fitted to what was
 * observed in the latter, where the actor then tries placements that only the reward model rewards.
 */
#include "place/features.h"
#include "train/objectives.h"
#include "train/reward_model.h"

enum {
    BATCH = 64,
    EVALUATIONS = 400,
    PREDICTED_PLAYS = 2,
    OBSERVATIONS_PER_CASE = 2,
    HELD_OUT = 10
};
#define EXPLORATION 0.05f /* the chance of an action at random */
#define BONUS 0.01f       /* for entropy, at first */
#define CRITIC_WEIGHT 0.5f

struct placement_training {
    struct objective_ops objective;
    struct episode episode;
    struct reward_model reward_model;
    struct speed_history history;
};

struct turn {
    struct net_output output;
    float chances[(EPISODE_NODES + 1) * ACTIONS];
    int action;
    float weight; /* corrects for exploration */
};

static float reward_of(const struct placement_training *self, bool predicted)
{
    return predicted || self->history.count ? predicted_reward(&self->reward_model, &self->episode)
                                            : observed_reward(&self->episode);
}

static bool is_placed(const struct partial_placement *partial)
{
    return !partial->workers_left && !partial->servers_left;
}

/* False if the tape is full. */
static bool take_turn(struct placement_training *self, struct turn *turn, struct rng *rng)
{
    struct partial_placement *partial = &self->episode.partial;
    bool allowed[MAX_PLACEMENT_ACTIONS];
    int count = (partial->count + 1) * ACTIONS, choices = 0;
    turn->output = placer_forward(self->reward_model.network, self->reward_model.tape,
                                  self->reward_model.job_types, partial, NULL, allowed);
    if (self->reward_model.tape->failed)
        return false;
    turn->action = draw_action(turn->output.logits.value, allowed, count, rng, turn->chances);
    for (int i = 0; i < count; i++)
        choices += allowed[i];
    if (rng_uniform(rng) < EXPLORATION)
        do
            turn->action = (int)rng_below(rng, (uint32_t)count);
        while (!allowed[turn->action]);
    float chance = turn->chances[turn->action];
    turn->weight = chance / ((1 - EXPLORATION) * chance + EXPLORATION / (float)choices);
    partial_take_action(partial, turn->action, 1);
    return true;
}

/* Places the job, learns from what that adds to the reward, and takes it off again. */
static void play(struct placement_training *self, bool predicted, float before, float bonus,
                 struct rng *rng, float *notes)
{
    struct turn turns[EPISODE_TASKS];
    int count = 0;
    tape_rewind(self->reward_model.tape);
    for (; !is_placed(&self->episode.partial); count++)
        if (!take_turn(self, &turns[count], rng))
            return;
    float gain = reward_of(self, predicted) - before, later = 1;
    while (count--) {
        struct turn *turn = &turns[count];
        float advantage = gain - *turn->output.value.value;
        later *= turn->weight;
        reinforce(turn->output.logits.gradient, turn->chances, turn->output.logits.rows * ACTIONS,
                  turn->action, later * advantage, bonus);
        *turn->output.value.gradient = -CRITIC_WEIGHT * later * advantage;
        partial_take_action(&self->episode.partial, turn->action, -1);
        if (notes)
            notes[count] = (float)turn->action;
    }
    tape_backward(self->reward_model.tape);
}

static void fit_to_memory(struct placement_training *self, const float *notes)
{
    int count = 0;
    for (; !is_placed(&self->episode.partial); count++)
        partial_take_action(&self->episode.partial, (int)notes[count], 1);
    reward_fit_episode(&self->reward_model, &self->episode);
    while (count--)
        partial_take_action(&self->episode.partial, (int)notes[count], -1);
}

/* Every tenth observation is held out. */
static void fit_to_history(struct placement_training *self, struct rng *rng)
{
    for (int i = 0; i < OBSERVATIONS_PER_CASE; i++) {
        size_t at = rng_below(rng, (uint32_t)self->history.count);
        if (at % HELD_OUT)
            reward_fit_observation(&self->reward_model, &self->history.observations[at]);
    }
}

static bool draw_episode(struct placement_training *self, struct trainer *trainer, int64_t step,
                         int index, struct rng *rng)
{
    *rng = case_rng(trainer, step, index);
    return episode_draw(&self->episode, rng) || fail_memory(trainer->diag);
}

static bool train(struct objective_ops *objective, struct trainer *trainer, int64_t step, int index,
                  float *notes)
{
    struct placement_training *self = (struct placement_training *)objective;
    float bonus = BONUS * (1 - (float)step / (float)trainer->steps);
    struct rng rng, replayed;
    if (!draw_episode(self, trainer, step, index, &rng))
        return false;
    tape_rewind(&trainer->tape);
    play(self, false, reward_of(self, false), bonus, &rng, notes);
    if (!trainer->applied || trainer->tape.failed)
        return true;
    int64_t old_step =
        trainer->applied - 1 - rng_below(&rng, (uint32_t)usec_min(trainer->applied, REPLAY_STEPS));
    int old_index = (int)rng_below(&rng, BATCH);
    if (!draw_episode(self, trainer, old_step, old_index, &replayed))
        return false;
    if (self->history.count)
        fit_to_history(self, &rng);
    else
        fit_to_memory(self, trainer_notes(trainer, objective, old_step, old_index));
    tape_rewind(&trainer->tape);
    float before = reward_of(self, true);
    for (int i = 0; i < PREDICTED_PLAYS; i++)
        play(self, true, before, bonus, &rng, NULL);
    return true;
}

/* The reward is that of the actor's best guess; the reward model's error is on a placement at
 * random. */
static bool evaluate(struct objective_ops *objective, struct trainer *trainer, int index,
                     float *scores)
{
    struct placement_training *self = (struct placement_training *)objective;
    struct partial_placement *partial = &self->episode.partial;
    struct rng rng;
    if (!draw_episode(self, trainer, EVALUATION_STEP, index, &rng))
        return false;
    while (!is_placed(partial)) {
        bool allowed[MAX_PLACEMENT_ACTIONS];
        tape_rewind(&trainer->tape);
        struct tensor logits = placer_forward(&trainer->network, &trainer->tape,
                                              self->reward_model.job_types, partial, NULL, allowed)
                                   .logits;
        if (trainer->tape.failed)
            return true; /* the trainer reports it */
        partial_take_action(partial, best_action(logits.value, allowed, logits.rows * ACTIONS), 1);
    }
    scores[SCORE_REWARD] += reward_of(self, false);
    scores[SCORE_CASES]++;
    if (!draw_episode(self, trainer, EVALUATION_STEP, index, &rng))
        return false;
    while (!is_placed(partial))
        partial_take_action(partial, episode_random_action(partial, &rng), 1);
    size_t held_out = (size_t)index * HELD_OUT;
    if (self->history.count && held_out >= self->history.count)
        return true;
    scores[SCORE_ERROR] +=
        self->history.count
            ? reward_fit_observation(&self->reward_model, &self->history.observations[held_out])
            : reward_fit_episode(&self->reward_model, &self->episode);
    scores[SCORE_ERROR_CASES]++;
    return true;
}

/* Names the network's job types after the workload's models. Returns the type of each profile, or
 * NULL when out of memory. */
static const uint8_t *learn_job_types(struct trainer *trainer, const struct workload *workload,
                                      struct arena *arena)
{
    uint8_t *types = arena_array(arena, uint8_t, workload->profile_count);
    const char *unknown = NULL;
    for (size_t id = 0; types && id < workload->profile_count; id++) {
        const char *model = profile_model_name(workload, &workload->profiles[id]);
        types[id] = (uint8_t)network_job_type(&trainer->network, model, true);
        if (types[id] == UNKNOWN_JOB_TYPE && *model && !unknown)
            unknown = model;
    }
    if (unknown)
        diag_warn(trainer->diag,
                  "the network tells %d models apart; \"%s\" and any later ones count as one",
                  MAX_JOB_TYPES - 1, escaped(unknown).text);
    return types;
}

struct objective_ops *placement_objective(struct trainer *trainer, const struct workload *workload,
                                          const struct table_source *timeline, struct arena *arena)
{
    struct placement_training *self = arena_array(arena, struct placement_training, 1);
    const uint8_t *job_types = learn_job_types(trainer, workload, arena);
    if (!self || !job_types) {
        (void)fail_memory(trainer->diag);
        return NULL;
    }
    self->objective = (struct objective_ops){BATCH, EPISODE_TASKS, 3e-3f,
                                             train, evaluate,      .evaluation_count = EVALUATIONS};
    self->reward_model = (struct reward_model){&trainer->network, &trainer->tape, job_types};
    bool ready = episode_init(&self->episode, workload, arena, trainer->diag) &&
                 (!timeline || history_read(&self->history, *timeline, workload, job_types, arena,
                                            trainer->diag));
    return ready ? &self->objective : NULL;
}
