#include "model/layout_search.h"

#include <math.h>
#include <stdio.h>

/* The largest values that are tried for an open setting. */
enum { MOST_TP = 8, MOST_PP = 128, MOST_CP = 64, MOST_VP = 8, MOST_MICRO_BATCH = 32 };
#define LEAST_CONTEXT_TOKENS 2048 /* of a sequence, on each GPU that shares it */

/* What is wrong with a candidate that fits, in rising order of weight. */
enum { TIGHT = 1, GROWS_BATCH = 2 };

struct search {
    const struct training_run *given;
    const struct step_constants *constants;
    struct training_run run; /* the candidate */
    struct layout_choice *best;
};

/* The values to try for a setting: the given one, else from 1 up to `most`. */
struct range {
    int32_t first, last;
};

static struct range range_of(int32_t given, double most)
{
    return given ? (struct range){given, given} : (struct range){1, (int32_t)fmax(1, most)};
}

/* Keeps the candidate if it is the best so far. False if it does not fit, or is tight. */
static bool consider(struct search *search)
{
    const struct training_run *run = &search->run, *given = search->given;
    struct layout_choice *best = search->best;
    struct memory_need need = run_memory(run);
    double capacity = run->gpu->memory_bytes;
    if (need.least > capacity) {
        best->memory_bytes = best->fits ? best->memory_bytes : fmin(best->memory_bytes, need.least);
        return false;
    }
    /* Whoever states all this has made it fit, by means that cost less than recomputing. */
    bool stated = given->layout.tp && given->layout.pp && given->micro_batch;
    int flaws = need.usual > capacity && !stated ? TIGHT : 0;
    if ((double)run_replicas(run) * run->micro_batch > run->shape.global_batch)
        flaws |= GROWS_BATCH;
    if (flaws & TIGHT && best->fits && flaws > best->plan.flaws)
        return false;
    struct step_plan plan;
    run_plan(run, search->constants, &plan);
    plan.flaws = flaws;
    if (!best->fits || flaws < best->plan.flaws ||
        (flaws == best->plan.flaws && plan.packed_sec < best->plan.packed_sec))
        *best = (struct layout_choice){true, *run, plan, fmin(need.usual, capacity)};
    return !(flaws & TIGHT);
}

/* Recomputing is never faster, so it is tried only if memory is short. */
static bool try_recompute(struct search *search)
{
    enum run_setting given = search->given->recompute;
    search->run.recompute = given ? given : SETTING_NO;
    bool fits = consider(search);
    search->run.recompute = SETTING_YES;
    return fits || (!given && consider(search));
}

/* A limit on the micro-batch is doubled for as long as memory allows. The busiest replica's
 * sequences are divided as evenly as they can be among the fewest micro-batches within that limit.
 */
static void try_micro_batches(struct search *search)
{
    struct training_run *run = &search->run;
    if (search->given->micro_batch) {
        try_recompute(search);
        return;
    }
    double share = run->shape.global_batch / run_replicas(run), sequences = ceil(share);
    int32_t most = (int32_t)fmax(1, fmin(MOST_MICRO_BATCH, share));
    for (int32_t limit = 1; limit < 2 * most; limit *= 2) {
        run->micro_batch = (int32_t)ceil(sequences / ceil(sequences / fmin(limit, most)));
        if (!try_recompute(search))
            break;
    }
}

/* A stage has no more parts than layers. */
static void try_interleaving(struct search *search)
{
    struct training_run *run = &search->run;
    double stage_layers = run->layout.pp > 1 ? ceil(run->shape.layers / run->layout.pp) : 1;
    struct range vp =
        range_of((int32_t)fmin(search->given->vp, stage_layers), fmin(MOST_VP, stage_layers));
    for (run->vp = vp.first; run->vp <= vp.last; run->vp *= 2)
        try_micro_batches(search);
}

/* A pipeline has many micro-batches, and gathering its weights for each is a last resort. */
static bool may_shard(const struct search *search)
{
    return search->run.layout.pp == 1 || search->given->layout.pp || !search->best->fits ||
           search->best->plan.flaws || search->best->run.recompute == SETTING_YES;
}

static void try_sharding(struct search *search)
{
    struct training_run *run = &search->run;
    const struct training_run *given = search->given;
    struct range ep = range_of(given->layout.ep, fmin(run->shape.experts, UINT16_MAX));
    for (int32_t size = ep.first; size <= ep.last; size *= 2) {
        if (run->gpus / run->layout.pp % size)
            break;
        run->layout.ep = (uint16_t)size;
        for (run->fsdp = SETTING_NO; run->fsdp <= SETTING_YES; run->fsdp++)
            if (given->fsdp ? run->fsdp == given->fsdp
                            : run->fsdp == SETTING_NO || may_shard(search))
                try_interleaving(search);
    }
}

void layout_search(const struct training_run *run, const struct step_constants *constants,
                   struct layout_choice *choice)
{
    struct search search = {run, constants, *run, choice};
    struct parallel_layout *layout = &search.run.layout;
    struct range tps = range_of(run->layout.tp, MOST_TP);
    struct range pps = range_of(run->layout.pp, fmin(MOST_PP, run->shape.layers));
    struct range cps =
        range_of(run->layout.cp, fmin(MOST_CP, run->shape.seq_len / LEAST_CONTEXT_TOKENS));
    *choice = (struct layout_choice){.memory_bytes = INFINITY};
    for (int32_t tp = tps.first; tp <= tps.last && run->gpus % tp == 0; tp *= 2)
        for (int32_t cp = cps.first; cp <= cps.last && run->gpus / tp % cp == 0; cp *= 2)
            for (int32_t pp = pps.first; pp <= pps.last; pp++) {
                layout->tp = (uint8_t)tp;
                layout->cp = (uint16_t)cp;
                layout->pp = (uint16_t)pp;
                if (run->gpus / tp / cp % pp == 0)
                    try_sharding(&search);
            }
}

struct layout_problem layout_check(struct parallel_layout layout, double gpus,
                                   const struct model_shape *shape)
{
    struct layout_problem problem = {""};
    char *text = problem.text;
    size_t room = sizeof problem.text;
    double tp = fmax(layout.tp, 1), pp = fmax(layout.pp, 1), cp = fmax(layout.cp, 1);
    double ep = fmax(layout.ep, 1), whole = fmax(ceil(gpus), 1);
    if (fmod(whole, tp * pp * cp) > 0)
        snprintf(
            text, room,
            "num_gpus: the layout does not divide %.10g GPUs: tp %.0f x pp %.0f x cp %.0f is %.0f",
            gpus, tp, pp, cp, tp * pp * cp);
    else if (fmod(whole / pp, ep) > 0)
        snprintf(text, room, "ep: %.0f does not divide the %.0f GPUs of a pipeline stage", ep,
                 whole / pp);
    else if (shape && pp > shape->layers)
        snprintf(text, room, "pp: %.0f stages are more than the model's %.0f layers", pp,
                 shape->layers);
    else if (shape && ep > fmax(shape->experts, 1))
        snprintf(text, room, "ep: %.0f is more than the model's %.0f experts", ep, shape->experts);
    return problem;
}

struct layout_problem layout_misfit(const struct training_run *run, double memory_bytes)
{
    struct layout_problem problem;
    snprintf(problem.text, sizeof problem.text,
             "does not fit in memory on %d %s: each needs at least %.0f GB and has %.10g; use more "
             "GPUs%s",
             run->gpus, escaped(run->gpu->key.text).text, ceil(memory_bytes / BYTES_PER_GB),
             run->gpu->memory_bytes / BYTES_PER_GB,
             run->layout.tp || run->layout.pp ? ", or a larger tp or pp" : "");
    return problem;
}
