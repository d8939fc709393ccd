#include "solve/column_generation.h"

#include "solve/pricing.h"

#include <stdlib.h>
#include <string.h>

#define VECTOR_CLASSES 6 /* from here on, vector code is faster */
#define SIFTED_CLASSES 10000
#define STABILISED_CLASSES 1000 /* from here on, a pass costs far more than the master */
#define SMOOTHING 0.8           /* the weight of the centre */
#define TOLERANCE 1e-10
#define LEAST_PRICE 1e-11 /* of a whole type, relative to the cluster */

static bool list_add(struct price_list *list, const double *price, int type_count)
{
    size_t start = list->count * type_count;
    if (!array_reserve(list->prices, list->capacity, start + type_count))
        return false;
    for (int k = 0; k < type_count; k++)
        list->prices[start + k] = price[k];
    list->count++;
    return true;
}

static double *list_item(const struct price_list *list, size_t item, int type_count)
{
    return list->prices + item * type_count;
}

static int plan_limit(const struct column_generation *generator)
{
    return 100 + 60 * generator->type_count;
}

/* Of the prices that sifting covers. A sample finds the prices to about a part that shrinks with
 * the root of its size. */
static double box_radius(const struct column_generation *generator)
{
    return 4 / sqrt((double)generator->program->class_count);
}

/* A very large program is sifted when its prices have stopped leaping. */
static bool use_sifting(struct column_generation *generator, const double *price,
                        const double *rate)
{
    if (generator->simd.count < SIFTED_CLASSES)
        return false;
    double radius = box_radius(generator);
    if (!sifting_covers(&generator->sifting, price) &&
        prices_are_near(price, generator->last_price, generator->type_count, radius))
        sifting_start(&generator->sifting, &generator->simd, price, radius, rate);
    memcpy(generator->last_price, price, generator->type_count * sizeof *price);
    return sifting_covers(&generator->sifting, price);
}

/* Call sifting_set_rates first if the rates have changed. */
static void buy_rates(struct column_generation *generator, const double *price, const double *rate,
                      double *use)
{
    if (use_sifting(generator, price, rate))
        sifting_use(&generator->sifting, price, use);
    else if (generator->simd.count)
        pricing_simd_use(&generator->simd, price, rate, use);
    else
        pricing_use(generator->program, price, rate, use);
}

/* Adds the plan that buys the rates at these prices. Returns its cost, or NaN without memory. */
static double add_plan(struct column_generation *generator, const double *price, const double *rate)
{
    double use[MAX_TYPES], cost = 0;
    int types = generator->type_count;
    buy_rates(generator, price, rate, use);
    for (int k = 0; k < types; k++) {
        cost += price[k] * use[k];
        use[k] *= generator->per_gpu[k];
    }
    bool added =
        list_add(&generator->plans, price, types) && master_add(&generator->master, use, 1);
    return added ? cost : NAN;
}

static double total_weight(const struct master *master)
{
    double total = 0;
    for (int i = 0; i < master->rows; i++)
        total += master->basic[i] >= 0 ? master->weight[i] : 0;
    return total;
}

/* Sets each type's load under the master's mix, and returns the highest. */
static double weigh_mix(struct column_generation *generator)
{
    const struct master *master = &generator->master;
    double total = total_weight(master), highest = 0;
    for (int k = 0; k < generator->type_count; k++) {
        double load = 0;
        for (int i = 0; i < master->rows; i++)
            if (master->basic[i] >= 0)
                load += master->weight[i] * master_column(master, master->basic[i])[k];
        generator->load[k] = load / total;
        if (!(generator->load[k] <= highest))
            highest = generator->load[k];
    }
    return highest;
}

/* The master's duals, as prices at which the cluster costs 1. */
static void prices_from_duals(const struct column_generation *generator, double *price)
{
    const double *dual = generator->master.dual;
    double total = 0, kept = 0;
    for (int k = 0; k < generator->type_count; k++)
        total += fabs(dual[k]);
    for (int k = 0; k < generator->type_count; k++)
        kept += price[k] = dual[k] > LEAST_PRICE * total ? dual[k] : 0;
    for (int k = 0; k < generator->type_count; k++)
        price[k] *= generator->per_gpu[k] / kept;
}

static bool keep_seeds(struct column_generation *generator)
{
    const struct master *master = &generator->master;
    int types = generator->type_count;
    generator->seeds->count = 0;
    bool kept = list_add(generator->seeds, generator->cut, types);
    for (int i = 0; kept && i < master->rows; i++)
        if (master->basic[i] >= 0)
            kept = list_add(generator->seeds, list_item(&generator->plans, master->basic[i], types),
                            types);
    return kept;
}

static bool add_seed_plans(struct column_generation *generator, const double *rate,
                           const struct price_list *seeds)
{
    double ones[MAX_TYPES];
    for (int k = 0; k < generator->type_count; k++)
        ones[k] = 1;
    master_reset(&generator->master, generator->type_count, ones);
    generator->plans.count = 0;
    if (seeds->count < 2)
        return !isnan(add_plan(generator, generator->cut, rate));
    for (size_t i = 1; i < seeds->count; i++)
        if (isnan(add_plan(generator, list_item(seeds, i, generator->type_count), rate)))
            return false;
    return true;
}

/* The newest plan is the whole mix if it fits alone. The master could not say so of one that buys
 * nothing: it would be unbounded. */
static bool find_mix(struct master *master)
{
    const double *newest = master_column(master, master->columns - 1);
    for (int k = 0; k < master->rows; k++)
        if (newest[k] > 1)
            return master_solve(master);
    for (int i = 0; i < master->rows; i++)
        master->basic[i] = i ? -1 - i : master->columns - 1;
    master->weight[0] = 1;
    return true;
}

/* The prices with the highest cost so far in a fit, which is the best bound on the load. */
struct centre {
    double price[MAX_TYPES], cost;
    double reach; /* the most that a step may change a price, as a part of it */
    bool held;    /* that kept the last step short */
};

/* The master's duals swing widely. Prices between them and the centre give better plans (Wentges's
 * smoothing). Returns whether they have a price only where the duals do, as a cut must. */
static bool smooth(struct centre *centre, int type_count, double *price)
{
    double step = 1 - SMOOTHING;
    for (int k = 0; k < type_count; k++)
        if (centre->price[k] > 0)
            step = fmin(step, centre->reach * centre->price[k] / fabs(price[k] - centre->price[k]));
    centre->held = step < 1 - SMOOTHING;
    bool same_types = true;
    for (int k = 0; k < type_count; k++) {
        same_types &= price[k] > 0 || centre->price[k] == 0;
        price[k] += (1 - step) * (centre->price[k] - price[k]);
    }
    return same_types;
}

/* Whether the newest plan is cheaper at the duals than the master's mix, and so improves it. */
static bool newest_improves(const struct master *master)
{
    const double *newest = master_column(master, master->columns - 1);
    double cost = 0;
    for (int k = 0; k < master->rows; k++)
        cost += master->dual[k] * newest[k];
    return cost < 1 - TOLERANCE / 10;
}

/* The master finds the mix of least load. That load bounds the best one from above, and the cost
 * of a plan at its own prices bounds it from below. */
static enum fit_result fit(void *self, const double *rate)
{
    struct column_generation *generator = self;
    sifting_set_rates(&generator->sifting, rate);
    bool unseeded = !generator->seeds->count && generator->seeds > generator->memory;
    if (!add_seed_plans(generator, rate, generator->seeds - unseeded))
        return RATES_UNKNOWN;
    /* Steps begin within the sifted box, and grow for as long as they lead to better prices. */
    struct centre centre;
    centre.cost = 1;
    centre.reach =
        sifting_covers(&generator->sifting, generator->cut) ? box_radius(generator) / 2 : INFINITY;
    centre.held = false;
    memcpy(centre.price, generator->cut, generator->type_count * sizeof *centre.price);
    bool large = generator->program->class_count >= STABILISED_CLASSES, smoothed = large;
    while (generator->master.columns < plan_limit(generator) && find_mix(&generator->master)) {
        double price[MAX_TYPES], load = weigh_mix(generator);
        if (load <= 1 + TOLERANCE)
            return keep_seeds(generator) ? RATES_FIT : RATES_UNKNOWN;
        prices_from_duals(generator, price);
        bool may_cut = !smoothed || smooth(&centre, generator->type_count, price);
        double cost = add_plan(generator, price, rate);
        if (isnan(cost))
            break;
        bool is_close = cost - 1 >= 0.75 * (load - 1);
        if (is_close && may_cut) {
            memcpy(generator->cut, price, generator->type_count * sizeof *price);
            return keep_seeds(generator) ? RATES_EXCEED : RATES_UNKNOWN;
        }
        if (large && cost > centre.cost) {
            memcpy(centre.price, price, generator->type_count * sizeof *price);
            centre.cost = cost;
            centre.reach *= centre.held ? 2 : 1;
        }
        smoothed = large && !is_close && newest_improves(&generator->master);
    }
    return RATES_UNKNOWN;
}

static double excess(void *self, const double *rate)
{
    struct column_generation *generator = self;
    double use[MAX_TYPES], cost = 0;
    sifting_set_rates(&generator->sifting, rate);
    buy_rates(generator, generator->cut, rate, use);
    for (int k = 0; k < generator->type_count; k++)
        cost += generator->cut[k] * use[k];
    return cost - 1;
}

static bool recall(void *self, size_t stage)
{
    struct column_generation *generator = self;
    generator->seeds =
        &generator->memory[stage < REMEMBERED_STAGES ? stage : REMEMBERED_STAGES - 1];
    if (!generator->seeds->count)
        return false;
    double cost = 0;
    for (int k = 0; k < generator->type_count; k++)
        cost += generator->seeds->prices[k] / generator->per_gpu[k];
    for (int k = 0; k < generator->type_count; k++)
        generator->cut[k] = generator->seeds->prices[k] / cost;
    return true;
}

/* A type with a price is full, so a class can rise only as far as a type without one takes it. */
static void bind(void *self, const double *rate, double *cap)
{
    struct column_generation *generator = self;
    const struct program *program = generator->program;
    for (int k = 0; k < generator->type_count; k++) {
        if (generator->cut[k] > 0 && generator->load[k] > 1 - 1e-6)
            generator->full |= type_bit(k);
        /* What was let pass must go on fitting in later stages. */
        if (generator->load[k] > 1)
            generator->per_gpu[k] /= generator->load[k];
    }
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        cap[c] = rate[c];
        for_each_type (k, class->types & ~generator->full)
            if (class->speed[k] > cap[c])
                cap[c] = class->speed[k];
    }
}

static void add_mix(const struct column_generation *generator, const double *rate, double scale,
                    double *alone)
{
    const struct master *master = &generator->master;
    struct weighted_prices mix[MASTER_ROWS];
    size_t count = 0;
    bool sifted = true;
    for (int i = 0; i < master->rows; i++) {
        if (master->basic[i] < 0 || master->weight[i] <= 0)
            continue;
        const double *price = list_item(&generator->plans, master->basic[i], generator->type_count);
        mix[count++] = (struct weighted_prices){price, scale * master->weight[i]};
        sifted &= sifting_covers(&generator->sifting, price);
    }
    if (count && sifted && sifting_add(&generator->sifting, mix, count, rate, alone))
        return;
    if (generator->simd.count)
        pricing_simd_add(&generator->simd, mix, count, rate, alone);
    else
        for (size_t i = 0; i < count; i++)
            pricing_add(generator->program, mix[i].price, rate, mix[i].weight, alone);
}

/* The worth of the fractions, and in *scale a bound on that of any fractions. */
static double worth_of(const struct program *program, const double *alone, double *scale)
{
    double worth = 0;
    *scale = 1e-300;
    for (size_t c = 0; c < program->class_count; c++, alone += program->type_count) {
        const struct job_class *class = &program->classes[c];
        double most = 0;
        for_each_type (k, class->types) {
            double full_time = class->count * class->worth[k] * class->speed[k];
            worth += full_time * alone[k];
            if (fabs(full_time) > most)
                most = fabs(full_time);
        }
        *scale += most;
    }
    return worth;
}

/* Moves from the solution, which meets the floors, to the mix of greatest worth. A column is a
 * plan less that start, and the last row keeps the plans' weights within 1. */
static bool raise_worth(struct column_generation *generator, struct solution *solution)
{
    struct master *master = &generator->master;
    int types = generator->type_count;
    double scale, start = worth_of(generator->program, solution->alone, &scale);
    double column[MASTER_ROWS], *price = solution->price;
    for (int k = 0; k < types; k++)
        column[k] = fmax(0, 1 - generator->load[k]);
    column[types] = 1;
    master_reset(master, types + 1, column);
    generator->plans.count = 0;
    bool by_vectors = worth_pricing_prepare(&generator->by_worth, generator->program);
    while (master->columns < plan_limit(generator) && master_solve(master)) {
        for (int k = 0; k < types; k++)
            price[k] = fmax(0, master->dual[k]) * generator->per_gpu[k] * scale;
        double worth = by_vectors ? worth_pricing_use(&generator->by_worth, price, column)
                                  : pricing_use(generator->program, price, NULL, column);
        double value = (worth - start) / scale;
        double gain = value - master->dual[types];
        for (int k = 0; k < types; k++) {
            column[k] = column[k] * generator->per_gpu[k] - generator->load[k];
            gain -= master->dual[k] * column[k];
        }
        if (gain <= TOLERANCE / 20)
            return true;
        if (!list_add(&generator->plans, price, types) || !master_add(master, column, value))
            break;
    }
    return false;
}

static bool mix_keeps_limits(const struct master *master)
{
    for (int r = 0; r < master->rows; r++) {
        double used = 0;
        for (int i = 0; i < master->rows; i++)
            if (master->basic[i] >= 0)
                used += master->weight[i] * master_column(master, master->basic[i])[r];
        if (!(used <= master->limit[r] + 10 * TOLERANCE))
            return false;
    }
    return true;
}

static enum solve_status solve_sum(struct column_generation *generator, struct solution *solution)
{
    const struct program *program = generator->program;
    for (size_t c = 0; c < program->class_count; c++)
        solution->rate[c] = program->classes[c].floor;
    generator->seeds = generator->memory;
    enum fit_result result = fit(generator, solution->rate);
    if (result != RATES_FIT)
        return result == RATES_EXCEED ? SOLVE_INFEASIBLE : SOLVE_FAILED;
    add_mix(generator, solution->rate, 1 / total_weight(&generator->master), solution->alone);
    if (!raise_worth(generator, solution) || !mix_keeps_limits(&generator->master))
        return SOLVE_FAILED;
    double kept = fmax(0, 1 - total_weight(&generator->master));
    for (size_t i = 0; i < program->class_count * program->type_count; i++)
        solution->alone[i] *= kept;
    add_mix(generator, NULL, 1, solution->alone);
    return SOLVED;
}

enum solve_status column_generation_solve(struct column_generation *generator,
                                          const struct program *program,
                                          struct water_filling *water_filling,
                                          struct solution *solution)
{
    for (size_t i = 0; generator->type_count != program->type_count && i < REMEMBERED_STAGES; i++)
        generator->memory[i].count = 0;
    generator->program = program;
    generator->type_count = program->type_count;
    generator->full = 0;
    for (int k = 0; k < program->type_count; k++) {
        /* No class may use a type without GPUs, so any size serves for it. */
        generator->per_gpu[k] = program->capacity[k] > 0 ? 1 / program->capacity[k] : 1;
        generator->cut[k] = generator->per_gpu[k] / program->type_count;
    }
    generator->simd.count = 0;
    generator->sifting.all = NULL;
    memset(generator->last_price, 0, program->type_count * sizeof *generator->last_price);
    if (program->goal == GOAL_SUM)
        return solve_sum(generator, solution);
    if (program->class_count >= VECTOR_CLASSES && !pricing_simd_prepare(&generator->simd, program))
        return SOLVE_FAILED;
    struct fit_method method = {
        generator, generator->cut, recall, fit, excess, bind, .least_step = 10 * TOLERANCE};
    enum solve_status status = water_filling_solve(water_filling, program, &method, solution);
    if (status == SOLVED)
        add_mix(generator, solution->rate, 1 / total_weight(&generator->master), solution->alone);
    return status;
}

void column_generation_free(struct column_generation *generator)
{
    master_free(&generator->master);
    pricing_simd_free(&generator->simd);
    sifting_free(&generator->sifting);
    worth_pricing_free(&generator->by_worth);
    mem_free(generator->plans.prices);
    for (size_t i = 0; i < REMEMBERED_STAGES; i++)
        mem_free(generator->memory[i].prices);
}
