#include "solve/confined_demands.h"

#include <string.h>

#define TOLERANCE 1e-11

bool confined_demands_start(struct confined_demands *self, const struct program *program,
                            type_set merged)
{
    size_t count = program->class_count;
    if (!array_reserve(self->block, self->block_capacity, 3 * count))
        return false;
    self->program = program;
    self->merged = merged;
    self->is_known = self->failed = false;
    self->water_filling.cap = self->block;
    self->given = self->block + count;
    self->stops = self->block + 2 * count;
    return true;
}

/* The part of its type that a confined class takes at a rate. */
static double load_of(const struct program *program, const struct job_class *class, int type,
                      double rate)
{
    return class->count * class->gpus * rate / (class->speed[type] * program->capacity[type]);
}

static void find_loads(const struct confined_demands *self, const double *rate, double *load)
{
    const struct program *program = self->program;
    memset(load, 0, (size_t)program->type_count * sizeof *load);
    for (size_t c = 0; c < program->class_count; c++) {
        int type = confining_type(&program->classes[c], self->merged);
        if (type != NO_TYPE)
            load[type] += load_of(program, &program->classes[c], type, rate[c]);
    }
}

static enum fit_result fit(void *context, const double *rate)
{
    struct confined_demands *self = context;
    double load[MAX_TYPES] = {0};
    find_loads(self, rate, load);
    int fullest = 0;
    for (int k = 1; k < self->program->type_count; k++)
        fullest = load[k] > load[fullest] ? k : fullest;
    if (load[fullest] <= 1 + TOLERANCE)
        return RATES_FIT;
    self->cut = fullest;
    return RATES_EXCEED;
}

static double excess(void *context, const double *rate)
{
    const struct confined_demands *self = context;
    const struct program *program = self->program;
    double load = 0;
    for (size_t c = 0; c < program->class_count; c++)
        if (program->classes[c].types == type_bit(self->cut))
            load += load_of(program, &program->classes[c], self->cut, rate[c]);
    return load - 1;
}

static void bind(void *context, const double *rate, double *cap)
{
    const struct confined_demands *self = context;
    double load[MAX_TYPES];
    find_loads(self, rate, load);
    for (size_t c = 0; c < self->program->class_count; c++) {
        int type = confining_type(&self->program->classes[c], self->merged);
        if (type != NO_TYPE && (type == self->cut || load[type] > 1 - TOLERANCE))
            cap[c] = rate[c];
    }
}

static void find_stops(struct confined_demands *self, const double *cap)
{
    size_t bytes = self->program->class_count * sizeof *cap;
    memcpy(self->given, cap, bytes);
    memcpy(self->water_filling.cap, cap, bytes);
    struct fit_method method = {self,         .fit = fit,     .excess = excess,
                                .bind = bind, .climbs = true, .least_step = 10 * TOLERANCE};
    struct solution solution = {.rate = self->stops};
    self->failed |=
        water_filling_solve(&self->water_filling, self->program, &method, &solution) != SOLVED;
    memcpy(self->stops, self->water_filling.cap, bytes);
    self->is_known = true;
}

void confined_demands_at(void *context, double level, const double *cap, double *rate)
{
    struct confined_demands *self = context;
    const struct program *program = self->program;
    if (!self->is_known || memcmp(cap, self->given, program->class_count * sizeof *cap) != 0)
        find_stops(self, cap);
    program->demands(program->context, level, self->stops, rate);
}

void confined_demands_free(struct confined_demands *self)
{
    mem_free(self->block);
}
