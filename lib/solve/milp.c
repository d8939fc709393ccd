/* Builds a struct milp. milp_glpk.c solves it. */
#include "solve/milp.h"

int milp_column(struct milp *milp, double cost, double most, bool whole)
{
    if (!array_reserve(milp->columns, milp->column_capacity, milp->column_count + 1))
        return !(milp->failed = true);
    milp->columns[milp->column_count] = (struct milp_column){cost, most, 0, whole};
    return (int)milp->column_count++;
}

int milp_row(struct milp *milp, double least, double most)
{
    if (!array_reserve(milp->rows, milp->row_capacity, milp->row_count + 1))
        return !(milp->failed = true);
    milp->rows[milp->row_count] = (struct milp_row){least, most};
    return (int)milp->row_count++;
}

void milp_entry(struct milp *milp, int row, int column, double value)
{
    if (array_reserve(milp->entries, milp->entry_capacity, milp->entry_count + 1))
        milp->entries[milp->entry_count++] = (struct milp_entry){row, column, value};
    else
        milp->failed = true;
}

void milp_free(struct milp *milp)
{
    mem_free(milp->columns);
    mem_free(milp->rows);
    mem_free(milp->entries);
    *milp = (struct milp){0};
}
