#include "solve/program.h"

#include "solve/blocks.h"
#include "solve/column_generation.h"
#include "solve/dual_simplex.h"
#include "solve/lp_glpk.h"
#include "solve/marginal_prices.h"
#include "solve/merged_types.h"

#include <stdlib.h>
#include <string.h>

struct solver {
    bool whole;
    struct solution solution;
    struct water_filling water_filling;
    double *block; /* the solution's rates and fractions, and the caps */
    size_t block_capacity;
    struct column_generation generator;
    struct dual_simplex simplex;
    struct lp_glpk program_lp;
    struct blocks blocks;
    struct merged_types merged;
};

struct solver *solver_create(bool whole)
{
    struct solver *solver = mem_calloc(1, sizeof *solver);
    if (solver)
        solver->whole = whole;
    return solver;
}

void solver_free(struct solver *solver)
{
    if (!solver)
        return;
    column_generation_free(&solver->generator);
    dual_simplex_free(&solver->simplex);
    lp_glpk_free(&solver->program_lp);
    blocks_free(&solver->blocks);
    merged_types_free(&solver->merged);
    mem_free(solver->block);
    mem_free(solver);
}

/* A measured pair may be faster than a job alone. */
static double most_kept(const struct program *program, uint32_t family, size_t type)
{
    double most = 1;
    for (uint32_t partner = 0; family != NO_FAMILY && partner < program->family_count; partner++)
        most = fmax(most, kept_beside(program, family, partner, type));
    return most;
}

/* Divides the block among the solution's arrays and the caps. */
static void lay_out(struct solver *solver, const struct program *program)
{
    struct solution *solution = &solver->solution;
    solution->rate = solver->block;
    solver->water_filling.cap = solver->block + program->class_count;
    solution->alone = solver->block + 2 * program->class_count;
    solution->pairing_count = 0;
    solution->cut_short = false;
}

/* Clears the solution and sets the caps. */
static enum solve_status prepare(struct solver *solver, const struct program *program)
{
    struct solution *solution = &solver->solution;
    size_t count = program->class_count;
    lay_out(solver, program);
    memset(solution->alone, 0, count * program->type_count * sizeof(double));
    memset(solution->price, 0, program->type_count * sizeof(double));
    for (size_t c = 0; c < count; c++) {
        const struct job_class *class = &program->classes[c];
        double cap = 0, sum = class->floor + class->slope + class->bend;
        for_each_type (k, class->types) {
            double speed = class->speed[k];
            sum += program->goal == GOAL_SUM ? speed * class->worth[k] : speed;
            if (program->beside)
                speed *= most_kept(program, class->family, k);
            cap = speed > cap ? speed : cap;
        }
        if (!isfinite(sum))
            return SOLVE_FAILED;
        if (class->floor > cap)
            return SOLVE_INFEASIBLE;
        solver->water_filling.cap[c] = cap;
    }
    return SOLVED;
}

/* Drops the fractions that are only rounding. A level may rest on a tiny one; a sum cannot. */
static void tidy(const struct program *program, struct solution *solution)
{
    bool sum = program->goal == GOAL_SUM;
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        double *alone = solution->alone + c * program->type_count, rate = 0;
        for_each_type (k, class->types) {
            alone[k] =
                without_rounding(alone[k], sum ? 1 : class->speed[k], sum ? 1 : solution->rate[c]);
            rate += alone[k] * class->speed[k];
        }
        if (sum)
            solution->rate[c] = rate;
    }
    for (size_t i = 0; sum && i < solution->pairing_count; i++) {
        struct pairing pair = solution->pairings[i];
        solution->rate[pair.first] += pair.time / program->classes[pair.first].count *
                                      pair_speed(program, pair.first, pair.second, pair.type);
        solution->rate[pair.second] += pair.time / program->classes[pair.second].count *
                                       pair_speed(program, pair.second, pair.first, pair.type);
    }
}

/* Most of the way to a large program's prices is found on a sample of its classes, and on a sample
 * of that before. A failure only leaves the start colder. */
static void warm_up(struct solver *solver, const struct program *program)
{
    enum { THINNING = 13, LEAST_SAMPLE = 1000 };
    struct program sample = *program;
    size_t step = 1;
    while (program->class_count / (step * THINNING) >= LEAST_SAMPLE)
        step *= THINNING;
    if (step == 1 || program->goal != GOAL_LEVELS || program->demands || program->beside ||
        solver->whole || solver->generator.program ||
        !(sample.classes = mem_calloc(program->class_count / THINNING + 1, sizeof *sample.classes)))
        return;
    for (; step > 1; step /= THINNING) {
        sample.class_count = 0;
        for (size_t c = 0; c < program->class_count; c += step) {
            sample.classes[sample.class_count] = program->classes[c];
            sample.classes[sample.class_count++].count *= (double)step;
        }
        if (prepare(solver, &sample) == SOLVED)
            column_generation_solve(&solver->generator, &sample, &solver->water_filling,
                                    &solver->solution);
    }
    mem_free(sample.classes);
}

static enum solve_status solve_prepared(struct solver *solver, const struct program *program)
{
    struct solution *solution = &solver->solution;
    solution->by_prices = !solver->whole;
    if (!solver->whole && !program->beside) {
        enum solve_status status =
            column_generation_solve(&solver->generator, program, &solver->water_filling, solution);
        if (status != SOLVE_FAILED)
            return status;
        solution->by_prices = false;
        prepare(solver, program);
    }
    return lp_glpk_solve(&solver->program_lp, program, solver->whole, &solver->water_filling,
                         solution);
}

enum solve_status solve(struct solver *solver, const struct program *program,
                        struct solution **solution, struct diag *diag)
{
    *solution = &solver->solution;
    size_t doubles = 1 + program->class_count * (program->type_count + 2);
    if (!array_reserve(solver->block, solver->block_capacity, doubles)) {
        diag_record(diag, FAILURE_INPUT, "out of memory");
        return SOLVE_FAILED;
    }
    lay_out(solver, program);
    solver->solution.by_simplex = dual_simplex_solve(&solver->simplex, program, *solution);
    if (solver->solution.by_simplex) {
        solver->solution.by_prices = true;
        return SOLVED;
    }
    warm_up(solver, program);
    enum solve_status status = prepare(solver, program);
    if (status == SOLVE_FAILED)
        diag_record(diag, FAILURE_INPUT,
                    "the allocation is unbounded: a weight, rate or price is out of all range");
    if (status != SOLVED || !program->class_count)
        return status;
    /* With few types, the whole program is quick as it is. */
    bool is_wide = !solver->whole && program->type_count > SIMPLEX_TYPES;
    if (is_wide && merged_types_find(&solver->merged, program)) {
        /* After a failure, the program is solved as it is. */
        status = merged_types_solve(&solver->merged, program, *solution, &(struct diag){0});
        if (status != SOLVE_FAILED)
            return status;
        (*solution)->cut_short = false;
    }
    if (is_wide && blocks_find(&solver->blocks, program))
        return blocks_solve(&solver->blocks, program, *solution, diag);
    status = solve_prepared(solver, program);
    if (status == SOLVED)
        tidy(program, *solution);
    if (status == SOLVED && program->goal == GOAL_SUM && program->wants_prices)
        lower_to_marginal_prices(program, *solution);
    if (status == SOLVED && (*solution)->by_prices && !program->beside &&
        __builtin_popcountll(solver->generator.full) == program->type_count)
        dual_simplex_start(&solver->simplex, program, *solution, solver->water_filling.last[0],
                           solver->generator.cut);
    if (status == SOLVE_FAILED)
        diag_record(diag, FAILURE_INPUT, "the solver found no allocation: %s",
                    *solver->program_lp.call.message ? solver->program_lp.call.message
                                                     : "the weights or rates are too far apart");
    return status;
}
