/* Reads the shapes of a jobs table: its columns nodes and gpus_per_node.
 *
 * Some logs use `nodes` for the names of the nodes that a job ran on. The column gives shapes only
 * if all its cells are numbers, so its errors wait until the last row has been read. */
#ifndef MODEL_JOB_SHAPES_H
#define MODEL_JOB_SHAPES_H

#include "model/jobs.h"

struct shape_reader {
    struct table *table;
    int nodes_column, per_node_column; /* or NO_COLUMN */
    bool has_numbers;                  /* some cell of `nodes` is a number */
    size_t name_line;                  /* the first line where it is none, or 0 */
    size_t problem_line;               /* the first line where the number is wrong, or 0 */
    char problem[160];                 /* what is wrong there */
};

void shape_reader_start(struct shape_reader *reader, struct table *table);
/* Sets the shape of the current row's request, whose GPUs have been read. */
MUST_USE bool shape_reader_row(struct shape_reader *reader, struct job_request *request);
/* Reports an error in `nodes`, or takes that column's shapes out of the jobs if it holds names. */
MUST_USE bool shape_reader_finish(const struct shape_reader *reader, struct jobs *jobs,
                                  struct diag *diag);

#endif
