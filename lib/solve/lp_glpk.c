/* A variable is the time that all jobs of a class, or all pairs of two classes, spend on a type.
 * One more, the shortfall, is taken off every job's rate, so the program is always feasible: rates
 * fit if the least shortfall is 0, and otherwise the duals are a cut. From one fit to the next only
 * the bounds change, which suits the dual simplex method. The classes here are bundles (bundles.h).
 */
#include "solve/lp_glpk.h"

#include <glpk.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TOLERANCE 1e-10
#define LEAST_GAIN 1e-9
#define MOST_PAIR_COLUMNS 200000
#define LEAST_BUNDLED 32 /* classes; a smaller program is quick as it is */

enum { SHORTFALL = 1, FIRST_COLUMN = 2 };

static int type_row(size_t type)
{
    return 1 + (int)type;
}

static int work_row(const struct lp_glpk *program_lp, size_t class)
{
    return 1 + program_lp->program->type_count + 2 * (int)class;
}

static int time_row(const struct lp_glpk *program_lp, size_t class)
{
    return work_row(program_lp, class) + 1;
}

/* Memory that runs out ends the solve as an error inside GLPK does. */
static void need(struct lp_glpk *program_lp, bool allocated)
{
    if (allocated)
        return;
    snprintf(program_lp->call.message, sizeof program_lp->call.message, "out of memory");
    longjmp(program_lp->call.escape, 1);
}

static double column_worth(const struct program *program, struct pairing column)
{
    const struct job_class *first = &program->classes[column.first];
    int k = column.type;
    if (column.second == ALONE)
        return first->worth[k] * first->speed[k];
    return first->worth[k] * pair_speed(program, column.first, column.second, k) +
           program->classes[column.second].worth[k] *
               pair_speed(program, column.second, column.first, k);
}

static void add_column(struct lp_glpk *program_lp, struct pairing column)
{
    const struct program *program = program_lp->program;
    uint32_t a = column.first, b = column.second;
    const struct job_class *class = &program->classes[a];
    int rows[6] = {0, type_row(column.type), work_row(program_lp, a), time_row(program_lp, a)},
        count = 3;
    double entries[6] = {0, class->gpus, class->speed[column.type], a == b ? 2 : 1};
    if (b != ALONE)
        entries[2] = entries[3] * pair_speed(program, a, b, column.type);
    if (b != ALONE && b != a) {
        rows[++count] = work_row(program_lp, b);
        entries[count] = pair_speed(program, b, a, column.type);
        rows[++count] = time_row(program_lp, b);
        entries[count] = 1;
    }
    need(program_lp, array_reserve(program_lp->columns, program_lp->column_capacity,
                                   program_lp->column_count + 1));
    program_lp->columns[program_lp->column_count++] = column;
    int index = glp_add_cols(program_lp->lp, 1);
    glp_set_col_bnds(program_lp->lp, index, GLP_LO, 0, 0);
    glp_set_mat_col(program_lp->lp, index, count, rows, entries);
    if (program_lp->worth != 0)
        glp_set_obj_coef(program_lp->lp, index, program_lp->worth * column_worth(program, column));
}

static void add_all_pairs(struct lp_glpk *program_lp)
{
    const struct program *program = program_lp->program;
    for (uint32_t a = 0; a < program->class_count; a++)
        for (uint32_t b = a; b < program->class_count; b++)
            for (int k = 0; k < program->type_count; k++)
                if (pair_allowed(program, a, b, k))
                    add_column(program_lp, (struct pairing){a, b, k, 0});
}

/* Sets what depends on the number of jobs in a class. */
static void set_counts(struct lp_glpk *program_lp)
{
    const struct program *program = program_lp->program;
    int count = (int)program->class_count, *rows = glp_alloc(count + 1, sizeof *rows);
    double *counts = glp_alloc(count + 1, sizeof *counts);
    for (int c = 0; c < count; c++) {
        rows[c + 1] = work_row(program_lp, (size_t)c);
        counts[c + 1] = program->classes[c].count;
        glp_set_row_bnds(program_lp->lp, time_row(program_lp, (size_t)c), GLP_UP, 0, counts[c + 1]);
    }
    glp_set_mat_col(program_lp->lp, SHORTFALL, count, rows, counts);
    glp_free(rows);
    glp_free(counts);
}

static void add_class(struct lp_glpk *program_lp, uint32_t c)
{
    const struct job_class *class = &program_lp->program->classes[c];
    glp_add_rows(program_lp->lp, 2);
    for_each_type (k, class->types)
        add_column(program_lp, (struct pairing){c, ALONE, (int)k, 0});
}

static void build(struct lp_glpk *program_lp)
{
    const struct program *program = program_lp->program;
    glp_prob *lp = program_lp->lp = glp_create_prob();
    glp_set_obj_dir(lp, GLP_MAX);
    glp_add_rows(lp, program->type_count);
    for (int k = 0; k < program->type_count; k++)
        glp_set_row_bnds(lp, type_row(k), GLP_UP, 0, program->capacity[k]);
    glp_add_cols(lp, 1);
    glp_set_col_bnds(lp, SHORTFALL, GLP_LO, 0, 0);
    glp_set_obj_coef(lp, SHORTFALL, -(double)program_lp->bundles.whole->class_count);
    for (uint32_t c = 0; c < program->class_count; c++)
        add_class(program_lp, c);
    set_counts(program_lp);
    if (program->beside && !program_lp->pairs_by_price)
        add_all_pairs(program_lp);
}

/* The second part of a split bundle starts with the pairs in which the whole had time. */
static void inherit_pairs(struct lp_glpk *program_lp, uint32_t child, size_t column_count)
{
    const struct program *program = program_lp->program;
    uint32_t parent = program_lp->bundles.bundles[child].parent;
    for (size_t i = 0; i < column_count; i++) {
        struct pairing column = program_lp->columns[i];
        if (column.second == ALONE || (column.first != parent && column.second != parent))
            continue;
        uint32_t partner = column.first + column.second - parent;
        if (column.time > 0)
            add_column(program_lp, (struct pairing){partner, child, column.type, 0});
        if (!pair_allowed(program, parent, partner, (size_t)column.type))
            glp_set_col_bnds(program_lp->lp, FIRST_COLUMN + (int)i, GLP_FX, 0, 0);
    }
}

static void read_times(struct lp_glpk *program_lp)
{
    for (size_t i = 0; i < program_lp->column_count; i++)
        program_lp->columns[i].time =
            fmax(0, glp_get_col_prim(program_lp->lp, FIRST_COLUMN + (int)i));
}

/* Deals the solution to the classes. False if some bundle had to be split instead. */
static bool deal(struct lp_glpk *program_lp, const double *rate)
{
    const struct program *program = program_lp->program;
    size_t known = program->class_count, columns = program_lp->column_count;
    read_times(program_lp);
    need(program_lp, bundles_deal(&program_lp->bundles, program_lp->columns, columns, rate));
    if (program->class_count == known)
        return true;
    for (uint32_t c = (uint32_t)known; c < program->class_count; c++) {
        add_class(program_lp, c);
        inherit_pairs(program_lp, c, columns);
    }
    set_counts(program_lp);
    need(program_lp, pairs_prepare(&program_lp->search, program));
    return false;
}

/* The limits are on iterations, not time, so that results do not depend on the machine. Sets
 * *tolerance to that with which it found the optimum. */
static bool simplex(struct lp_glpk *program_lp, int method, double *tolerance)
{
    glp_smcp options;
    glp_init_smcp(&options);
    options.msg_lev = GLP_MSG_OFF;
    options.meth = method;
    options.it_lim = 200 + 10 * glp_get_num_rows(program_lp->lp);
    options.tol_bnd = options.tol_dj = TOLERANCE;
    for (int attempt = 0; attempt < 3; attempt++) {
        *tolerance = options.tol_dj;
        if (!glp_simplex(program_lp->lp, &options) && glp_get_status(program_lp->lp) == GLP_OPT)
            return true;
        glp_std_basis(program_lp->lp);
        options.meth = GLP_PRIMAL;
        options.it_lim *= 4;
        options.tol_bnd = options.tol_dj *= 30;
    }
    return false;
}

/* Solves, and adds pairs for as long as any would gain. */
static bool optimise(struct lp_glpk *program_lp, int method, double *price)
{
    const struct program *program = program_lp->program;
    struct pair_duals duals = {program_lp->work, program_lp->time, price, program_lp->worth};
    double tolerance;
    for (int pass = 0; pass < 1000 && simplex(program_lp, pass ? GLP_PRIMAL : method, &tolerance);
         pass++) {
        for (int k = 0; k < program->type_count; k++)
            price[k] = fmax(0, glp_get_row_dual(program_lp->lp, type_row(k)));
        for (size_t c = 0; c < program->class_count; c++) {
            program_lp->work[c] =
                fmax(0, -glp_get_row_dual(program_lp->lp, work_row(program_lp, c)));
            program_lp->time[c] =
                fmax(0, glp_get_row_dual(program_lp->lp, time_row(program_lp, c)));
        }
        program_lp->shortfall = glp_get_col_prim(program_lp->lp, SHORTFALL);
        bool fits =
            program_lp->worth == 0 && program_lp->shortfall <= program_lp->tolerated + TOLERANCE;
        if (!program_lp->pairs_by_price || fits || (pass && glp_get_it_cnt(program_lp->lp) == 0))
            return true;
        /* A pair that gains less than the tolerance would not enter, and be found again. */
        pairs_find(&program_lp->search, program, &duals, fmax(LEAST_GAIN, 10 * tolerance));
        if (!program_lp->search.found_count)
            return true;
        for (size_t i = 0; i < program_lp->search.found_count; i++)
            add_column(program_lp, program_lp->search.found[i]);
        glp_set_it_cnt(program_lp->lp, 0);
    }
    return false;
}

/* The rates break the cut by just the shortfall. */
static void set_cut(struct lp_glpk *program_lp, const double *rate, const double *price)
{
    const struct bundles *bundles = &program_lp->bundles;
    double scale = 1 / (double)bundles->whole->class_count;
    program_lp->cut_limit = program_lp->tolerated - program_lp->shortfall;
    for (size_t b = 0; b < bundles->program.class_count; b++) {
        for (uint32_t i = bundles->bundles[b].start; i < bundles->bundles[b].end; i++) {
            uint32_t c = bundles->members[i].class;
            program_lp->cut_work[c] =
                scale * program_lp->work[b] * bundles->whole->classes[c].count;
            program_lp->cut_limit += program_lp->cut_work[c] * rate[c];
        }
    }
    for (int k = 0; k < bundles->program.type_count; k++)
        program_lp->cut_price[k] = price[k] > LEAST_GAIN ? scale * price[k] : 0;
}

static enum fit_result fit(void *self, const double *rate)
{
    struct lp_glpk *program_lp = self;
    do {
        for (size_t b = 0; b < program_lp->program->class_count; b++)
            glp_set_row_bnds(program_lp->lp, work_row(program_lp, b), GLP_LO,
                             bundles_demand(&program_lp->bundles, b, rate), 0);
        double price[MAX_TYPES] = {0};
        if (!optimise(program_lp, GLP_DUALP, price))
            return RATES_UNKNOWN;
        if (program_lp->shortfall > program_lp->tolerated + TOLERANCE) {
            set_cut(program_lp, rate, price);
            return RATES_EXCEED;
        }
    } while (program_lp->merged && !deal(program_lp, rate));
    return RATES_FIT;
}

static double excess(void *self, const double *rate)
{
    const struct lp_glpk *program_lp = self;
    double sum = -program_lp->cut_limit;
    for (size_t c = 0; c < program_lp->bundles.whole->class_count; c++)
        sum += program_lp->cut_work[c] * rate[c];
    return sum;
}

static void bind(void *self, const double *rate, double *cap)
{
    struct lp_glpk *program_lp = self;
    size_t count = program_lp->bundles.whole->class_count;
    program_lp->tolerated = fmax(program_lp->tolerated, program_lp->shortfall);
    size_t heaviest = count; /* in the cut, of the classes that could still rise */
    for (size_t c = 0; c < count; c++)
        if (cap[c] > rate[c] * (1 + TOLERANCE) && program_lp->cut_work[c] > 0 &&
            (heaviest == count || program_lp->cut_work[c] > program_lp->cut_work[heaviest]))
            heaviest = c;
    for (size_t c = 0; c < count; c++)
        if (program_lp->cut_work[c] * (double)count > 100 * LEAST_GAIN)
            cap[c] = rate[c];
    /* A weight that passes for noise is real if the same cut comes back for lack of it: a long
     * chain of pairs may lie between the class and the GPUs that bind it. */
    bool stuck = heaviest < count && cap[heaviest] > rate[heaviest];
    if (stuck && program_lp->stuck)
        cap[heaviest] = rate[heaviest];
    program_lp->stuck = stuck && !program_lp->stuck;
}

/* The rates may have fitted only within the loosest tolerance of `simplex`. */
static bool settle(void *self, const double *rate)
{
    struct lp_glpk *program_lp = self;
    double slack = 100 * TOLERANCE;
    for (int attempt = 0; attempt < 3; attempt++) {
        program_lp->tolerated += slack;
        if (fit(program_lp, rate) == RATES_FIT)
            return true;
        slack *= 10;
    }
    return false;
}

static enum solve_status solve_sum(struct lp_glpk *program_lp, struct solution *solution)
{
    const struct program *program = program_lp->program;
    for (size_t c = 0; c < program->class_count; c++)
        solution->rate[c] = program->classes[c].floor;
    enum fit_result result = fit(program_lp, solution->rate);
    if (result != RATES_FIT)
        return result == RATES_EXCEED ? SOLVE_INFEASIBLE : SOLVE_FAILED;
    double largest = 0;
    for (size_t i = 0; i < program_lp->column_count; i++)
        largest = fmax(largest, fabs(column_worth(program, program_lp->columns[i])));
    program_lp->worth = largest > 0 ? 100 / largest : 1;
    glp_set_col_bnds(program_lp->lp, SHORTFALL, GLP_FX, fmax(0, program_lp->shortfall), 0);
    for (size_t i = 0; i < program_lp->column_count; i++)
        glp_set_obj_coef(program_lp->lp, FIRST_COLUMN + (int)i,
                         program_lp->worth * column_worth(program, program_lp->columns[i]));
    if (!optimise(program_lp, GLP_PRIMAL, solution->price))
        return SOLVE_FAILED;
    for (int k = 0; k < program->type_count; k++)
        solution->price[k] /= program_lp->worth;
    return SOLVED;
}

/* Without bundles, the pairings overwrite the list of columns. */
static void read_solution(struct lp_glpk *program_lp, struct solution *solution)
{
    const struct program *program = program_lp->program;
    if (program_lp->merged) {
        need(program_lp, bundles_read(&program_lp->bundles, program_lp->columns, solution));
        return;
    }
    read_times(program_lp);
    solution->pairings = program_lp->columns;
    for (size_t i = 0; i < program_lp->column_count; i++) {
        struct pairing column = program_lp->columns[i];
        if (column.second == ALONE)
            solution->alone[(size_t)column.first * program->type_count + column.type] =
                column.time / program->classes[column.first].count;
        else if (column.time > 1e-8)
            solution->pairings[solution->pairing_count++] = column;
    }
}

static enum solve_status build_and_solve(struct lp_glpk *program_lp,
                                         struct water_filling *water_filling,
                                         struct solution *solution)
{
    const struct program *program = program_lp->bundles.whole;
    size_t count = program->class_count;
    need(program_lp, array_reserve(program_lp->cut_work, program_lp->dual_capacity, 3 * count));
    need(program_lp,
         !program_lp->pairs_by_price || pairs_prepare(&program_lp->search, program_lp->program));
    program_lp->work = program_lp->cut_work + count;
    program_lp->time = program_lp->work + count;
    build(program_lp);
    struct fit_method method = {
        program_lp,     program_lp->cut_price,           NULL, fit, excess, bind, settle,
        .climbs = true, .least_step = LONGEST_FIRST_STEP};
    enum solve_status status = program->goal == GOAL_SUM
                                   ? solve_sum(program_lp, solution)
                                   : water_filling_solve(water_filling, program, &method, solution);
    if (status == SOLVED)
        read_solution(program_lp, solution);
    return status;
}

struct attempt {
    struct lp_glpk *program_lp;
    struct water_filling *water_filling;
    struct solution *solution;
    enum solve_status status;
};

static void attempt_solve(void *context)
{
    struct attempt *attempt = context;
    attempt->status =
        build_and_solve(attempt->program_lp, attempt->water_filling, attempt->solution);
}

/* Classes that are all unlike keep their order, and need no deal. */
static bool form_bundles(struct lp_glpk *program_lp, const struct program *program, bool may_merge)
{
    struct bundles *bundles = &program_lp->bundles;
    program_lp->program = &bundles->program;
    may_merge &= program->class_count >= LEAST_BUNDLED;
    if (may_merge && !bundles_form(bundles, program, true))
        return false;
    program_lp->merged = may_merge && bundles->program.class_count < program->class_count;
    return program_lp->merged || bundles_form(bundles, program, false);
}

enum solve_status lp_glpk_solve(struct lp_glpk *program_lp, const struct program *program,
                                bool whole, struct water_filling *water_filling,
                                struct solution *solution)
{
    double classes = (double)program->class_count;
    program_lp->pairs_by_price =
        program->beside &&
        (!whole || classes * classes / 2 * program->type_count > MOST_PAIR_COLUMNS);
    if (!form_bundles(program_lp, program,
                      !whole && program->beside && program->goal == GOAL_LEVELS)) {
        snprintf(program_lp->call.message, sizeof program_lp->call.message, "out of memory");
        return SOLVE_FAILED;
    }
    program_lp->worth = program_lp->tolerated = 0;
    program_lp->column_count = 0;
    program_lp->stuck = false;
    struct attempt attempt = {program_lp, water_filling, solution, SOLVE_FAILED};
    return glpk_call_run(&program_lp->call, attempt_solve, &attempt) ? attempt.status
                                                                     : SOLVE_FAILED;
}

void lp_glpk_free(struct lp_glpk *program_lp)
{
    bundles_free(&program_lp->bundles);
    mem_free(program_lp->columns);
    mem_free(program_lp->cut_work);
    pairs_free(&program_lp->search);
}
