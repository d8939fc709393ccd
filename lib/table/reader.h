/* Reads a table as people save it (gpusched-tables(5)), row by row, with columns found by name.
 *
 *     while (table_next(table))
 *         if (!table_number(table, column, POSITIVE, &weight)) ...
 *     if (table_failed(table)) ...
 *
 * Every error names file, line and cause, and goes to the diag given at opening. */
#ifndef TABLE_READER_H
#define TABLE_READER_H

#include "base/diag.h"
#include "base/usec.h"
#include "table/stream.h"

#define MAX_COLUMNS 4096
#define MAX_FIELD_BYTES (1 << 20)
#define NO_COLUMN (-1)

/* What a reader expects of a table. Each list of names ends with NULL. */
struct table_schema {
    const char *what;            /* "jobs", for messages */
    const char *const *required; /* the columns that must exist; they also identify the header */
    size_t max_rows;             /* 0: no limit */
    /* Other known columns, or NULL. A column that looks like a slip for one gets a warning. */
    const char *const *optional;
    const char *const *headerless; /* the columns of a file that has no header line, or NULL */
    char separator;                /* between the cells of such a file */
};

struct table;

/* Opens a table and reads up to its header. Empty input and a missing required column are errors,
 * and give NULL. */
struct table *table_open(struct table_source source, const struct table_schema *schema,
                         struct diag *diag);
/* Opens a table on a stream of text, which must outlive the table. NULL on an error. */
struct table *table_on_stream(struct stream *stream, const struct table_schema *schema);
/* The separator at which the line has all the required columns, or 0. */
char table_header_separator(const char *line, const char *const *required);
/* Frees the table. NULL is allowed. */
void table_close(struct table *table);

/* The table's path, or "stdin". */
const char *table_name(const struct table *table);
/* The number of columns in the header. */
int table_column_count(const struct table *table);
/* A column's name as the schema spells it, else in lower case. */
const char *table_column_name(const struct table *table, int column);
/* A column's name as the file spells it. */
const char *table_column_as_typed(const struct table *table, int column);
/* The index of the column of that name, or NO_COLUMN. */
int table_column(const struct table *table, const char *name);
/* Whether two names are equal but for case and the choice of space, `-` or `_`. */
bool column_names_match(const char *a, const char *b);

/* Moves to the next row. False at the end and on an error. */
MUST_USE bool table_next(struct table *table);
/* Whether an error has been recorded. */
bool table_failed(const struct table *table);
/* The line on which the current row starts, from 1. */
size_t table_line(const struct table *table);

/* A cell as UTF-8 without its formula guard, valid until the next row. "" for NO_COLUMN. */
const char *table_text(const struct table *table, int column);
/* The length of table_text. */
size_t table_text_length(const struct table *table, int column);
/* Whether the cell is empty, or holds a tool's word for a missing value, such as NA or NULL. */
bool table_is_missing(const struct table *table, int column);

/* What a numeric cell may hold. */
enum cell_rule {
    ANY_SIGN = 0,
    NON_NEGATIVE = 1,
    POSITIVE = 2,
    REQUIRED = 4, /* add to one of the above: a missing value is an error */
};

/* In the next four functions a missing value or NO_COLUMN leaves the result as it was, so set the
 * default first. */

/* Reads a number. */
MUST_USE bool table_number(struct table *table, int column, unsigned rule, double *number);
/* Reads a whole number. */
MUST_USE bool table_integer(struct table *table, int column, unsigned rule, int64_t *integer);
/* Reads a length of time, up to MAX_SPAN. */
MUST_USE bool table_duration(struct table *table, int column, unsigned rule, usec *duration);
/* Reads a point in time: a length of time from 0, or a date as the time since 1970. Dates and small
 * lengths of time in one table are an error. */
MUST_USE bool table_time(struct table *table, int column, unsigned rule, usec *time);

/* Reads a number, and leaves the wording of the error to the caller unless it is ambiguous. */
MUST_USE bool table_try_number(struct table *table, int column, double *number);

/* Records "FILE:LINE: COLUMN: ..." for the current row, without the column for NO_COLUMN. */
void table_record(struct table *table, int column, const char *format, ...) PRINTF_LIKE(3, 4);
/* Calls table_record and is false, for `return table_fail(...)`. */
#define table_fail(...) (table_record(__VA_ARGS__), diag_false())
/* Warns in the same form, at most once for each column. */
void table_warn(struct table *table, int column, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
