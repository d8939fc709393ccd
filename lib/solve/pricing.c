#include "solve/pricing.h"

struct corner {
    double speed, cost;
    int type; /* NO_TYPE at the origin */
};

/* The next corner of the hull among *faster, from which the types that are no faster than `from`
 * are dropped. Its type is NO_TYPE if none is left. */
static inline struct corner next_corner(const struct job_class *class, const double *price,
                                        bool for_worth, struct corner from, type_set *faster)
{
    struct corner best = {.type = NO_TYPE};
    double best_run = 0, best_rise = 1;
    for_each_type (k, *faster) {
        double run = class->speed[k] - from.speed, cost = price[k];
        if (run <= 0) {
            *faster &= ~type_bit((int)k);
            continue;
        }
        if (for_worth)
            cost = cost * class->gpus - class->worth[k] * class->speed[k];
        double mine = (cost - from.cost) * best_run, theirs = best_rise * run;
        if (mine < theirs || (mine == theirs && run > best_run)) {
            best = (struct corner){class->speed[k], cost, (int)k};
            best_run = run;
            best_rise = cost - from.cost;
        }
    }
    return best;
}

static inline struct purchase buy(const struct job_class *class, const double *price, double rate,
                                  bool for_worth)
{
    struct corner at = {0, 0, NO_TYPE};
    for (type_set faster = class->types; faster && (for_worth || at.speed < rate);) {
        struct corner next = next_corner(class, price, for_worth, at, &faster);
        bool pays = for_worth && next.cost < at.cost;
        if (next.type == NO_TYPE || (!pays && at.speed >= rate))
            break;
        if (!pays && next.speed > rate) {
            double part = (rate - at.speed) / (next.speed - at.speed);
            return (struct purchase){at.type, next.type, 1 - part, part};
        }
        at = next;
    }
    return (struct purchase){NO_TYPE, at.type, 0, 1};
}

struct purchase pricing_buy(const struct job_class *class, const double *price, double rate)
{
    return buy(class, price, rate, false);
}

/* Without a floor, a job spends all of its time where it gains most, or on the slower of equals. */
static inline struct purchase buy_for_worth(const struct job_class *class, const double *price)
{
    if (class->floor > 0)
        return buy(class, price, class->floor, true);
    struct corner best = {0, 0, NO_TYPE};
    for_each_type (k, class->types) {
        double speed = class->speed[k], cost = price[k] * class->gpus - class->worth[k] * speed;
        if (cost < best.cost || (cost == best.cost && speed < best.speed))
            best = (struct corner){speed, cost, (int)k};
    }
    return (struct purchase){NO_TYPE, best.type, 0, 1};
}

static double use_for_worth(const struct program *program, const double *price, double *use)
{
    double worth = 0;
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        struct purchase bought = buy_for_worth(class, price);
        int types[] = {bought.slow, bought.fast};
        double times[] = {bought.slow_time, bought.fast_time};
        for (int i = 0; i < 2; i++) {
            int k = types[i];
            if (k == NO_TYPE)
                continue;
            use[k] += class->count * class->gpus * times[i];
            worth += class->count * class->worth[k] * class->speed[k] * times[i];
        }
    }
    return worth;
}

double pricing_use(const struct program *program, const double *price, const double *rate,
                   double *use)
{
    for (int k = 0; k < program->type_count; k++)
        use[k] = 0;
    if (!rate)
        return use_for_worth(program, price, use);
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        struct purchase bought = buy(class, price, rate[c], false);
        double gpus = class->count * class->gpus;
        if (bought.slow != NO_TYPE)
            use[bought.slow] += gpus * bought.slow_time;
        if (bought.fast != NO_TYPE)
            use[bought.fast] += gpus * bought.fast_time;
    }
    return 0;
}

void pricing_add(const struct program *program, const double *price, const double *rate,
                 double weight, double *alone)
{
    for (size_t c = 0; c < program->class_count; c++, alone += program->type_count) {
        const struct job_class *class = &program->classes[c];
        struct purchase bought =
            rate ? buy(class, price, rate[c], false) : buy_for_worth(class, price);
        if (bought.slow != NO_TYPE)
            alone[bought.slow] += weight * bought.slow_time;
        if (bought.fast != NO_TYPE)
            alone[bought.fast] += weight * bought.fast_time;
    }
}
