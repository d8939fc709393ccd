#include "train/trainer.h"

#include "compute/backend.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CURVE_ROWS = 50, TAPE_FLOATS = 1 << 21 };
enum { CURVE_REWARD, CURVE_ERROR, CURVE_COLUMNS };
#define WARM_UP 20.0 /* steps */

static void multiply(void *context, const struct product *p)
{
    struct device *device = context;
    device->ops->gemm(device,
                      &(struct gemm){p->m,
                                     p->n,
                                     p->k,
                                     1,
                                     1,
                                     {p->a, p->a_transposed ? p->m : p->k, p->a_transposed, 0},
                                     {p->b, p->b_transposed ? p->k : p->n, p->b_transposed, 0},
                                     {p->c, p->n, false, 0},
                                     1});
}

static int row_count(const struct trainer *trainer)
{
    return trainer->steps < CURVE_ROWS ? (int)trainer->steps : CURVE_ROWS;
}

static int64_t step_of_row(const struct trainer *trainer, int row)
{
    return row ? trainer->steps * row / row_count(trainer) : 0;
}

static size_t step_notes(const struct objective_ops *objective)
{
    return (size_t)objective->batch * objective->note_floats;
}

/* The state begins with the number of rows that the curve has. */
static bool adopt_checkpoint(struct trainer *trainer)
{
    struct network stored;
    struct checkpoint found = {0};
    struct checkpoint *own = &trainer->checkpoint;
    bool ok = model_read(trainer->path, trainer->network.task, &stored, &found, trainer->diag);
    bool alike = found.settings == own->settings || found.settings == trainer->settings_by_path;
    if (ok && (!alike || found.count != own->count ||
               !(*found.state >= 1 && *found.state <= (float)row_count(trainer) + 1)))
        ok = fail(trainer->diag,
                  "%s: it was trained with other flags or tables; leave out --resume to start anew",
                  trainer->path);
    if (ok) {
        memcpy(own->state, found.state, own->count * sizeof(float));
        memcpy(trainer->network.weights, stored.weights, stored.weight_count * sizeof(float));
        trainer->network.chooses_sizes = stored.chooses_sizes;
    }
    network_free(&stored);
    free(found.state);
    return ok;
}

bool trainer_start(struct trainer *trainer, const struct objective_ops *objective, bool resume)
{
    size_t weights = trainer->network.weight_count, notes = REPLAY_STEPS * step_notes(objective);
    size_t count = 1 + 2 * weights + notes + (size_t)(CURVE_ROWS + 1) * CURVE_COLUMNS;
    struct backend backend;
    trainer->checkpoint =
        (struct checkpoint){trainer->settings, calloc(count, sizeof(float)), count};
    trainer->sums =
        calloc((size_t)(trainer->staleness + 1) * (weights + step_notes(objective)), sizeof(float));
    if (!trainer->checkpoint.state || !trainer->sums || !tape_open(&trainer->tape, TAPE_FLOATS))
        return fail_memory(trainer->diag);
    trainer->moments = trainer->checkpoint.state + 1;
    trainer->notes = trainer->moments + 2 * weights;
    trainer->curve = trainer->notes + notes;
    if (!backend_load(&backend, BACKEND_CPU, trainer->diag) ||
        !(trainer->device = backend_open(&backend, 0, 1, trainer->diag)))
        return false;
    trainer->tape.weights = trainer->network.weights;
    trainer->tape.multiply = multiply;
    trainer->tape.context = trainer->device;
    if (resume && !trainer->ranks->rank && !access(trainer->path, F_OK) &&
        !adopt_checkpoint(trainer))
        return false;
    ranks_broadcast(trainer->ranks, trainer->checkpoint.state, count * sizeof(float));
    ranks_broadcast(trainer->ranks, trainer->network.weights, weights * sizeof(float));
    ranks_broadcast(trainer->ranks, &trainer->network.chooses_sizes, sizeof(bool));
    return true;
}

void trainer_free(struct trainer *trainer)
{
    if (trainer->device)
        trainer->device->ops->close(trainer->device);
    network_free(&trainer->network);
    tape_close(&trainer->tape);
    free(trainer->checkpoint.state);
    free(trainer->sums);
}

const float *trainer_notes(const struct trainer *trainer, const struct objective_ops *objective,
                           int64_t step, int index)
{
    return trainer->notes + (size_t)(step % REPLAY_STEPS) * step_notes(objective) +
           (size_t)index * objective->note_floats;
}

static int slot_of(const struct trainer *trainer, int64_t step)
{
    return (int)(step % (trainer->staleness + 1));
}

static float *sums_of(const struct trainer *trainer, const struct objective_ops *objective,
                      int64_t step)
{
    return trainer->sums +
           (size_t)slot_of(trainer, step) * (trainer->network.weight_count + step_notes(objective));
}

/* Adam, with a rate that warms up and then falls to nothing. */
static void apply_next(struct trainer *trainer, const struct objective_ops *objective)
{
    int64_t step = trainer->applied++;
    size_t count = trainer->network.weight_count;
    const float *gradients = sums_of(trainer, objective, step);
    ranks_end_sum(trainer->ranks, slot_of(trainer, step));
    double done = (double)step + 1, left = 1 - (double)step / (double)trainer->steps;
    float rate = (float)(objective->learning_rate * fmin(done / WARM_UP, 1) * left *
                         sqrt(1 - pow(0.99, done)) / (1 - pow(0.9, done)));
    for (size_t i = 0; i < count; i++) {
        float gradient = gradients[i] / (float)objective->batch,
              *moments = trainer->moments + 2 * i;
        moments[0] += 0.1f * (gradient - moments[0]);
        moments[1] += 0.01f * (gradient * gradient - moments[1]);
        if (moments[1] < 1e-30f ||
            fabsf(moments[0]) < 1e-30f) /* before they turn denormal, and slow */
            moments[0] = moments[1] = 0;
        trainer->network.weights[i] -= rate * moments[0] / (sqrtf(moments[1]) + 1e-7f);
    }
    memcpy((float *)trainer_notes(trainer, objective, step, 0), gradients + count,
           step_notes(objective) * sizeof(float));
}

static bool take_step(struct trainer *trainer, struct objective_ops *objective, int64_t step)
{
    size_t weights = trainer->network.weight_count, count = weights + step_notes(objective);
    float *sums = memset(sums_of(trainer, objective, step), 0, count * sizeof(float));
    for (int index = trainer->ranks->rank; index < objective->batch;
         index += trainer->ranks->count) {
        trainer->tape.gradients = sums;
        if (!objective->train(objective, trainer, step, index,
                              sums + weights + (size_t)index * objective->note_floats))
            return false;
        if (trainer->tape.failed)
            return fail_memory(trainer->diag);
    }
    ranks_begin_sum(trainer->ranks, slot_of(trainer, step), sums, count);
    if (step - trainer->applied == trainer->staleness)
        apply_next(trainer, objective);
    if (trainer->progress)
        trainer->progress(trainer->progress_context, (size_t)step + 1, (size_t)trainer->steps);
    return true;
}

static bool add_row(struct trainer *trainer, struct objective_ops *objective, int row)
{
    float scores[SCORES] = {0}, *cells = trainer->curve + (ptrdiff_t)row * CURVE_COLUMNS;
    trainer->tape.gradients = NULL;
    for (int index = trainer->ranks->rank; index < objective->evaluation_count;
         index += trainer->ranks->count)
        if (!objective->evaluate(objective, trainer, index, scores))
            return false;
    if (trainer->tape.failed)
        return fail_memory(trainer->diag);
    ranks_sum(trainer->ranks, scores, SCORES);
    cells[CURVE_REWARD] = scores[SCORE_REWARD] / scores[SCORE_CASES];
    cells[CURVE_ERROR] =
        scores[SCORE_ERROR_CASES] > 0 ? scores[SCORE_ERROR] / scores[SCORE_ERROR_CASES] : NAN;
    *trainer->checkpoint.state = (float)row + 1;
    return trainer->ranks->rank ||
           model_write(trainer->path, &trainer->network, &trainer->checkpoint, trainer->diag);
}

bool trainer_run(struct trainer *trainer, struct objective_ops *objective)
{
    int row = (int)*trainer->checkpoint.state;
    trainer->applied = row ? step_of_row(trainer, row - 1) : 0;
    for (; row <= row_count(trainer); row++) {
        int64_t end = step_of_row(trainer, row);
        for (int64_t step = trainer->applied; step < end; step++)
            if (!take_step(trainer, objective, step))
                return false;
        while (trainer->applied < end)
            apply_next(trainer, objective);
        if (!add_row(trainer, objective, row))
            return false;
    }
    return true;
}

void trainer_write_curve(const struct trainer *trainer, struct writer *writer)
{
    static const char header[] = "step,reward,reward_error";
    write_cells(writer, header, sizeof header - 1);
    write_end_row(writer);
    for (int row = 0; row <= row_count(trainer); row++) {
        write_integer(writer, step_of_row(trainer, row));
        for (int column = 0; column < CURVE_COLUMNS; column++)
            write_decimal(writer, trainer->curve[row * CURVE_COLUMNS + column], 5);
        write_end_row(writer);
    }
}

int draw_action(const float *logits, const bool *allowed, int count, struct rng *rng,
                float *chances)
{
    for (int i = 0; i < count; i++)
        chances[i] = allowed[i] ? logits[i] : -INFINITY;
    softmax(chances, count);
    float left = (float)rng_uniform(rng);
    int action = -1;
    for (int i = 0; i < count && left >= 0; i++) {
        action = allowed[i] ? i : action;
        left -= chances[i];
    }
    return action;
}

void reinforce(float *gradient, const float *chances, int count, int action, float advantage,
               float bonus)
{
    float entropy = 0;
    for (int i = 0; i < count; i++)
        entropy -= chances[i] > 1e-12f ? chances[i] * logf(chances[i]) : 0;
    for (int i = 0; i < count; i++)
        if (chances[i] > 1e-12f)
            gradient[i] += chances[i] * (advantage + bonus * (logf(chances[i]) + entropy));
    gradient[action] -= advantage;
}
