/* Solves a struct milp with GLPK. */
#include "solve/milp.h"

#include "solve/glpk_call.h"

#include <glpk.h>
#include <math.h>
#include <stdlib.h>

/* How near a value must be to an integer. Rounding it must not add a millionth of a GPU to a row.
 */
#define WHOLE_TOLERANCE 1e-9

struct attempt {
    struct milp *milp;
    int nodes_left;
    bool relaxed, solved;
};

static int bound_kind(double least, double most)
{
    if (isinf(least))
        return isinf(most) ? GLP_FR : GLP_UP;
    return isinf(most) ? GLP_LO : least == most ? GLP_FX : GLP_DB;
}

static glp_prob *build(const struct milp *milp)
{
    glp_prob *lp = glp_create_prob();
    int count = (int)milp->entry_count;
    glp_add_cols(lp, (int)milp->column_count);
    glp_add_rows(lp, (int)milp->row_count);
    for (int c = 0; c < (int)milp->column_count; c++) {
        const struct milp_column *column = &milp->columns[c];
        glp_set_obj_coef(lp, c + 1, column->cost);
        glp_set_col_bnds(lp, c + 1, bound_kind(0, column->most), 0, column->most);
        glp_set_col_kind(lp, c + 1, column->whole ? GLP_IV : GLP_CV);
    }
    for (int r = 0; r < (int)milp->row_count; r++)
        glp_set_row_bnds(lp, r + 1, bound_kind(milp->rows[r].least, milp->rows[r].most),
                         milp->rows[r].least, milp->rows[r].most);
    int *rows = glp_alloc(count + 1, sizeof *rows),
        *columns = glp_alloc(count + 1, sizeof *columns);
    double *values = glp_alloc(count + 1, sizeof *values);
    for (int e = 0; e < count; e++) {
        rows[e + 1] = milp->entries[e].row + 1;
        columns[e + 1] = milp->entries[e].column + 1;
        values[e + 1] = milp->entries[e].value;
    }
    glp_load_matrix(lp, count, rows, columns, values);
    return lp;
}

static void watch(glp_tree *tree, void *context)
{
    struct attempt *attempt = context;
    if (glp_ios_reason(tree) != GLP_ISELECT)
        return;
    attempt->milp->bound =
        fmax(attempt->milp->bound, glp_ios_node_bound(tree, glp_ios_best_node(tree)));
    if (--attempt->nodes_left < 0)
        glp_ios_terminate(tree);
}

static void branch(struct attempt *attempt, glp_prob *lp)
{
    struct milp *milp = attempt->milp;
    glp_iocp options;
    glp_init_iocp(&options);
    options.msg_lev = GLP_MSG_OFF;
    options.tol_int = WHOLE_TOLERANCE;
    options.cb_func = watch;
    options.cb_info = attempt;
    int error = glp_intopt(lp, &options), status = glp_mip_status(lp);
    milp->found = status == GLP_OPT || status == GLP_FEAS;
    if (!error)
        milp->bound = milp->found ? glp_mip_obj_val(lp) : INFINITY;
    else if (milp->found)
        milp->bound = fmin(milp->bound, glp_mip_obj_val(lp));
    for (size_t c = 0; milp->found && c < milp->column_count; c++)
        milp->columns[c].value = glp_mip_col_val(lp, (int)c + 1);
}

static void solve(void *context)
{
    struct attempt *attempt = context;
    struct milp *milp = attempt->milp;
    glp_prob *lp = build(milp);
    glp_smcp options;
    glp_init_smcp(&options);
    options.msg_lev = GLP_MSG_OFF;
    options.it_lim = 100000 + 100 * (int)milp->row_count;
    glp_scale_prob(lp, GLP_SF_AUTO);
    int error = glp_simplex(lp, &options), status = glp_get_status(lp);
    attempt->solved = !error && (status == GLP_OPT || status == GLP_NOFEAS);
    milp->found = attempt->solved && status == GLP_OPT;
    milp->bound = milp->found ? glp_get_obj_val(lp) : INFINITY;
    for (size_t c = 0; milp->found && c < milp->column_count; c++)
        milp->columns[c].value = glp_get_col_prim(lp, (int)c + 1);
    if (milp->found && !attempt->relaxed)
        branch(attempt, lp);
}

bool milp_solve(struct milp *milp, int nodes, struct diag *diag)
{
    struct attempt attempt = {milp, nodes, !nodes, false};
    struct glpk_call call;
    if (milp->failed)
        return fail_memory(diag);
    if (!milp->column_count || !milp->row_count) {
        milp->found = true;
        milp->bound = 0;
        return true;
    }
    if (!glpk_call_run(&call, solve, &attempt))
        return fail(diag, "GLPK failed: %s", call.message);
    return attempt.solved || fail(diag, "GLPK could not solve a relaxation");
}
