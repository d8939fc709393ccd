/* pollux: maximise the harmonic mean of the jobs' speed-ups, each its goodput at the best batch
 * size over that on a fair share of the cluster. A change of GPUs is discounted by (age - restarts
 * x delay) / (age + delay) (Qiao et al., OSDI 2021).
 *
 * Departures: goodput comes from the tables, where Pollux fits it online; its ramp from one GPU is
 * kept as the option `ramp`. Sizes are chosen by a knapsack and nodes by the placer, where Pollux
 * searches both with a genetic algorithm. The option `draw` keeps that search's blindness to GPU
 * types (mixed_draw.h). */
#include "policy/elastic/mixed_draw.h"

#define LEAST_SPEEDUP 1e-3 /* that of a job without GPUs */
#define AUTHORS_DELAY (30 * SECOND)

enum { DELAY_AUTO, DELAY_RESTART };
enum { DRAW_AUTO, DRAW_YES };

struct pollux {
    struct elastic elastic;
    double fairness;
    bool draws; /* GPUs come from random nodes, whatever their type */
    struct mixed_draw draw;
};

/* The job's best speed on a fair share, rounded up to whole GPUs. If it has no such size, the next
 * larger one counts at its rate per GPU. A size counts even if the ramp, the job's limits or the
 * free GPUs deny it now. */
static double fair_speed(const struct elastic *elastic, const struct job *job)
{
    double share = ceil(elastic_fair_share(elastic, job));
    const struct scaling *scaling = job->profile->scaling;
    const struct job_profile *sizes = scaling ? scaling->sizes : job->profile;
    double best = 0;
    for (int i = 0; i < (scaling ? scaling->size_count : 1); i++) {
        double part = fmin(1, share / sizes[i].gpus);
        for (type_set rest = sizes[i].demand.types; rest; rest &= rest - 1)
            best = fmax(best, part * profile_speed(&sizes[i], lowest_bit(rest), false, job->phase));
        if (sizes[i].gpus >= share)
            break;
    }
    return best;
}

/* Any GPUs are better than none, and more speed is better, however small a part of a fair share. */
static double above_least(double speedup)
{
    return fmax(speedup, LEAST_SPEEDUP + speedup / 2);
}

static double utility(double speedup, double fairness)
{
    return fairness == 1 ? -1 / speedup : fairness > 0 ? -pow(speedup, -fairness) : log(speedup);
}

/* GLPK's tolerances are relative, so a great gain from running at all would hide the differences
 * between sizes. Any gain above the sum of those differences leads to the same choice. */
static void lessen_gain_from_running(struct elastic *elastic, double gain)
{
    const struct knapsack *knapsack = &elastic->knapsack;
    double enough = 1;
    for (size_t i = 0; i < knapsack->item_count; i++) {
        double loss = 0;
        for (int32_t o = knapsack->items[i].first; o < knapsack->items[i].end; o++)
            loss = fmax(loss, gain - elastic->options[o].value);
        enough += loss;
    }
    for (size_t i = 0; enough < gain && i < knapsack->item_count; i++)
        for (int32_t o = knapsack->items[i].first; o < knapsack->items[i].end; o++)
            elastic->options[o].value -= gain - enough;
}

static bool choose(struct elastic *elastic)
{
    struct pollux *self = (struct pollux *)elastic;
    double fairness = self->fairness, none = utility(LEAST_SPEEDUP, fairness);
    for (size_t i = 0; i < elastic->knapsack.item_count; i++) {
        const struct knapsack_item *selection = &elastic->knapsack.items[i];
        double fair = fair_speed(elastic, elastic->items[i].job);
        for (int32_t o = selection->first; o < selection->end; o++) {
            double speed =
                elastic->sizes[o].speed * elastic_discount(elastic, &elastic->items[i], o);
            elastic->options[o].value = utility(above_least(speed / fair), fairness) - none;
        }
    }
    if (fairness > 0 && elastic->setup.solver == SOLVER_GLPK)
        lessen_gain_from_running(elastic, -none);
    return self->draws ? mixed_draw_solve(&self->draw, elastic)
                       : elastic_solve(elastic, &elastic->knapsack);
}

static bool create(void *state, const struct policy_setup *setup)
{
    static const struct elastic_rules rules = {choose, .tunes = true, .settles = true};
    struct pollux *self = state;
    self->fairness = spec_value(setup->spec, "fairness")->number;
    if (self->fairness > 3)
        return fail_usage(setup->diag, "pollux: fairness: expected 0 to 3, got %g", self->fairness);
    const struct option_value *delay = spec_value(setup->spec, "delay");
    if (delay->word < 0 && delay->time <= 0)
        return fail_usage(setup->diag, "pollux: delay: expected a time above 0");
    if (delay->word < 0)
        self->elastic.assumed_delay = delay->time;
    else if (delay->word == DELAY_AUTO && setup->rounds_only)
        self->elastic.assumed_delay = AUTHORS_DELAY;
    int draw = spec_value(setup->spec, "draw")->word;
    if (draw == DRAW_YES && setup->aware)
        return fail_usage(setup->diag, "pollux: draw=yes needs aware=no");
    self->draws = !setup->aware && setup->workload->cluster->type_count > 1 &&
                  (draw == DRAW_AUTO ? setup->rounds_only : draw == DRAW_YES);
    mixed_draw_init(&self->draw, setup);
    return elastic_create(&self->elastic, setup, &rules);
}

static void destroy(void *state)
{
    struct pollux *self = state;
    mixed_draw_free(&self->draw);
    elastic_destroy(&self->elastic);
}

static const struct option_spec options[] = {
    {"fairness", OPTION_NUMBER, "1",
     .help = "the paper's -p: 1 is the harmonic mean, 0 the geometric"},
    {"delay", OPTION_TIME, "auto",
     "what it takes a restart to cost; auto: 30 s with --decide rounds", .words = "auto|restart"},
    {"draw", OPTION_CHOICE, "auto",
     "with aware=no, take GPUs from random nodes; auto: with --decide rounds",
     .words = "auto|yes|no"},
    {.type = OPTION_GROUP, .group = elastic_ramp_options},
    {.type = OPTION_GROUP, .group = elastic_window_options},
    {0},
};

const struct policy pollux_policy = {
    .name = "pollux",
    .summary = "sizes and batch sizes for the best harmonic mean of goodput",
    .options = options,
    .needs = NEEDS_SPEEDS,
    .evidence = EVIDENCE_AUTHORS_RESULTS,
    .state_bytes = sizeof(struct pollux),
    .create = create,
    .destroy = destroy,
    ELASTIC_POLICY,
};
