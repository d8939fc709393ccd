/* The revised simplex method. The basis is factored afresh at each pivot: the columns of a master
 * program are nearly parallel, and an updated inverse would lose the digits that tell them apart.
 */
#include "solve/master.h"

#include "solve/vectors.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_GAIN 1e-12
#define LEAST_PIVOT 1e-10
#define WEIGHT_SLACK 1e-13
#define NO_VARIABLE INT32_MAX

void master_reset(struct master *master, int rows, const double *limit)
{
    master->rows = rows;
    master->columns = 0;
    for (int r = 0; r < rows; r++) {
        master->limit[r] = master->weight[r] = limit[r];
        master->basic[r] = -1 - r;
        master->order[r] = r;
        master->dual[r] = 0;
        for (int i = 0; i < rows; i++)
            master->factors[r * rows + i] = r == i;
    }
}

bool master_add(struct master *master, const double *entries, double value)
{
    size_t rows = (size_t)master->rows, start = master->columns * (rows + 1);
    if (!array_reserve(master->cells, master->cell_capacity, start + rows + 1))
        return false;
    for (size_t r = 0; r < rows; r++)
        master->cells[start + r] = entries[r];
    master->cells[start + rows] = value;
    master->columns++;
    return true;
}

void master_free(struct master *master)
{
    mem_free(master->cells);
}

/* The functions from here on take the number of rows as `n`. */
INLINED const double *column_of(const struct master *master, int n, int column)
{
    return master->cells + (size_t)column * (size_t)(n + 1);
}

INLINED double entry(const struct master *master, int n, int variable, int row)
{
    return variable >= 0 ? column_of(master, n, variable)[row] : row == -1 - variable;
}

INLINED void swap_rows(struct master *master, int n, int a, int b)
{
    int row = master->order[a];
    master->order[a] = master->order[b];
    master->order[b] = row;
    for (int i = 0; i < n; i++) {
        double cell = master->factors[a * n + i];
        master->factors[a * n + i] = master->factors[b * n + i];
        master->factors[b * n + i] = cell;
    }
}

/* The diagonal holds the inverses of U's. */
INLINED bool factor(struct master *master, int n)
{
    double *lu = master->factors;
    for (int r = 0; r < n; r++) {
        master->order[r] = r;
        for (int i = 0; i < n; i++)
            lu[r * n + i] = entry(master, n, master->basic[i], r);
    }
    for (int i = 0; i < n; i++) {
        int best = i;
        for (int r = i + 1; r < n; r++)
            if (fabs(lu[r * n + i]) > fabs(lu[best * n + i]))
                best = r;
        if (!(fabs(lu[best * n + i]) > 1e-200))
            return false;
        if (best != i)
            swap_rows(master, n, i, best);
        lu[i * n + i] = 1 / lu[i * n + i];
        for (int r = i + 1; r < n; r++) {
            double multiple = lu[r * n + i] *= lu[i * n + i];
            for (int j = i + 1; multiple != 0 && j < n; j++)
                lu[r * n + j] -= multiple * lu[i * n + j];
        }
    }
    return true;
}

/* Writes `column` as a sum of the basic columns. */
INLINED void express(const struct master *master, int n, const double *column, double *parts)
{
    const double *lu = master->factors;
    for (int r = 0; r < n; r++) {
        double sum = column[master->order[r]];
        for (int i = 0; i < r; i++)
            sum -= lu[r * n + i] * parts[i];
        parts[r] = sum;
    }
    for (int r = n - 1; r >= 0; r--) {
        double sum = parts[r];
        for (int i = r + 1; i < n; i++)
            sum -= lu[r * n + i] * parts[i];
        parts[r] = sum * lu[r * n + r];
    }
}

INLINED void find_duals(struct master *master, int n)
{
    const double *lu = master->factors;
    double y[MASTER_ROWS];
    for (int i = 0; i < n; i++) {
        double sum = entry(master, n, master->basic[i], n);
        for (int r = 0; r < i; r++)
            sum -= lu[r * n + i] * y[r];
        y[i] = sum * lu[i * n + i];
    }
    for (int i = n; i-- > 0;) {
        for (int r = i + 1; r < n; r++)
            y[i] -= lu[r * n + i] * y[r];
        master->dual[master->order[i]] = y[i];
    }
}

INLINED bool is_basic(const struct master *master, int n, int variable)
{
    for (int i = 0; i < n; i++)
        if (master->basic[i] == variable)
            return true;
    return false;
}

/* The variable that gains most, or the first that gains at all, which cannot cycle. */
INLINED int entering(const struct master *master, int n, bool first)
{
    int best = NO_VARIABLE;
    double most = LEAST_GAIN;
    for (int variable = -n; variable < master->columns; variable++) {
        double gain;
        if (variable < 0) {
            gain = -master->dual[-1 - variable];
        } else {
            const double *column = column_of(master, n, variable);
            gain = column[n];
            for (int r = 0; r < n; r++)
                gain -= master->dual[r] * column[r];
        }
        if (gain > most && !is_basic(master, n, variable)) {
            if (first)
                return variable;
            best = variable;
            most = gain;
        }
    }
    return best;
}

/* Harris's test: of the weights that reach 0 about first, the one with the largest pivot. */
INLINED int leaving(const struct master *master, int n, const double *parts, bool first)
{
    double step = INFINITY;
    for (int i = 0; i < n; i++)
        if (parts[i] > LEAST_PIVOT && master->weight[i] + WEIGHT_SLACK < step * parts[i])
            step = (master->weight[i] + WEIGHT_SLACK) / parts[i];
    int best = -1;
    for (int i = 0; i < n; i++)
        if (parts[i] > LEAST_PIVOT && master->weight[i] <= step * parts[i] &&
            (best < 0 || (first ? master->basic[i] < master->basic[best] : parts[i] > parts[best])))
            best = i;
    return best;
}

INLINED bool pivot_to_optimum(struct master *master, int n)
{
    int patience = 20 + 5 * n;
    for (int pivots = 0; pivots < 10 * patience; pivots++) {
        int variable = entering(master, n, pivots > patience);
        if (variable == NO_VARIABLE)
            return true;
        double column[MASTER_ROWS], parts[MASTER_ROWS];
        for (int r = 0; r < n; r++)
            column[r] = entry(master, n, variable, r);
        express(master, n, column, parts);
        int position = leaving(master, n, parts, pivots > patience);
        if (position < 0)
            return false;
        master->basic[position] = variable;
        if (!factor(master, n))
            return false;
        express(master, n, master->limit, master->weight);
        for (int i = 0; i < n; i++)
            if (master->weight[i] < 0)
                master->weight[i] = 0;
        find_duals(master, n);
    }
    return false;
}

/* The commonest sizes have code of their own, in which the compiler unrolls the loops. */
bool master_solve(struct master *master)
{
    if (master->rows == 2)
        return pivot_to_optimum(master, 2);
    if (master->rows == 3)
        return pivot_to_optimum(master, 3);
    return pivot_to_optimum(master, master->rows);
}
