/* What a format's file works with: its input, the account of its rows, and where they go. */
#ifndef IMPORT_FORMAT_H
#define IMPORT_FORMAT_H

#include "base/parse.h"
#include "trace/import/import.h"
#include "trace/import/job_sink.h"
#include "trace/import/node_sink.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SAMPLE_LINES = 100 };

/* The start of the input, by which its format is detected. The last line may be cut short. */
struct sample {
    const char *text;                /* up to 64 KiB */
    const char *lines[SAMPLE_LINES]; /* its first lines that are not blank */
    size_t line_count;               /* of `lines`; at least 1 */
};

/* One import in progress. A format fills one of `jobs`, `nodes` and `rows`. */
struct import {
    const struct import_options *options; /* the user's flags */
    const struct format *format;          /* of the input */
    struct import_account *account;       /* counts the rows */
    struct diag *diag;                    /* receives errors and warnings */
    struct sample sample;                 /* the start of the input */
    struct stream *stream;                /* the input */
    size_t line;                          /* where the current row starts */
    struct date_parser dates;             /* for import_time */
    struct job_sink jobs;                 /* collects a jobs table */
    struct node_sink nodes;               /* collects a cluster table */
    struct writer *rows; /* takes any other table, header and all; count its rows in `account` */
    struct arena arena;  /* freed when the import ends */
};

/* Records an error at the current row, and is false. */
#define import_fail(import, ...) stream_fail((import)->stream, (import)->line, __VA_ARGS__)

/* Counts the current row as skipped, for a reason that completes "N rows that ...". Returns true.
 */
bool import_skip(struct import *import, const char *reason);
/* Counts the current row, which is kept, under a remark of the same form. Returns true. */
bool import_note(struct import *import, const char *remark);
/* Takes back one import_note of that remark. */
void import_retract_note(struct import *import, const char *remark);

/* Reasons and remarks that several formats give. */
#define NEVER_STARTED "never started"
#define STILL_RUNNING "had not ended"
#define CUT_AT_UNTIL "had not ended, and count up to --until"
#define OTHER_CLUSTER "are of another cluster than --cluster"
#define MIG_SLICES "have MIG slices; each slice counts as one GPU"

/* Whether a row of that cluster is wanted. NULL or "" is a row that names no cluster. */
bool import_wants_cluster(const struct import *import, const char *cluster);
/* What --gpus-per-node says of a node in these partitions, which are split by commas; else 0. */
double import_gpus_per_node(const struct import *import, const char *partitions);

/* The GPUs that a number of processors stands for, by --procs-per-gpu. */
double import_processors_as_gpus(const struct import *import, double processors);

/* Opens a file as text, unpacking gzip. Close the stream whether or not this succeeds. */
MUST_USE bool import_open(struct stream *stream, struct table_source source, struct diag *diag);

/* Fills import->sample from the start of the stream. Empty or binary input is an error. */
MUST_USE bool import_take_sample(struct import *import);
/* The first of the sample's lines that passes the test, or NULL. */
const char *sample_find_line(const struct sample *sample, bool (*test)(const char *line));
/* The next line that is not blank; NULL at the end and on an error. */
char *import_line(struct import *import);
/* Cuts the line at each `separator`, or for NULL at runs of blanks. Stores up to `most` pieces, and
 * returns how many there are. */
size_t split_line(char *line, const char *separator, char **pieces, size_t most);
/* The number of pieces that split_line would find. */
size_t count_fields(const char *line, const char *separator);
/* Removes the spaces around the text in place, and returns its new start. */
char *trim_spaces(char *text);
/* Whether the text begins with the prefix. */
static inline bool starts_with(const char *text, const char *prefix)
{
    /* strncmp reads many bytes at once, and so waits if the text has just been copied bytewise. */
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return !*prefix;
}

/* Reads the current row of a table. at[i] is the column of the i-th name of the schema, counting
 * the required and then the optional ones. */
typedef bool row_reader(struct import *import, struct table *table, const int *at, void *context);
/* Reads the input as a table, and calls `read_row` for each row. */
MUST_USE bool import_table(struct import *import, const struct table_schema *schema,
                           row_reader *read_row, void *context);
/* Calls import_table with the format's own columns as the required ones. */
MUST_USE bool import_columns(struct import *import, const char *const *optional,
                             row_reader *read_row);
/* Warns of the table's columns that are not among the `count` in `at`, nor named in `ignored`. */
void import_warn_of_unread(struct import *import, const struct table *table, const int *at,
                           size_t count, const char *const *ignored);

/* In the next functions `name` is the field's name, for messages, and empty text leaves the value
 * as it was. */

/* Reads a number of at least 0. */
MUST_USE bool import_number(struct import *import, const char *name, const char *text,
                            double *number);
/* Reads a length of time. */
MUST_USE bool import_duration(struct import *import, const char *name, const char *text,
                              usec *duration);
/* Reads a date, or seconds since 1970. `None` and `Unknown` count as empty. */
MUST_USE bool import_time(struct import *import, const char *name, const char *text, usec *time);
/* For a format whose times are dates: refuses the count of days that a spreadsheet makes of one. */
MUST_USE bool import_not_serial(struct import *import, const char *name, const char *text);

#endif
