#include "solve/market.h"

#include "solve/response.h"

#include <stdlib.h>
#include <string.h>

#define MANY_CLASSES 48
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

static int plan_limit(const struct market *market)
{
    return 100 + 60 * market->type_count;
}

static void buy_rates(const struct market *market, const double *price, const double *rate,
                      double *use)
{
    if (market->wide.program)
        wide_use(&market->wide, price, rate, use);
    else
        response_use(market->program, price, rate, use);
}

/* Adds the plan that buys the rates at these prices. Returns its cost, or NaN without memory. */
static double add_plan(struct market *market, const double *price, const double *rate)
{
    double use[MAX_TYPES], cost = 0;
    buy_rates(market, price, rate, use);
    for (int k = 0; k < market->type_count; k++) {
        cost += price[k] * use[k];
        use[k] *= market->per_gpu[k];
    }
    bool added =
        list_add(&market->plans, price, market->type_count) && master_add(&market->master, use, 1);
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
static double weigh_mix(struct market *market)
{
    const struct master *master = &market->master;
    double total = total_weight(master), highest = 0;
    for (int k = 0; k < market->type_count; k++) {
        double load = 0;
        for (int i = 0; i < master->rows; i++)
            if (master->basic[i] >= 0)
                load += master->weight[i] * master_column(master, master->basic[i])[k];
        market->load[k] = load / total;
        if (!(market->load[k] <= highest))
            highest = market->load[k];
    }
    return highest;
}

/* The master's duals, as prices at which the cluster costs 1. */
static void quote(const struct market *market, double *price)
{
    const double *dual = market->master.dual;
    double total = 0, kept = 0;
    for (int k = 0; k < market->type_count; k++)
        total += fabs(dual[k]);
    for (int k = 0; k < market->type_count; k++)
        kept += price[k] = dual[k] > LEAST_PRICE * total ? dual[k] : 0;
    for (int k = 0; k < market->type_count; k++)
        price[k] *= market->per_gpu[k] / kept;
}

static bool keep_seeds(struct market *market)
{
    const struct master *master = &market->master;
    int types = market->type_count;
    market->seeds->count = 0;
    bool kept = list_add(market->seeds, market->cut, types);
    for (int i = 0; kept && i < master->rows; i++)
        if (master->basic[i] >= 0)
            kept =
                list_add(market->seeds, list_item(&market->plans, master->basic[i], types), types);
    return kept;
}

static bool sow(struct market *market, const double *rate, const struct price_list *seeds)
{
    double ones[MAX_TYPES];
    for (int k = 0; k < market->type_count; k++)
        ones[k] = 1;
    master_reset(&market->master, market->type_count, ones);
    market->plans.count = 0;
    if (seeds->count < 2)
        return !isnan(add_plan(market, market->cut, rate));
    for (size_t i = 1; i < seeds->count; i++)
        if (isnan(add_plan(market, list_item(seeds, i, market->type_count), rate)))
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

/* The master finds the mix of least load. That load bounds the best one from above, and the cost
 * of a plan at its own prices bounds it from below. */
static enum verdict fit(void *self, const double *rate)
{
    struct market *market = self;
    bool unseeded = !market->seeds->count && market->seeds > market->memory;
    if (!sow(market, rate, market->seeds - unseeded))
        return RATES_UNKNOWN;
    while (market->master.columns < plan_limit(market) && find_mix(&market->master)) {
        double price[MAX_TYPES], load = weigh_mix(market);
        if (load <= 1 + TOLERANCE)
            return keep_seeds(market) ? RATES_FIT : RATES_UNKNOWN;
        quote(market, price);
        double cost = add_plan(market, price, rate);
        if (isnan(cost))
            break;
        if (cost - 1 >= 0.75 * (load - 1)) {
            memcpy(market->cut, price, market->type_count * sizeof *price);
            return keep_seeds(market) ? RATES_EXCEED : RATES_UNKNOWN;
        }
    }
    return RATES_UNKNOWN;
}

static double excess(void *self, const double *rate)
{
    const struct market *market = self;
    double use[MAX_TYPES], cost = 0;
    buy_rates(market, market->cut, rate, use);
    for (int k = 0; k < market->type_count; k++)
        cost += market->cut[k] * use[k];
    return cost - 1;
}

static bool recall(void *self, size_t stage)
{
    struct market *market = self;
    market->seeds = &market->memory[stage < REMEMBERED_STAGES ? stage : REMEMBERED_STAGES - 1];
    if (!market->seeds->count)
        return false;
    double cost = 0;
    for (int k = 0; k < market->type_count; k++)
        cost += market->seeds->prices[k] / market->per_gpu[k];
    for (int k = 0; k < market->type_count; k++)
        market->cut[k] = market->seeds->prices[k] / cost;
    return true;
}

/* A type with a price is full, so a class can rise only as far as a type without one takes it. */
static void bind(void *self, const double *rate, double *cap)
{
    struct market *market = self;
    const struct program *program = market->program;
    for (int k = 0; k < market->type_count; k++) {
        if (market->cut[k] > 0 && market->load[k] > 1 - 1e-6)
            market->full |= type_bit(k);
        /* What was let pass must go on fitting in later stages. */
        if (market->load[k] > 1)
            market->per_gpu[k] /= market->load[k];
    }
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        cap[c] = rate[c];
        for_each_type (k, class->types & ~market->full)
            if (class->speed[k] > cap[c])
                cap[c] = class->speed[k];
    }
}

static void add_mix(const struct market *market, const double *rate, double scale, double *alone)
{
    const struct master *master = &market->master;
    for (int i = 0; i < master->rows; i++) {
        if (master->basic[i] < 0 || master->weight[i] <= 0)
            continue;
        const double *price = list_item(&market->plans, master->basic[i], market->type_count);
        if (market->wide.program)
            wide_add(&market->wide, price, rate, scale * master->weight[i], alone);
        else
            response_add(market->program, price, rate, scale * master->weight[i], alone);
    }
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
static bool raise_worth(struct market *market, struct solution *solution)
{
    struct master *master = &market->master;
    int types = market->type_count;
    double scale, start = worth_of(market->program, solution->alone, &scale);
    double column[MASTER_ROWS], *price = solution->price;
    for (int k = 0; k < types; k++)
        column[k] = fmax(0, 1 - market->load[k]);
    column[types] = 1;
    master_reset(master, types + 1, column);
    market->plans.count = 0;
    while (master->columns < plan_limit(market) && master_solve(master)) {
        for (int k = 0; k < types; k++)
            price[k] = fmax(0, master->dual[k]) * market->per_gpu[k] * scale;
        double value = (response_use(market->program, price, NULL, column) - start) / scale;
        double gain = value - master->dual[types];
        for (int k = 0; k < types; k++) {
            column[k] = column[k] * market->per_gpu[k] - market->load[k];
            gain -= master->dual[k] * column[k];
        }
        if (gain <= TOLERANCE / 20)
            return true;
        if (!list_add(&market->plans, price, types) || !master_add(master, column, value))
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

static enum solve_status solve_sum(struct market *market, struct solution *solution)
{
    const struct program *program = market->program;
    for (size_t c = 0; c < program->class_count; c++)
        solution->rate[c] = program->classes[c].floor;
    market->seeds = market->memory;
    enum verdict verdict = fit(market, solution->rate);
    if (verdict != RATES_FIT)
        return verdict == RATES_EXCEED ? SOLVE_INFEASIBLE : SOLVE_FAILED;
    add_mix(market, solution->rate, 1 / total_weight(&market->master), solution->alone);
    if (!raise_worth(market, solution) || !mix_keeps_limits(&market->master))
        return SOLVE_FAILED;
    double kept = fmax(0, 1 - total_weight(&market->master));
    for (size_t i = 0; i < program->class_count * program->type_count; i++)
        solution->alone[i] *= kept;
    add_mix(market, NULL, 1, solution->alone);
    return SOLVED;
}

enum solve_status market_solve(struct market *market, const struct program *program,
                               struct levels *levels, struct solution *solution)
{
    for (size_t i = 0; market->type_count != program->type_count && i < REMEMBERED_STAGES; i++)
        market->memory[i].count = 0;
    market->program = program;
    market->type_count = program->type_count;
    market->full = 0;
    for (int k = 0; k < program->type_count; k++) {
        /* No class may use a type without GPUs, so any size serves for it. */
        market->per_gpu[k] = program->capacity[k] > 0 ? 1 / program->capacity[k] : 1;
        market->cut[k] = market->per_gpu[k] / program->type_count;
    }
    market->wide.program = NULL;
    if (program->goal == GOAL_SUM)
        return solve_sum(market, solution);
    if (program->class_count >= MANY_CLASSES && !wide_prepare(&market->wide, program))
        return SOLVE_FAILED;
    struct method method = {market, market->cut, recall, fit, excess, bind, NULL};
    enum solve_status status = levels_fill(levels, program, &method, solution);
    if (status == SOLVED)
        add_mix(market, solution->rate, 1 / total_weight(&market->master), solution->alone);
    return status;
}

void market_free(struct market *market)
{
    master_free(&market->master);
    wide_free(&market->wide);
    mem_free(market->plans.prices);
    for (size_t i = 0; i < REMEMBERED_STAGES; i++)
        mem_free(market->memory[i].prices);
}
