/* sacct's output as rows of fields, whichever way it was laid out. */
#ifndef IMPORT_SACCT_ROWS_H
#define IMPORT_SACCT_ROWS_H

#include "trace/import/slurm.h"

/* The fields that are read. Those of free text come last, from JOB_NAME on. */
enum sacct_field {
    JOB_ID,
    JOB_ID_RAW,
    USER,
    ACCOUNT,
    PARTITION,
    QOS,
    STATE,
    SUBMIT,
    ELIGIBLE,
    START,
    END,
    ELAPSED,
    ELAPSED_RAW,
    SUSPENDED,
    TIME_LIMIT,
    TIME_LIMIT_RAW,
    ALLOC_TRES,
    REQ_TRES,
    ALLOC_GRES,
    REQ_GRES,
    NODES,
    PRIORITY,
    CLUSTER,
    NODE_LIST,
    RESERVATION,
    EXCLUSIVE,
    JOB_NAME,
    CONSTRAINTS,
    SUBMIT_LINE,
    SACCT_FIELDS,
};
/* Their names in a header, in that order, then NULL. */
extern const char *const sacct_field_names[];

/* One row of the log. */
struct sacct_row {
    const char *fields[SACCT_FIELDS]; /* NULL where the log has no such column */
    bool fixed_width;                 /* so a field that ends in `+` was cut */
};

/* Whether the input starts with a header of sacct, or with rows of a known layout. */
bool sacct_detect(const struct sample *sample);

/* Receives one row, whose fields are valid during the call. */
typedef bool sacct_row_reader(struct import *import, const struct sacct_row *row, void *context);
/* Finds the layout of the input, and calls `read_row` for each of its rows. */
MUST_USE bool sacct_read_rows(struct import *import, sacct_row_reader *read_row, void *context);

#endif
