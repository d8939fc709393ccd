/* A variable is the time that all jobs of a class, or all pairs of two classes, spend on a type.
 * One more, the shortfall, is taken off every job's rate, so the program is always feasible: rates
 * fit if the least shortfall is 0, and otherwise the duals are a cut. From one fit to the next only
 * the bounds change, which suits the dual simplex method. */
#include "solve/linear.h"

#include <glpk.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ALONE UINT32_MAX
#define TOLERANCE 1e-10
#define LEAST_GAIN 1e-9
#define MOST_PAIR_COLUMNS 200000

enum { SHORTFALL = 1, FIRST_COLUMN = 2 };

static int type_row(size_t type)
{
    return 1 + (int)type;
}

static int work_row(const struct linear *linear, size_t class)
{
    return 1 + linear->program->type_count + 2 * (int)class;
}

static int time_row(const struct linear *linear, size_t class)
{
    return work_row(linear, class) + 1;
}

/* Memory that runs out ends the solve as an error inside GLPK does. */
static void need(struct linear *linear, bool allocated)
{
    if (allocated)
        return;
    snprintf(linear->guard.message, sizeof linear->guard.message, "out of memory");
    longjmp(linear->guard.escape, 1);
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

static void add_column(struct linear *linear, struct pairing column)
{
    const struct program *program = linear->program;
    uint32_t a = column.first, b = column.second;
    const struct job_class *class = &program->classes[a];
    int rows[6] = {0, type_row(column.type), work_row(linear, a), time_row(linear, a)}, count = 3;
    double entries[6] = {0, class->gpus, class->speed[column.type], a == b ? 2 : 1};
    if (b != ALONE)
        entries[2] = entries[3] * pair_speed(program, a, b, column.type);
    if (b != ALONE && b != a) {
        rows[++count] = work_row(linear, b);
        entries[count] = pair_speed(program, b, a, column.type);
        rows[++count] = time_row(linear, b);
        entries[count] = 1;
    }
    need(linear, array_reserve(linear->columns, linear->column_capacity, linear->column_count + 1));
    linear->columns[linear->column_count++] = column;
    int index = glp_add_cols(linear->lp, 1);
    glp_set_col_bnds(linear->lp, index, GLP_LO, 0, 0);
    glp_set_mat_col(linear->lp, index, count, rows, entries);
    if (linear->worth != 0)
        glp_set_obj_coef(linear->lp, index, linear->worth * column_worth(program, column));
}

static void add_all_pairs(struct linear *linear)
{
    const struct program *program = linear->program;
    for (uint32_t a = 0; a < program->class_count; a++)
        for (uint32_t b = a; b < program->class_count; b++)
            for (int k = 0; k < program->type_count; k++)
                if (pair_allowed(program, a, b, k))
                    add_column(linear, (struct pairing){a, b, k, 0});
}

static void build(struct linear *linear)
{
    const struct program *program = linear->program;
    glp_prob *lp = linear->lp = glp_create_prob();
    glp_set_obj_dir(lp, GLP_MAX);
    glp_add_rows(lp, program->type_count + 2 * (int)program->class_count);
    for (int k = 0; k < program->type_count; k++)
        glp_set_row_bnds(lp, type_row(k), GLP_UP, 0, program->capacity[k]);
    glp_add_cols(lp, 1);
    glp_set_col_bnds(lp, SHORTFALL, GLP_LO, 0, 0);
    glp_set_obj_coef(lp, SHORTFALL, -(double)program->class_count);
    for (uint32_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        glp_set_row_bnds(lp, time_row(linear, c), GLP_UP, 0, class->count);
        glp_set_mat_row(lp, work_row(linear, c), 1, (int[]){0, SHORTFALL},
                        (double[]){0, class->count});
        for_each_type (k, class->types)
            add_column(linear, (struct pairing){c, ALONE, (int)k, 0});
    }
    if (program->beside && !linear->pairs_by_price)
        add_all_pairs(linear);
}

/* The limits are on iterations, not time, so that results do not depend on the machine. */
static bool simplex(struct linear *linear, int method)
{
    glp_smcp options;
    glp_init_smcp(&options);
    options.msg_lev = GLP_MSG_OFF;
    options.meth = method;
    options.it_lim = 200 + 10 * glp_get_num_rows(linear->lp);
    options.tol_bnd = options.tol_dj = TOLERANCE;
    for (int attempt = 0; attempt < 3; attempt++) {
        if (!glp_simplex(linear->lp, &options) && glp_get_status(linear->lp) == GLP_OPT)
            return true;
        glp_std_basis(linear->lp);
        options.meth = GLP_PRIMAL;
        options.it_lim *= 4;
        options.tol_bnd = options.tol_dj *= 30;
    }
    return false;
}

/* Solves, and adds pairs for as long as any would gain. */
static bool optimise(struct linear *linear, int method, double *price)
{
    const struct program *program = linear->program;
    struct pair_duals duals = {linear->work, linear->time, price, linear->worth};
    for (int pass = 0; pass < 1000 && simplex(linear, pass ? GLP_PRIMAL : method); pass++) {
        for (int k = 0; k < program->type_count; k++)
            price[k] = fmax(0, glp_get_row_dual(linear->lp, type_row(k)));
        for (size_t c = 0; c < program->class_count; c++) {
            linear->work[c] = fmax(0, -glp_get_row_dual(linear->lp, work_row(linear, c)));
            linear->time[c] = fmax(0, glp_get_row_dual(linear->lp, time_row(linear, c)));
        }
        linear->shortfall = glp_get_col_prim(linear->lp, SHORTFALL);
        bool fits = linear->worth == 0 && linear->shortfall <= linear->forgiven + TOLERANCE;
        if (!linear->pairs_by_price || fits || (pass && glp_get_it_cnt(linear->lp) == 0))
            return true;
        pairs_find(&linear->search, program, &duals, LEAST_GAIN);
        if (!linear->search.found_count)
            return true;
        for (size_t i = 0; i < linear->search.found_count; i++)
            add_column(linear, linear->search.found[i]);
        glp_set_it_cnt(linear->lp, 0);
    }
    return false;
}

static enum verdict fit(void *self, const double *rate)
{
    struct linear *linear = self;
    const struct program *program = linear->program;
    for (size_t c = 0; c < program->class_count; c++)
        glp_set_row_bnds(linear->lp, work_row(linear, c), GLP_LO,
                         program->classes[c].count * rate[c], 0);
    double price[MAX_TYPES], scale = 1 / (double)program->class_count;
    if (!optimise(linear, GLP_DUALP, price))
        return RATES_UNKNOWN;
    if (linear->shortfall <= linear->forgiven + TOLERANCE)
        return RATES_FIT;
    /* The rates break the cut by just the shortfall. */
    linear->cut_limit = linear->forgiven - linear->shortfall;
    for (size_t c = 0; c < program->class_count; c++) {
        linear->cut_work[c] = scale * linear->work[c] * program->classes[c].count;
        linear->cut_limit += linear->cut_work[c] * rate[c];
    }
    for (int k = 0; k < program->type_count; k++)
        linear->cut_price[k] = price[k] > LEAST_GAIN ? scale * price[k] : 0;
    return RATES_EXCEED;
}

static double excess(void *self, const double *rate)
{
    const struct linear *linear = self;
    double sum = -linear->cut_limit;
    for (size_t c = 0; c < linear->program->class_count; c++)
        sum += linear->cut_work[c] * rate[c];
    return sum;
}

static void bind(void *self, const double *rate, double *cap)
{
    struct linear *linear = self;
    size_t count = linear->program->class_count;
    linear->forgiven = fmax(linear->forgiven, linear->shortfall);
    size_t heaviest = count; /* in the cut, of the classes that could still rise */
    for (size_t c = 0; c < count; c++)
        if (cap[c] > rate[c] * (1 + TOLERANCE) && linear->cut_work[c] > 0 &&
            (heaviest == count || linear->cut_work[c] > linear->cut_work[heaviest]))
            heaviest = c;
    for (size_t c = 0; c < count; c++)
        if (linear->cut_work[c] * (double)count > 100 * LEAST_GAIN)
            cap[c] = rate[c];
    /* A weight that passes for noise is real if the same cut comes back for lack of it: a long
     * chain of pairs may lie between the class and the GPUs that bind it. */
    bool stuck = heaviest < count && cap[heaviest] > rate[heaviest];
    if (stuck && linear->stuck)
        cap[heaviest] = rate[heaviest];
    linear->stuck = stuck && !linear->stuck;
}

static bool settle(void *self, const double *rate)
{
    struct linear *linear = self;
    linear->forgiven += 100 * TOLERANCE;
    return fit(linear, rate) == RATES_FIT;
}

static enum solve_status solve_sum(struct linear *linear, struct solution *solution)
{
    const struct program *program = linear->program;
    for (size_t c = 0; c < program->class_count; c++)
        solution->rate[c] = program->classes[c].floor;
    enum verdict verdict = fit(linear, solution->rate);
    if (verdict != RATES_FIT)
        return verdict == RATES_EXCEED ? SOLVE_INFEASIBLE : SOLVE_FAILED;
    double largest = 0;
    for (size_t i = 0; i < linear->column_count; i++)
        largest = fmax(largest, fabs(column_worth(program, linear->columns[i])));
    linear->worth = largest > 0 ? 100 / largest : 1;
    glp_set_col_bnds(linear->lp, SHORTFALL, GLP_FX, fmax(0, linear->shortfall), 0);
    for (size_t i = 0; i < linear->column_count; i++)
        glp_set_obj_coef(linear->lp, FIRST_COLUMN + (int)i,
                         linear->worth * column_worth(program, linear->columns[i]));
    if (!optimise(linear, GLP_PRIMAL, solution->price))
        return SOLVE_FAILED;
    for (int k = 0; k < program->type_count; k++)
        solution->price[k] /= linear->worth;
    return SOLVED;
}

/* The pairings overwrite the list of columns. */
static void read_solution(struct linear *linear, struct solution *solution)
{
    const struct program *program = linear->program;
    solution->pairings = linear->columns;
    for (size_t i = 0; i < linear->column_count; i++) {
        struct pairing column = linear->columns[i];
        column.time = fmax(0, glp_get_col_prim(linear->lp, FIRST_COLUMN + (int)i));
        if (column.second == ALONE)
            solution->alone[(size_t)column.first * program->type_count + column.type] =
                column.time / program->classes[column.first].count;
        else if (column.time > 1e-8)
            solution->pairings[solution->pairing_count++] = column;
    }
}

static enum solve_status build_and_solve(struct linear *linear, struct levels *levels,
                                         struct solution *solution)
{
    const struct program *program = linear->program;
    size_t count = program->class_count;
    need(linear, array_reserve(linear->cut_work, linear->dual_capacity, 3 * count));
    need(linear, !linear->pairs_by_price || pairs_prepare(&linear->search, program));
    linear->work = linear->cut_work + count;
    linear->time = linear->work + count;
    build(linear);
    struct method method = {linear, linear->cut_price, NULL, fit, excess, bind, settle};
    enum solve_status status = program->goal == GOAL_SUM
                                   ? solve_sum(linear, solution)
                                   : levels_fill(levels, program, &method, solution);
    if (status == SOLVED)
        read_solution(linear, solution);
    return status;
}

struct attempt {
    struct linear *linear;
    struct levels *levels;
    struct solution *solution;
    enum solve_status status;
};

static void attempt_solve(void *context)
{
    struct attempt *attempt = context;
    attempt->status = build_and_solve(attempt->linear, attempt->levels, attempt->solution);
}

enum solve_status linear_solve(struct linear *linear, const struct program *program, bool whole,
                               struct levels *levels, struct solution *solution)
{
    double classes = (double)program->class_count;
    linear->program = program;
    linear->pairs_by_price =
        program->beside &&
        (!whole || classes * classes / 2 * program->type_count > MOST_PAIR_COLUMNS);
    linear->worth = linear->forgiven = 0;
    linear->column_count = 0;
    linear->stuck = false;
    struct attempt attempt = {linear, levels, solution, SOLVE_FAILED};
    return guard_run(&linear->guard, attempt_solve, &attempt) ? attempt.status : SOLVE_FAILED;
}

void linear_free(struct linear *linear)
{
    mem_free(linear->columns);
    mem_free(linear->cut_work);
    pairs_free(&linear->search);
}
