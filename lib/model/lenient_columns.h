/* Reads the columns of a jobs table whose names other logs use in other senses: nodes,
 * gpus_per_node, span_types, exclusive, suspended_time and cancel_time.
 *
 * Such a column has its effect only if all its cells make sense. Otherwise it passes through like
 * any unknown column, with a warning that names the first cell at fault. */
#ifndef MODEL_LENIENT_COLUMNS_H
#define MODEL_LENIENT_COLUMNS_H

#include "base/parse.h"
#include "model/jobs.h"

/* The first cell that made no sense. */
struct cell_problem {
    size_t line;        /* 0 if there is none */
    const char *column; /* its column's name */
    char text[240];     /* what is wrong with it */
};

struct lenient_columns {
    struct table *table;                                      /* the table that is being read */
    int nodes, per_node, spans, exclusive, suspended, cancel; /* the columns, or NO_COLUMN */
    bool has_node_counts;                                     /* some cell of `nodes` is a number */
    size_t node_name_line;                 /* the first line where it is none, or 0 */
    struct cell_problem nodes_problem;     /* a number in `nodes` that is no shape */
    struct cell_problem per_node_problem;  /* in gpus_per_node */
    struct cell_problem spans_problem;     /* in span_types */
    struct cell_problem exclusive_problem; /* in exclusive */
    struct cell_problem suspended_problem; /* in suspended_time */
    struct cell_problem cancel_problem;    /* in cancel_time */
    struct date_parser dates;              /* for cancel_time */
    usec *suspensions;                     /* each job's suspended_time, if there is that column */
    size_t suspension_count;               /* of `suspensions` */
    size_t suspension_capacity;            /* of `suspensions` */
};

/* Finds the columns in the table's header. */
void lenient_start(struct lenient_columns *self, struct table *table);
/* Sets the shape and the flags of the current row's request, whose GPUs have been read. */
void lenient_read_request(struct lenient_columns *self, struct job_request *request);
/* The current row's suspended_time, or TIME_NONE if its cell is empty or holds no duration. */
usec lenient_read_suspension(struct lenient_columns *self);
/* The current row's cancel_time, or TIME_NONE if its cell is empty or holds no time. */
usec lenient_read_cancel_time(struct lenient_columns *self);
/* Notes those two times of the current row's job. False when out of memory. */
MUST_USE bool lenient_add_job(struct lenient_columns *self, const struct job_spec *spec,
                              usec suspension, usec cancel_time);
/* After the last row: lengthens the suspended jobs, and takes back the effect of each column with a
 * problem. If `strict`, a problem is an error instead. */
MUST_USE bool lenient_finish(const struct lenient_columns *self, struct jobs *jobs, bool strict,
                             struct diag *diag);
/* Frees what reading has allocated. */
void lenient_free(struct lenient_columns *self);

#endif
