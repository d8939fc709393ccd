/* The training loop, whatever is learned. Each step's batch is shared out over the ranks, their
 * gradients are summed by all-reduce, and Adam applies the sum, with staleness N only N steps
 * later. Everything random follows from the seed and the step, so a run can be resumed exactly. */
#ifndef TRAIN_TRAINER_H
#define TRAIN_TRAINER_H

#include "base/random.h"
#include "nn/model_file.h"
#include "proc/ranks.h"
#include "table/writer.h"

enum { MOST_STALENESS = MAX_PENDING_SUMS - 2, REPLAY_STEPS = 32 };

/* Sums over held-out cases, for one row of the learning curve. */
enum { SCORE_REWARD, SCORE_CASES, SCORE_ERROR, SCORE_ERROR_CASES, SCORES };

struct trainer;

struct objective_ops {
    int batch;          /* cases per step */
    size_t note_floats; /* how many floats a case keeps for replay */
    float learning_rate;
    /* Adds one case's gradients to trainer->tape.gradients, and fills its zeroed notes. */
    bool (*train)(struct objective_ops *objective, struct trainer *trainer, int64_t step, int index,
                  float *notes);
    /* Adds one of `evaluation_count` cases to the scores. */
    bool (*evaluate)(struct objective_ops *objective, struct trainer *trainer, int index,
                     float *scores);
    int evaluation_count;
    void (*destroy)(struct objective_ops *objective); /* may be NULL */
};

struct trainer {
    /* Set by the caller. */
    struct network network;
    const struct ranks *ranks;
    const char *path; /* of the model file */
    int64_t steps;
    int staleness; /* by how many steps a gradient is applied late */
    uint64_t seed;
    uint64_t settings; /* see checkpoint.settings */
    /* The settings as older checkpoints have them, with only the paths of side tables. */
    uint64_t settings_by_path;
    void (*progress)(void *context, size_t done, size_t total); /* may be NULL */
    void *progress_context;
    struct diag *diag;

    /* The trainer's own. */
    struct tape tape;
    int64_t applied; /* steps whose gradients are in the weights */
    struct checkpoint checkpoint;
    float *moments, *notes, *curve; /* parts of the checkpoint's state */
    float *sums;           /* the gradients and notes of the steps that are not yet applied */
    struct device *device; /* multiplies matrices */
};

/* Allocates the state. With `resume`, rank 0 reads the checkpoint at `path` if there is one. */
MUST_USE bool trainer_start(struct trainer *trainer, const struct objective_ops *objective,
                            bool resume);
/* Takes the remaining steps. Rank 0 writes the model to `path` at each row of the curve. */
MUST_USE bool trainer_run(struct trainer *trainer, struct objective_ops *objective);
/* Writes the learning curve as a table. */
void trainer_write_curve(const struct trainer *trainer, struct writer *writer);
void trainer_free(struct trainer *trainer);

/* The notes of a case in one of the last REPLAY_STEPS applied steps. */
const float *trainer_notes(const struct trainer *trainer, const struct objective_ops *objective,
                           int64_t step, int index);

#define EVALUATION_STEP (-1)

/* The random numbers of one case of a step, or of EVALUATION_STEP. */
static inline struct rng case_rng(const struct trainer *trainer, int64_t step, int index)
{
    return rng_seeded(rng_seeded(trainer->seed, (uint64_t)step).state, (uint64_t)index);
}

/* Sets `chances` to the softmax of the allowed logits, and draws from it. */
int draw_action(const float *logits, const bool *allowed, int count, struct rng *rng,
                float *chances);
/* Adds the gradient of -advantage log p(action) - bonus x entropy. */
void reinforce(float *gradient, const float *chances, int count, int action, float advantage,
               float bonus);

#endif
