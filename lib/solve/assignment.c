#include "solve/assignment.h"

#include <math.h>
#include <stdlib.h>

void assignment_clear(struct assignment *assignment)
{
    assignment->column_count = 0;
}

bool assignment_add_column(struct assignment *assignment)
{
    size_t count = assignment->column_count + 1;
    if (!array_reserve(assignment->columns, assignment->column_capacity, count) ||
        !array_reserve(assignment->cost, assignment->cost_capacity, count))
        return false;
    assignment->columns[assignment->column_count++] = (struct assignment_column){.row = UNASSIGNED};
    return true;
}

/* One step of Dijkstra's search: through the row of column `from`, or at the start through the new
 * row. Returns the nearest column not yet reached, a free one if there is a tie. */
static int32_t relax(struct assignment *assignment, int32_t row, int32_t from)
{
    struct assignment_column *columns = assignment->columns;
    const double *cost = assignment->cost;
    assignment->costs(assignment->context, row, assignment->cost);
    double base = from == UNASSIGNED ? 0 : columns[from].distance - cost[from] + columns[from].dual;
    double least = INFINITY;
    int32_t nearest = UNASSIGNED;
    for (int32_t c = 0; c < (int32_t)assignment->column_count; c++) {
        struct assignment_column *column = &columns[c];
        if (column->reached)
            continue;
        double distance = base + cost[c] - column->dual;
        if (distance < column->distance) {
            column->distance = distance;
            column->via = from;
        }
        if (column->distance < least ||
            (column->distance == least && nearest != UNASSIGNED && column->row == UNASSIGNED &&
             columns[nearest].row != UNASSIGNED)) {
            least = column->distance;
            nearest = c;
        }
    }
    return nearest;
}

int32_t assignment_add_row(struct assignment *assignment, int32_t row)
{
    struct assignment_column *columns = assignment->columns;
    for (size_t c = 0; c < assignment->column_count; c++) {
        columns[c].distance = INFINITY;
        columns[c].reached = false;
    }
    int32_t end = relax(assignment, row, UNASSIGNED);
    while (end != UNASSIGNED && columns[end].row != UNASSIGNED) {
        columns[end].reached = true;
        end = relax(assignment, columns[end].row, end);
    }
    if (end == UNASSIGNED)
        return UNASSIGNED;
    for (size_t c = 0; c < assignment->column_count; c++)
        if (columns[c].reached)
            columns[c].dual -= columns[end].distance - columns[c].distance;
    for (int32_t c = end; c != UNASSIGNED; c = columns[c].via)
        columns[c].row = columns[c].via == UNASSIGNED ? row : columns[columns[c].via].row;
    return end;
}

void assignment_free(struct assignment *assignment)
{
    mem_free(assignment->columns);
    mem_free(assignment->cost);
}
