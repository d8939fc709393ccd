/* Takes the place of the files that call GLPK, in a build without it (mk/glpk.mk). */
#include "solve/lp_glpk.h"
#include "solve/milp.h"

#include <stdio.h>

#define NO_GLPK                                                                                    \
    "needs GLPK, and this gpusched was built without it (install libglpk-dev and build again)"

enum solve_status lp_glpk_solve(struct lp_glpk *program_lp, const struct program *program,
                                bool whole, struct water_filling *water_filling,
                                struct solution *solution)
{
    (void)water_filling, (void)solution;
    const char *cause = whole             ? "--solver glpk"
                        : program->beside ? "pairs=yes"
                                          : "a program with weights or rates this far apart";
    snprintf(program_lp->call.message, sizeof program_lp->call.message, "%s " NO_GLPK, cause);
    return SOLVE_FAILED;
}

void lp_glpk_free(struct lp_glpk *program_lp)
{
    (void)program_lp;
}

bool milp_solve(struct milp *milp, int nodes, struct diag *diag)
{
    (void)milp, (void)nodes;
    return fail(diag, "this policy's integer or linear program " NO_GLPK);
}
