/* The solver against itself on the whole program, against a naive solver that shares none of its
 * code, and against cases worked by hand. SOLVE_CASES=N in the environment tries more seeds. */
#include "../support/check.h"

#include "base/random.h"
#include "solve/assignment.h"
#include "solve/homogeneous.h"
#include "solve/pair_pricing.h"

#include <glpk.h>
#include <stdlib.h>

enum { MOST_CLASSES = 150, FAMILIES = 3 };

struct sample {
    struct program program;
    struct job_class classes[MOST_CLASSES];
    double speed[MOST_CLASSES][MAX_TYPES], worth[MOST_CLASSES][MAX_TYPES];
    double beside[FAMILIES * FAMILIES * MAX_TYPES];
};

struct recipe {
    int most_types, most_classes;
    enum goal goal;
    bool pairs, bends, floors, teams;
    double weight_decades;
    int blocks; /* if not 0, a class may use only types that are a multiple of this apart */
    /* If not 0, types that are a multiple of this apart are alike, and most classes have one type.
     */
    int alike;
    size_t
        kinds; /* if not 0, there are most_classes, and all but this many repeat another's speeds */
};

static uint64_t cases(uint64_t usual)
{
    const char *text = getenv("SOLVE_CASES");
    return text ? strtoull(text, NULL, 10) : usual;
}

static void draw_class(struct sample *sample, size_t c, struct recipe recipe, bool ties,
                       struct rng *rng)
{
    const struct program *program = &sample->program;
    struct job_class *class = &sample->classes[c];
    uint32_t family = rng_below(rng, FAMILIES + 1);
    *class = (struct job_class){.speed = sample->speed[c],
                                .worth = sample->worth[c],
                                .count = rng_below(rng, 3) ? 1 : 1 + rng_below(rng, 5),
                                .gpus = 1,
                                .family = family < FAMILIES ? family : NO_FAMILY};
    if (class->family == NO_FAMILY)
        class->gpus = ldexp(1, (int)rng_below(rng, 5) - 1);
    int sure = (int)rng_below(rng, program->type_count);
    for (int k = 0; k < program->type_count; k++) {
        sample->speed[c][k] = ties ? (1 + rng_below(rng, 2)) / 2.0 : 0.05 + rng_uniform(rng) * 0.95;
        sample->worth[c][k] = ties ? 1 : rng_uniform(rng) - (recipe.floors ? 0.8 : 0);
        bool apart = recipe.blocks && (k - sure) % recipe.blocks;
        if (k == sure || (rng_below(rng, 4) && !apart))
            class->types |= type_bit(k);
    }
    for (int k = recipe.alike; recipe.alike && k < program->type_count; k++) {
        sample->speed[c][k] = sample->speed[c][k - recipe.alike];
        sample->worth[c][k] = sample->worth[c][k - recipe.alike];
        class->types &= ~type_bit(k);
        class->types |= class->types & type_bit(k - recipe.alike) ? type_bit(k) : 0;
    }
    if (recipe.alike && (!class->types || rng_below(rng, 4)))
        class->types = type_bit(sure);
    class->slope = ties ? 1 : pow(10, recipe.weight_decades * (rng_uniform(rng) - 0.5));
    class->bend = recipe.bends && rng_below(rng, 2) ? 2 * rng_uniform(rng) : 0;
    class->floor = recipe.floors && rng_below(rng, 2) ? 0.6 * rng_uniform(rng) : 0;
}

/* Classes form teams of four in turn. A team's rates add up to the level, and are equal but for
 * their caps. */
static void team_demands(void *context, double level, const double *cap, double *rate)
{
    size_t count = ((const struct program *)context)->class_count;
    for (size_t first = 0; first < count; first += 4) {
        size_t end = first + 4 < count ? first + 4 : count;
        double each = level / (double)(end - first);
        for (int round = 0; round < 4; round++) {
            double capped = 0, open = 0;
            for (size_t c = first; c < end; c++)
                *(cap[c] <= each ? &capped : &open) += cap[c] <= each ? cap[c] : 1;
            each = open > 0 ? (level - capped) / open : INFINITY;
        }
        for (size_t c = first; c < end; c++)
            rate[c] = fmin(cap[c], each);
    }
}

static void draw(struct sample *sample, struct recipe recipe, uint64_t seed)
{
    struct rng rng = rng_seeded(seed, 0);
    struct program *program = &sample->program;
    *program = (struct program){.goal = recipe.goal,
                                .type_count = 1 + (int)rng_below(&rng, recipe.most_types),
                                .classes = sample->classes,
                                .class_count = 1 + rng_below(&rng, recipe.most_classes),
                                .beside = recipe.pairs ? sample->beside : NULL,
                                .demands = recipe.teams ? team_demands : NULL,
                                .context = program,
                                .family_count = FAMILIES};
    if (recipe.kinds)
        program->class_count = (size_t)recipe.most_classes;
    int types = program->type_count;
    uint32_t largest = 1 + rng_below(&rng, 1 + 4 * (uint32_t)program->class_count / types);
    for (int k = 0; k < types; k++)
        program->capacity[k] = 1 + rng_below(&rng, largest);
    bool ties = !rng_below(&rng, 3);
    for (size_t c = 0; c < program->class_count; c++)
        draw_class(sample, c, recipe, ties, &rng);
    for (size_t c = recipe.kinds; recipe.kinds && c < program->class_count; c++) {
        struct job_class *class = &sample->classes[c], *like = &sample->classes[c % recipe.kinds];
        class->speed = like->speed;
        class->types = like->types;
        class->gpus = like->gpus;
        class->family = like->family;
    }
    for (int i = 0; i < FAMILIES * FAMILIES * types; i++) {
        int k = i % types, a = i / types / FAMILIES, b = i / types % FAMILIES;
        sample->beside[i] = (a + b + k + seed) % 5 ? fmin(1.05, 0.3 + 0.9 * rng_uniform(&rng)) : 0;
    }
}

/* From the fractions alone: every constraint holds and every rate is delivered. Returns the worth.
 */
static double audit(const struct program *program, const struct solution *solution)
{
    double use[MAX_TYPES] = {0}, time[MOST_CLASSES] = {0}, rate[MOST_CLASSES] = {0}, worth = 0;
    for (size_t i = 0; i < 2 * solution->pairing_count; i++) {
        struct pairing pair = solution->pairings[i / 2];
        uint32_t c = i % 2 ? pair.first : pair.second, other = pair.first + pair.second - c;
        const struct job_class *class = &program->classes[c];
        CHECK(pair_allowed(program, c, other, pair.type));
        double work = pair.time * pair_speed(program, c, other, pair.type);
        use[pair.type] += pair.time * class->gpus / 2;
        time[c] += pair.time / class->count;
        rate[c] += work / class->count;
        worth += work * class->worth[pair.type];
    }
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        for (int k = 0; k < program->type_count; k++) {
            double fraction = solution->alone[c * program->type_count + k];
            CHECK(fraction == 0 || (fraction > 0 && (class->types & type_bit(k))));
            use[k] += class->count * class->gpus * fraction;
            time[c] += fraction;
            rate[c] += fraction * class->speed[k];
            worth += class->count * fraction * class->speed[k] * class->worth[k];
        }
        CHECK(time[c] <= 1 + 1e-7 && rate[c] >= class->floor - 1e-7);
        CHECK_NEAR(rate[c], solution->rate[c], 1e-6);
    }
    for (int k = 0; k < program->type_count; k++)
        CHECK(use[k] <= program->capacity[k] * (1 + 1e-7));
    return worth;
}

/* One solver serves all the seeds, so its memory of unrelated programs is tried too. Returns the
 * part of the cases that prices did not settle. */
static double compare_solvers(struct recipe recipe, uint64_t count)
{
    static struct sample sample;
    struct solver *by_prices = solver_create(false), *whole = solver_create(true);
    double fallbacks = 0;
    for (uint64_t seed = 0; seed < count; seed++) {
        check_context("seed %d", (int)seed);
        draw(&sample, recipe, seed);
        struct diag diag = {0};
        struct solution *got, *expected;
        enum solve_status status = solve(whole, &sample.program, &expected, &diag);
        CHECK_OK(status != SOLVE_FAILED, &diag);
        CHECK_EQUAL(solve(by_prices, &sample.program, &got, &diag), status);
        if (status == SOLVE_INFEASIBLE)
            continue;
        fallbacks += !got->by_prices;
        CHECK_NEAR(audit(&sample.program, got) * (recipe.goal == GOAL_SUM),
                   audit(&sample.program, expected) * (recipe.goal == GOAL_SUM), 1e-6);
        for (size_t c = 0; recipe.goal == GOAL_LEVELS && c < sample.program.class_count; c++)
            CHECK_NEAR(got->rate[c], expected->rate[c], 1e-6);
    }
    solver_free(by_prices);
    solver_free(whole);
    return fallbacks / (double)count;
}

TEST(levels_by_prices_equal_those_of_the_whole_program)
{
    CHECK(compare_solvers((struct recipe){8, 30, .weight_decades = 1}, cases(300)) < 0.01);
}

TEST(so_do_bent_demands_and_floors)
{
    struct recipe recipe = {8, 30, .weight_decades = 1, .bends = true, .floors = true};
    CHECK(compare_solvers(recipe, cases(200)) < 0.01);
}

TEST(so_do_weights_twelve_decades_apart)
{
    CHECK(compare_solvers((struct recipe){4, 20, .weight_decades = 12}, cases(200)) < 0.02);
}

TEST(so_do_up_to_64_types)
{
    compare_solvers((struct recipe){64, 40, .weight_decades = 1}, cases(400) / 50);
}

TEST(so_do_programs_that_fall_into_blocks)
{
    compare_solvers((struct recipe){64, 60, .bends = true, .weight_decades = 1, .blocks = 12},
                    cases(12));
    compare_solvers((struct recipe){64, 30, GOAL_SUM, .floors = true, .blocks = 12}, cases(12));
}

TEST(so_do_programs_whose_types_differ_only_in_confined_classes)
{
    compare_solvers((struct recipe){40, 80, .bends = true, .weight_decades = 1, .alike = 3},
                    cases(15));
    compare_solvers((struct recipe){30, 30, .floors = true, .alike = 2}, cases(15));
    compare_solvers((struct recipe){40, 80, .teams = true, .alike = 3}, cases(15));
    compare_solvers((struct recipe){40, 60, GOAL_SUM, .alike = 3}, cases(15));
    compare_solvers((struct recipe){30, 30, GOAL_SUM, .floors = true, .alike = 2}, cases(15));
}

TEST(so_do_as_many_classes_as_go_through_vector_code)
{
    struct recipe recipe = {8, MOST_CLASSES, GOAL_LEVELS, .bends = true, .weight_decades = 2};
    CHECK(compare_solvers(recipe, cases(150)) < 0.02);
}

TEST(so_do_sums)
{
    CHECK(compare_solvers((struct recipe){8, 30, .goal = GOAL_SUM}, cases(200)) < 0.01);
    struct recipe floors = {8, 30, .goal = GOAL_SUM, .floors = true};
    CHECK(compare_solvers(floors, cases(200)) < 0.01);
}

TEST(pairs_by_price_equal_all_pairs_at_once)
{
    compare_solvers((struct recipe){8, 14, .pairs = true, .weight_decades = 1}, cases(100));
    compare_solvers((struct recipe){8, 14, .pairs = true, .goal = GOAL_SUM}, cases(100));
}

TEST(bundles_of_like_classes_give_the_levels_of_the_whole_program)
{
    compare_solvers(
        (struct recipe){3, 32, .pairs = true, .bends = true, .weight_decades = 2, .kinds = 5},
        cases(6));
}

/* Solves a program with pairs whose types are equally fast but for the seventh digit. */
static void solve_near_ties(uint64_t seed)
{
    static struct sample sample;
    struct rng rng = rng_seeded(seed, 1);
    check_context("seed %d", (int)seed);
    draw(&sample, (struct recipe){4, 30, .pairs = true, .weight_decades = 1}, seed);
    for (size_t c = 0; c < sample.program.class_count; c++)
        for (int k = 0; k < sample.program.type_count; k++)
            sample.speed[c][k] = 1 - 2e-7 * rng_uniform(&rng);
    struct solver *solver = solver_create(false);
    struct diag diag = {0};
    struct solution *solution;
    CHECK_OK(solve(solver, &sample.program, &solution, &diag) == SOLVED, &diag);
    solver_free(solver);
}

TEST(pricing_of_pairs_ends_when_glpk_needs_a_looser_tolerance)
{
    solve_near_ties(202);
}

TEST(rates_that_fitted_within_a_looser_tolerance_still_do)
{
    solve_near_ties(176);
    solve_near_ties(238);
}

/* As in a simulation: a job comes or goes, and now and then a class or a GPU. */
static void change_a_little(struct sample *sample, struct recipe recipe, struct rng *rng)
{
    struct program *program = &sample->program;
    size_t c = rng_below(rng, program->class_count);
    uint32_t change = rng_below(rng, 10);
    if (change == 0)
        draw_class(sample, c, recipe, !rng_below(rng, 3), rng);
    else if (change == 1 && program->class_count < (size_t)recipe.most_classes)
        draw_class(sample, program->class_count++, recipe, false, rng);
    else if (change == 2 && program->class_count > 1)
        program->class_count--;
    else if (change == 3)
        program->capacity[rng_below(rng, program->type_count)]++;
    else
        sample->classes[c].count = 1 + rng_below(rng, 9);
}

/* The simplex method declines the many cases with ties or idle GPUs. */
TEST(a_series_of_like_programs_gives_the_same_levels_from_the_last_basis)
{
    static struct sample sample;
    struct solver *solver = solver_create(false), *whole = solver_create(true);
    double by_simplex = 0, solves = 0;
    for (uint64_t seed = 0; seed < cases(24); seed++) {
        struct recipe recipe = {5, 16, .weight_decades = seed % 4 ? 1 : 8};
        struct rng rng = rng_seeded(seed, 1);
        draw(&sample, recipe, seed);
        for (int step = 0; step < 20; step++, solves++) {
            check_context("seed %d, step %d", (int)seed, step);
            change_a_little(&sample, recipe, &rng);
            struct diag diag = {0};
            struct solution *got, *expected;
            CHECK_EQUAL(solve(whole, &sample.program, &expected, &diag), SOLVED);
            CHECK_EQUAL(solve(solver, &sample.program, &got, &diag), SOLVED);
            audit(&sample.program, got);
            for (size_t c = 0; c < sample.program.class_count; c++)
                CHECK_NEAR(got->rate[c], expected->rate[c], 1e-6);
            by_simplex += got->by_simplex;
        }
    }
    CHECK(by_simplex > solves / 4);
    solver_free(solver);
    solver_free(whole);
}

/* Only a large program has its prices smoothed. Copies of a class must get the rate of the class.
 */
TEST(smoothed_prices_give_the_same_levels)
{
    enum { CLASSES = 1000 };
    static struct sample sample;
    static struct job_class copies[2 * CLASSES];
    struct solver *small = solver_create(false), *large = solver_create(false);
    for (uint64_t seed = 0; seed < cases(10); seed++) {
        check_context("seed %d", (int)seed);
        draw(&sample, (struct recipe){8, 40, .bends = true, .weight_decades = 1}, seed);
        struct program program = sample.program;
        size_t kinds = program.class_count, each = CLASSES / kinds + 1;
        program.classes = copies;
        program.class_count = kinds * each;
        for (size_t c = 0; c < program.class_count; c++) {
            copies[c] = sample.classes[c % kinds];
            copies[c].count /= (double)each;
        }
        struct diag diag = {0};
        struct solution *got, *expected;
        CHECK_OK(solve(small, &sample.program, &expected, &diag) == SOLVED, &diag);
        CHECK_OK(solve(large, &program, &got, &diag) == SOLVED, &diag);
        CHECK(got->by_prices || !expected->by_prices);
        for (size_t c = 0; c < program.class_count; c++)
            CHECK_NEAR(got->rate[c], expected->rate[c % kinds], 1e-6);
    }
    solver_free(small);
    solver_free(large);
}

/* The naive solver's program: the highest level of class `only`, or for -1 of all that are not yet
 * fixed, while every class keeps the level that it has. */
static double highest_level(const struct program *program, const double *level, const bool *fixed,
                            int only)
{
    int types = program->type_count, count = (int)program->class_count;
    glp_prob *lp = glp_create_prob();
    glp_set_obj_dir(lp, GLP_MAX);
    glp_add_rows(lp, types + 2 * count);
    glp_add_cols(lp, 1);
    glp_set_col_bnds(lp, 1, GLP_LO, 0, 0);
    glp_set_obj_coef(lp, 1, 1);
    for (int k = 0; k < types; k++)
        glp_set_row_bnds(lp, 1 + k, GLP_UP, 0, program->capacity[k]);
    for (int c = 0, row = types + 1; c < count; c++, row += 2) {
        const struct job_class *class = &program->classes[c];
        bool rises = only < 0 ? !fixed[c] : c == only;
        glp_set_row_bnds(lp, row, GLP_LO, rises ? 0 : level[c] - 1e-12, 0);
        glp_set_mat_row(lp, row, rises, (int[]){0, 1}, (double[]){0, -1});
        glp_set_row_bnds(lp, row + 1, GLP_UP, 0, 1);
        for_each_type (k, class->types) {
            int column = glp_add_cols(lp, 1);
            glp_set_col_bnds(lp, column, GLP_LO, 0, 0);
            glp_set_mat_col(
                lp, column, 3, (int[]){0, 1 + (int)k, row, row + 1},
                (double[]){0, class->count * class->gpus, class->speed[k] / class->slope, 1});
        }
    }
    glp_term_out(GLP_OFF);
    CHECK(!glp_simplex(lp, NULL) && glp_get_status(lp) == GLP_OPT);
    double highest = glp_get_obj_val(lp);
    glp_delete_prob(lp);
    glp_free_env();
    return highest;
}

TEST(levels_equal_those_of_fixing_one_class_at_a_time)
{
    static struct sample sample;
    struct solver *solver = solver_create(false);
    for (uint64_t seed = 0; seed < cases(100); seed++) {
        check_context("seed %d", (int)seed);
        draw(&sample, (struct recipe){4, 10, .weight_decades = 1}, seed);
        int count = (int)sample.program.class_count;
        double level[MOST_CLASSES] = {0};
        bool fixed[MOST_CLASSES] = {0};
        for (int left = count; left;) {
            double common = highest_level(&sample.program, level, fixed, -1);
            for (int c = 0; c < count; c++)
                level[c] = fixed[c] ? level[c] : common;
            for (int c = 0; c < count; c++)
                if (!fixed[c] && highest_level(&sample.program, level, fixed, c) < common + 1e-7)
                    left -= fixed[c] = true;
        }
        struct diag diag = {0};
        struct solution *solution;
        CHECK_OK(solve(solver, &sample.program, &solution, &diag) == SOLVED, &diag);
        for (int c = 0; c < count; c++)
            CHECK_NEAR(solution->rate[c] / sample.classes[c].slope, level[c], 1e-6);
    }
    solver_free(solver);
}

/* Four jobs at speeds 1 and 1/4 on one GPU of each type share 5/4 of work, so the level is 5/16,
 * and one more GPU adds a quarter of its speed. */
TEST(a_price_is_what_one_more_gpu_adds_to_the_level)
{
    struct job_class class = {(double[]){1, 0.25}, 3, .count = 4, .gpus = 1, .slope = 1};
    struct program program = {GOAL_LEVELS, 2, {1, 1}, &class, 1, .wants_prices = true};
    for (int whole = 0; whole < 2; whole++) {
        struct solver *solver = solver_create(whole);
        struct diag diag = {0};
        struct solution *solution;
        CHECK_OK(solve(solver, &program, &solution, &diag) == SOLVED, &diag);
        CHECK_NEAR(solution->rate[0], 5.0 / 16, 1e-9);
        CHECK_NEAR(solution->price[0], 1.0 / 4, 1e-7);
        CHECK_NEAR(solution->price[1], 1.0 / 16, 1e-7);
        solver_free(solver);
    }
}

TEST(infeasible_unbounded_and_empty_programs_are_told_apart)
{
    for (int whole = 0; whole < 2; whole++) {
        struct job_class class = {(double[]){1}, 1,         .count = 3, .gpus = 1,
                                  .floor = 0.5,  .slope = 1};
        struct program program = {GOAL_LEVELS, 1, {1}, &class, .class_count = 1};
        struct solver *solver = solver_create(whole);
        struct diag diag = {0};
        struct solution *solution;
        CHECK_EQUAL(solve(solver, &program, &solution, &diag), SOLVE_INFEASIBLE);
        program.class_count = 0;
        CHECK_EQUAL(solve(solver, &program, &solution, &diag), SOLVED);
        program.class_count = 1;
        class.slope = INFINITY;
        CHECK_EQUAL(solve(solver, &program, &solution, &diag), SOLVE_FAILED);
        CHECK(strstr(diag.error, "unbounded"));
        solver_free(solver);
    }
}

/* A type beyond type_count makes a column name one row twice, for which GLPK would abort. */
TEST(an_error_inside_glpk_is_a_message_and_the_solver_lives_on)
{
    struct job_class class = {(double[]){1, 1}, 3, .count = 1, .gpus = 1, .slope = 1};
    struct program program = {GOAL_LEVELS, 1, {1, 1}, &class, .class_count = 1};
    struct solver *solver = solver_create(true);
    struct diag diag = {0};
    struct solution *solution;
    CHECK_EQUAL(solve(solver, &program, &solution, &diag), SOLVE_FAILED);
    CHECK(strstr(diag.error, "the solver found no allocation: glp_set_mat_col"));
    program.type_count = 2;
    CHECK_EQUAL(solve(solver, &program, &solution, &diag), SOLVED);
    solver_free(solver);
}

TEST(an_even_split_follows_the_sizes_and_yields_to_jobs_without_a_choice)
{
    const double ones[] = {1, 1, 1};
    struct job_class classes[] = {{ones, 7, .count = 4, .gpus = 1, .slope = 1},
                                  {ones, 1, .count = 2, .gpus = 1, .slope = 1}};
    struct program program = {GOAL_LEVELS, 3, {2, 2, 6}, classes, .class_count = 1};
    const double expected[2][3] = {{0.2, 0.2, 0.6}, {0, 0.25, 0.75}};
    struct solver *solver = solver_create(false);
    for (int i = 0; i < 2; i++, program.class_count++) {
        struct diag diag = {0};
        struct solution *solution;
        CHECK_OK(solve(solver, &program, &solution, &diag) == SOLVED, &diag);
        split_by_type_size(&program, solution);
        for (int k = 0; k < 3; k++)
            CHECK_NEAR(solution->alone[k], expected[i][k], 1e-8);
    }
    solver_free(solver);
}

/* Proportional fitting, class by class, for classes that have some time on each of their types. */
static void split_plainly(const struct program *program, const double *times, double *alone)
{
    double size[MAX_TYPES];
    memcpy(size, program->capacity, sizeof size);
    for (int step = 0; step < 500; step++) {
        double use[MAX_TYPES] = {0};
        for (size_t c = 0; c < program->class_count; c++) {
            const struct job_class *class = &program->classes[c];
            double sum = 0;
            for_each_type (k, class->types)
                sum += size[k];
            for_each_type (k, class->types)
                use[k] += class->count * class->gpus *
                          (alone[c * program->type_count + k] = times[c] * size[k] / sum);
        }
        for (int k = 0; k < program->type_count; k++)
            size[k] = fmin(program->capacity[k], size[k] * program->capacity[k] / use[k]);
    }
}

TEST(an_even_split_by_groups_of_classes_is_that_of_each_class_alone)
{
    enum { CLASSES = 300, TYPES = 10 };
    for (uint64_t seed = 0; seed < 10; seed++) {
        struct rng rng = rng_seeded(seed, 0);
        struct job_class classes[CLASSES];
        struct program program = {GOAL_LEVELS, TYPES, .classes = classes, .class_count = CLASSES};
        double times[CLASSES] = {0}, alone[CLASSES * TYPES] = {0}, plain[CLASSES * TYPES] = {0};
        for (size_t c = 0; c < CLASSES; c++) {
            classes[c] = (struct job_class){.types = 1 + rng_below(&rng, seed % 2 ? 1023 : 31),
                                            .count = 1 + rng_below(&rng, 3),
                                            .gpus = 1 + rng_below(&rng, 4)};
            for_each_type (k, classes[c].types) {
                times[c] += alone[c * TYPES + k] = (0.01 + rng_uniform(&rng)) / (double)(2 + k) / 3;
                program.capacity[k] +=
                    1.01 * classes[c].count * classes[c].gpus * alone[c * TYPES + k];
            }
        }
        split_plainly(&program, times, plain);
        split_by_type_size(&program, &(struct solution){.alone = alone});
        for (int i = 0; i < CLASSES * TYPES; i++)
            CHECK_NEAR(alone[i], plain[i], 1e-7);
    }
}

enum { ROWS = 5, COLUMNS = 7 };

static void matrix_row(void *matrix, int32_t row, double *cost)
{
    memcpy(cost, ((double(*)[COLUMNS])matrix)[row], COLUMNS * sizeof *cost);
}

static double least_cost(double matrix[ROWS][COLUMNS], int row, unsigned taken)
{
    double least = row == ROWS ? 0 : INFINITY;
    for (int c = 0; row < ROWS && c < COLUMNS; c++)
        if (!(taken >> c & 1))
            least = fmin(least, matrix[row][c] + least_cost(matrix, row + 1, taken | 1u << c));
    return least;
}

TEST(an_assignment_costs_the_least_of_all_permutations)
{
    double matrix[ROWS][COLUMNS];
    struct assignment assignment = {.costs = matrix_row, .context = matrix};
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct rng rng = rng_seeded(seed, 0);
        for (int r = 0; r < ROWS; r++)
            for (int c = 0; c < COLUMNS; c++)
                matrix[r][c] = r == c || rng_below(&rng, 4) ? (double)rng_below(&rng, 9) : INFINITY;
        assignment_clear(&assignment);
        for (int c = 0; c < COLUMNS; c++)
            CHECK(assignment_add_column(&assignment));
        for (int r = 0; r < ROWS; r++)
            CHECK(assignment_add_row(&assignment, r) != UNASSIGNED);
        double total = 0;
        for (int c = 0; c < COLUMNS; c++)
            if (assignment.columns[c].row != UNASSIGNED)
                total += matrix[assignment.columns[c].row][c];
        CHECK_NEAR(total, least_cost(matrix, 0, 0), 0);
    }
    assignment_free(&assignment);
}
