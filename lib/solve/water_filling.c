/* A stage comes down on its level from above: each cut gives the level at which the rates just
 * keep it, and the first such level that fits is the highest. This needs only that demands rise
 * with the level, so caps, deadlines and hierarchies cost nothing extra. */
#include "solve/water_filling.h"

#define ON_THE_CUT 1e-13
#define FIRST_CLIMB 0.05 /* of the level reached */
#define CLIMBS 6         /* each four times as far as the last */
#define NOISE 1e-11

struct filling {
    const struct program *program;
    const struct fit_method *method;
    double *cap, *rate;
};

struct probe {
    double level, excess;
};

static void set_rates(const struct filling *filling, double level)
{
    const struct program *program = filling->program;
    if (program->demands) {
        program->demands(program->context, level, filling->cap, filling->rate);
        return;
    }
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        double rate = filling->cap[c], wanted = class->slope * level;
        double room = class->bend > 0 ? 1 - class->bend * level : 1;
        if (wanted < rate * room)
            rate = class->bend > 0 ? wanted / room : wanted;
        filling->rate[c] = rate > class->floor ? rate : class->floor;
    }
}

/* The rates must be at the level. */
static struct probe probe_here(const struct filling *filling, double level)
{
    return (struct probe){level, filling->method->excess(filling->method->self, filling->rate)};
}

static struct probe probe_at(const struct filling *filling, double level)
{
    set_rates(filling, level);
    return probe_here(filling, level);
}

/* Levels may span hundreds of orders of magnitude, so wide brackets are halved by ratio. */
static double between(double low, double high, int step)
{
    double leap = ldexp(1, step < 60 ? 1 + step : 60);
    if (high == INFINITY)
        return low > 0 ? low * leap : 1;
    if (low == 0)
        return high / leap;
    return high > 4 * low ? sqrt(low) * sqrt(high) : low + (high - low) / 2;
}

/* The part of the level by which a search for the cut first moves. The cost of the rates is about
 * in proportion to the level. */
static double first_step(const struct fit_method *method, double excess)
{
    double size = fabs(excess) > method->least_step ? fabs(excess) : method->least_step;
    return copysign(size < LONGEST_FIRST_STEP ? size : LONGEST_FIRST_STEP, -excess);
}

/* The level from `low` to `high` at which the rates meet the cut, which they break at `high`. The
 * rates must be at `start`, and are left at the result. By secants, which are exact on a straight
 * piece, and by bisection. */
static double meet_cut(const struct filling *filling, double low, double high, double start)
{
    double bottom = low;
    struct probe last = probe_here(filling, start), before = last;
    for (int step = 0; step < 400 && fabs(last.excess) > ON_THE_CUT; step++) {
        *(last.excess > 0 ? &high : &low) = last.level;
        double next = last.level * (1 + first_step(filling->method, last.excess));
        if (step)
            next = last.level -
                   last.excess * (last.level - before.level) / (last.excess - before.excess);
        if (!(next > low && next < high) || (step > 6 && step % 2))
            next = between(low, high, step);
        if (!(next > low && next < high))
            return probe_at(filling, low).level;
        if (step == 8 && low == bottom && probe_at(filling, low).excess >= -ON_THE_CUT)
            return low;
        before = last;
        last = probe_at(filling, next);
    }
    return last.level;
}

/* The same for a cut that the rates break at their caps. */
static double meet_first_cut(const struct filling *filling, double low, double guess)
{
    double start = guess > low && guess < INFINITY ? guess : between(low, INFINITY, 0);
    set_rates(filling, start);
    return meet_cut(filling, low, INFINITY, start);
}

static bool any_can_rise(const struct filling *filling)
{
    for (size_t c = 0; c < filling->program->class_count; c++)
        if (filling->cap[c] > filling->rate[c] * (1 + NOISE))
            return true;
    return false;
}

/* Tries ever higher levels above *low, which follows them while they fit. *level becomes the
 * highest that the first cut allows, and stays INFINITY if there is none. */
static bool climb(const struct filling *filling, double *low, double *level)
{
    const struct fit_method *method = filling->method;
    for (int step = 0; step < CLIMBS; step++) {
        double trial = *low * (1 + ldexp(FIRST_CLIMB, 2 * step));
        set_rates(filling, trial);
        enum fit_result result = method->fit(method->self, filling->rate);
        if (result == RATES_EXCEED)
            *level = meet_cut(filling, *low, trial, trial);
        if (result != RATES_FIT)
            return result == RATES_EXCEED;
        *low = trial;
    }
    set_rates(filling, INFINITY);
    return true;
}

/* Raises *level as far as it fits: to INFINITY if every class can have its cap. */
static enum solve_status raise_level(const struct filling *filling, size_t stage, double guess,
                                     double *level)
{
    const struct fit_method *method = filling->method;
    double low = *level;
    *level = INFINITY;
    set_rates(filling, INFINITY);
    if (method->recall && method->recall(method->self, stage) &&
        method->excess(method->self, filling->rate) > 100 * NOISE)
        *level = meet_first_cut(filling, low, guess);
    if (method->climbs && low > 0 && !climb(filling, &low, level))
        return SOLVE_FAILED;
    for (int cuts = 0; cuts < 1000; cuts++) {
        enum fit_result result = method->fit(method->self, filling->rate);
        if (result != RATES_EXCEED)
            return result == RATES_FIT ? SOLVED : SOLVE_FAILED;
        if (*level == low)
            return stage ? SOLVE_FAILED : SOLVE_INFEASIBLE;
        *level = *level < INFINITY ? meet_cut(filling, low, *level, *level)
                                   : meet_first_cut(filling, low, guess);
    }
    return SOLVE_FAILED;
}

/* A GPU loosens the cut by its price, and the level rises until the cut is met again. */
static void record_prices(const struct filling *filling, double level, double *price)
{
    double step = 1e-6 * level;
    double rise = probe_at(filling, level + step).excess;
    double fall = probe_at(filling, level - step).excess;
    double here = probe_at(filling, level).excess;
    double slope = (rise - here > ON_THE_CUT ? rise - here : here - fall) / step;
    for (int k = 0; k < filling->program->type_count; k++)
        if (price[k] == 0 && slope > 0)
            price[k] = filling->method->price[k] / slope;
}

static enum solve_status stop_short(const struct filling *filling, double level,
                                    struct solution *solution)
{
    const struct fit_method *method = filling->method;
    set_rates(filling, level);
    solution->cut_short = method->settle && method->settle(method->self, filling->rate);
    return solution->cut_short ? SOLVED : SOLVE_FAILED;
}

enum solve_status water_filling_solve(struct water_filling *water_filling,
                                      const struct program *program,
                                      const struct fit_method *method, struct solution *solution)
{
    struct filling filling = {program, method, water_filling->cap, solution->rate};
    double level = 0;
    for (size_t stage = 0; stage <= 2 * program->class_count + MAX_TYPES; stage++) {
        double *last =
            &water_filling->last[stage < REMEMBERED_STAGES ? stage : REMEMBERED_STAGES - 1];
        double reached = level;
        enum solve_status status = raise_level(&filling, stage, *last, &level);
        if (status == SOLVE_FAILED && stage)
            return stop_short(&filling, reached, solution);
        if (status != SOLVED || level == INFINITY)
            return status;
        *last = level;
        if (program->wants_prices)
            record_prices(&filling, level, solution->price);
        method->bind(method->self, filling.rate, filling.cap);
        if (!any_can_rise(&filling) || stage + 1 == program->most_stages)
            return SOLVED;
    }
    return stop_short(&filling, level, solution);
}
