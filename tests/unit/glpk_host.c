/* The solvers inside a program that uses GLPK itself. */
#include "../support/check.h"

#include "solve/milp.h"
#include "solve/program.h"

#include <glpk.h>

static int count_output(void *count, const char *text)
{
    (void)text;
    ++*(int *)count;
    return 1;
}

/* Two jobs on one GPU get half each. With one type too few, GLPK is given a bad matrix. */
static enum solve_status solve_two_jobs(int type_count)
{
    struct job_class class = {(double[]){1, 1}, 3, .count = 2, .gpus = 1, .slope = 1};
    struct program program = {GOAL_LEVELS, type_count, {0.5, 0.5}, &class, .class_count = 1};
    struct solver *solver = solver_create(true);
    struct diag diag = {0};
    struct solution *solution;
    enum solve_status status = solve(solver, &program, &solution, &diag);
    if (status == SOLVED)
        CHECK_NEAR(solution->rate[0], 0.5, 1e-9);
    solver_free(solver);
    return status;
}

TEST(the_host_keeps_its_problem_and_its_hook)
{
    int lines = 0, blocks_before, blocks_after;
    glp_prob *own = glp_create_prob();
    glp_add_rows(own, 7);
    glp_term_hook(count_output, &lines);
    glp_mem_usage(&blocks_before, NULL, NULL, NULL);

    CHECK_EQUAL(solve_two_jobs(2), SOLVED);
    CHECK_EQUAL(solve_two_jobs(1), SOLVE_FAILED);
    struct milp milp = {0};
    struct diag diag = {0};
    int row = milp_row(&milp, 0, 7);
    milp_entry(&milp, row, milp_column(&milp, -1, 10, true), 2);
    CHECK_OK(milp_solve(&milp, 10, &diag), &diag);
    CHECK_NEAR(milp.columns[0].value, 3, 1e-9);
    milp_free(&milp);

    glp_mem_usage(&blocks_after, NULL, NULL, NULL);
    CHECK_EQUAL(blocks_after, blocks_before);
    CHECK_EQUAL(glp_get_num_rows(own), 7);
    CHECK_EQUAL(lines, 0);
    glp_printf("the host's own\n");
    CHECK_EQUAL(lines, 1);
    glp_free_env();
}

TEST(no_environment_is_left_where_there_was_none)
{
    CHECK_EQUAL(solve_two_jobs(2), SOLVED);
    CHECK_EQUAL(glp_free_env(), 1);
}
