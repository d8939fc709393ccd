/* Actor-critic for the placer. A case is a new scene in which the actor places the job and the
 * speeds are observed, and a scene from the replay memory. The judge is fitted to what was observed
 * in the latter, where the actor then tries placements that only the judge rewards. */
#include "place/sight.h"
#include "train/judge.h"
#include "train/lessons.h"

enum { BATCH = 64, EXAMS = 400, IMAGINED = 2, OBSERVATIONS_PER_CASE = 2, HELD_OUT = 10 };
#define EXPLORATION 0.05f /* the chance of an action at random */
#define BONUS 0.01f       /* for entropy, at first */
#define CRITIC_WEIGHT 0.5f

struct placing {
    struct lesson lesson;
    struct scene scene;
    struct judge judge;
    struct history history;
};

struct turn {
    struct verdict verdict;
    float chances[(SCENE_NODES + 1) * ACTIONS];
    int action;
    float weight; /* corrects for exploration */
};

static float reward_of(const struct placing *self, bool imagined)
{
    return imagined || self->history.count ? predicted_reward(&self->judge, &self->scene)
                                           : observed_reward(&self->scene);
}

static bool is_placed(const struct draft *draft)
{
    return !draft->workers_left && !draft->servers_left;
}

static void take_turn(struct placing *self, struct turn *turn, struct rng *rng)
{
    struct draft *draft = &self->scene.draft;
    bool allowed[MOST_PLACING_ACTIONS];
    int count = (draft->count + 1) * ACTIONS, choices = 0;
    turn->verdict = sight_look(self->judge.network, self->judge.tape, self->judge.job_types, draft,
                               NULL, allowed);
    turn->action = draw_action(turn->verdict.logits.value, allowed, count, rng, turn->chances);
    for (int i = 0; i < count; i++)
        choices += allowed[i];
    if (rng_uniform(rng) < EXPLORATION)
        do
            turn->action = (int)rng_below(rng, (uint32_t)count);
        while (!allowed[turn->action]);
    float chance = turn->chances[turn->action];
    turn->weight = chance / ((1 - EXPLORATION) * chance + EXPLORATION / (float)choices);
    sight_take(draft, turn->action, 1);
}

/* Places the job, learns from what that adds to the reward, and takes it off again. */
static void play(struct placing *self, bool imagined, float before, float bonus, struct rng *rng,
                 float *notes)
{
    struct turn turns[SCENE_TASKS];
    int count = 0;
    tape_rewind(self->judge.tape);
    for (; !is_placed(&self->scene.draft); count++)
        take_turn(self, &turns[count], rng);
    float gain = reward_of(self, imagined) - before, later = 1;
    while (count--) {
        struct turn *turn = &turns[count];
        float advantage = gain - *turn->verdict.value.value;
        later *= turn->weight;
        reinforce(turn->verdict.logits.gradient, turn->chances, turn->verdict.logits.rows * ACTIONS,
                  turn->action, later * advantage, bonus);
        *turn->verdict.value.gradient = -CRITIC_WEIGHT * later * advantage;
        sight_take(&self->scene.draft, turn->action, -1);
        if (notes)
            notes[count] = (float)turn->action;
    }
    tape_back(self->judge.tape);
}

static void fit_to_memory(struct placing *self, const float *notes)
{
    int count = 0;
    for (; !is_placed(&self->scene.draft); count++)
        sight_take(&self->scene.draft, (int)notes[count], 1);
    judge_scene(&self->judge, &self->scene);
    while (count--)
        sight_take(&self->scene.draft, (int)notes[count], -1);
}

/* Every tenth observation is held out. */
static void fit_to_history(struct placing *self, struct rng *rng)
{
    for (int i = 0; i < OBSERVATIONS_PER_CASE; i++) {
        size_t at = rng_below(rng, (uint32_t)self->history.count);
        if (at % HELD_OUT)
            judge_observation(&self->judge, &self->history.observations[at]);
    }
}

static bool draw_scene(struct placing *self, struct trainer *trainer, int64_t step, int index,
                       struct rng *rng)
{
    *rng = case_rng(trainer, step, index);
    return scene_draw(&self->scene, rng) || fail_memory(trainer->diag);
}

static bool practise(struct lesson *lesson, struct trainer *trainer, int64_t step, int index,
                     float *notes)
{
    struct placing *self = (struct placing *)lesson;
    float bonus = BONUS * (1 - (float)step / (float)trainer->steps);
    struct rng rng, replayed;
    if (!draw_scene(self, trainer, step, index, &rng))
        return false;
    tape_rewind(&trainer->tape);
    play(self, false, reward_of(self, false), bonus, &rng, notes);
    if (!trainer->applied)
        return true;
    int64_t old_step =
        trainer->applied - 1 - rng_below(&rng, (uint32_t)usec_min(trainer->applied, REPLAY_STEPS));
    int old_index = (int)rng_below(&rng, BATCH);
    if (!draw_scene(self, trainer, old_step, old_index, &replayed))
        return false;
    if (self->history.count)
        fit_to_history(self, &rng);
    else
        fit_to_memory(self, trainer_notes(trainer, lesson, old_step, old_index));
    tape_rewind(&trainer->tape);
    float before = reward_of(self, true);
    for (int i = 0; i < IMAGINED; i++)
        play(self, true, before, bonus, &rng, NULL);
    return true;
}

/* The reward is that of the actor's best guess; the judge's error is on a placement at random. */
static bool examine(struct lesson *lesson, struct trainer *trainer, int index, float *scores)
{
    struct placing *self = (struct placing *)lesson;
    struct draft *draft = &self->scene.draft;
    struct rng rng;
    if (!draw_scene(self, trainer, EXAM_STEP, index, &rng))
        return false;
    while (!is_placed(draft)) {
        bool allowed[MOST_PLACING_ACTIONS];
        tape_rewind(&trainer->tape);
        struct tensor logits = sight_look(&trainer->network, &trainer->tape, self->judge.job_types,
                                          draft, NULL, allowed)
                                   .logits;
        sight_take(draft, best_action(logits.value, allowed, logits.rows * ACTIONS), 1);
    }
    scores[SCORE_REWARD] += reward_of(self, false);
    scores[SCORE_CASES]++;
    if (!draw_scene(self, trainer, EXAM_STEP, index, &rng))
        return false;
    while (!is_placed(draft))
        sight_take(draft, scene_random_action(draft, &rng), 1);
    size_t held_out = (size_t)index * HELD_OUT;
    if (self->history.count && held_out >= self->history.count)
        return true;
    scores[SCORE_ERROR] +=
        self->history.count ? judge_observation(&self->judge, &self->history.observations[held_out])
                            : judge_scene(&self->judge, &self->scene);
    scores[SCORE_ERROR_CASES]++;
    return true;
}

struct lesson *placing_lesson(struct trainer *trainer, const struct workload *workload,
                              const struct table_source *timeline, struct arena *arena)
{
    const char *unknown = NULL;
    struct placing *self = arena_array(arena, struct placing, 1);
    const uint8_t *job_types = sight_job_types(&trainer->network, workload, true, &unknown, arena);
    if (!self || !job_types) {
        (void)fail_memory(trainer->diag);
        return NULL;
    }
    if (unknown)
        diag_warn(trainer->diag,
                  "the network tells %d models apart; \"%s\" and any later ones count as one",
                  MAX_JOB_TYPES - 1, escaped(unknown).text);
    self->lesson =
        (struct lesson){BATCH, SCENE_TASKS, 3e-3f, practise, examine, .exam_count = EXAMS};
    self->judge = (struct judge){&trainer->network, &trainer->tape, job_types};
    bool ready = scene_init(&self->scene, workload, arena, trainer->diag) &&
                 (!timeline || history_read(&self->history, *timeline, workload, job_types, arena,
                                            trainer->diag));
    return ready ? &self->lesson : NULL;
}
