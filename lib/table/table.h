/* The state that the parts of the table reader share. Private to lib/table. */
#ifndef TABLE_TABLE_H
#define TABLE_TABLE_H

#include "base/arena.h"
#include "base/parse.h"
#include "table/reader.h"

#include <csv.h>
#include <string.h>

/* One cell of the current row. */
struct cell {
    char *text;    /* NUL-terminated, without quotes and padding */
    size_t length; /* of `text` */
};

/* One column of the header. */
struct column {
    const char *name;  /* as the schema spells it, else in lower case */
    const char *typed; /* as the file spells it */
    bool numeric;      /* it has been read as a number or a time */
    bool warned;       /* table_warn has spoken of it */
};

/* A time that was read and where it stood, for a later message. */
struct time_cell {
    size_t line; /* 0 if there has been no such cell */
    int column;  /* its index in the header */
    usec time;   /* its value */
};

/* Which of `.` and `,` the numbers of a file have shown to be its decimal mark. */
enum { POINT_DECIMAL = 1, COMMA_DECIMAL = 2 };

/* A table that is being read. */
struct table {
    struct stream *stream;      /* `own_stream`, or the caller's */
    struct stream own_stream;   /* used by table_open */
    struct table_schema schema; /* what the caller expects */
    char separator;             /* between cells */
    struct column *columns;     /* in the file's order */
    int column_count;           /* of `columns` */
    bool has_header;            /* false if the schema supplied the names */

    struct cell *cells;   /* of the current row */
    size_t cell_count;    /* of `cells` */
    size_t cell_capacity; /* of `cells` */
    size_t line;          /* where the current row starts */
    size_t rows;          /* returned so far */
    size_t skipped_lines; /* blank rows, comments and repeated headers so far */
    size_t hash_rows;     /* rows that begin with `#` and are no comments */
    size_t hash_line;     /* where the first of them starts */
    bool looked_ahead;    /* the rows still to come have been counted against the limit */

    struct csv_parser parser; /* for rows with quoted cells */
    char *unquoted;           /* the cells of such a row, each with its NUL */
    size_t unquoted_bytes;    /* used of `unquoted` */
    size_t unquoted_capacity; /* of `unquoted` */
    bool row_ended;           /* the parser has reached the end of the row */

    unsigned decimal_marks;        /* POINT_DECIMAL and COMMA_DECIMAL, as seen so far */
    size_t assumed_line;           /* where a number like 1.234 was first taken for a decimal */
    struct date_parser dates;      /* for the cells that are dates */
    struct time_cell first_date;   /* the first time that was written as a date */
    struct time_cell first_offset; /* the first time that was too small to be a date */
    struct arena arena;            /* holds the columns and their names */
};

/* Whether the line is a comment, a code fence, or the end mark of DOS. */
static inline bool is_remark(const char *line)
{
    return (line[0] == '#' && line[1] == ' ') || (line[0] == '`' && !strcmp(line, "```")) ||
           (line[0] == '\x1a' && !line[1]);
}

/* Makes `cells` of the row that starts with `line`, reading on while a quote is open. */
MUST_USE bool table_split(struct table *table, char *line, size_t length);
/* Finds the header line and the separator, and sets `columns`. */
MUST_USE bool table_read_header(struct table *table);

/* Room for a number in plain form. */
struct plain_number {
    char text[64]; /* NUL-terminated */
};
/* The cell with a decimal point and without thousands marks, if it is a number with other marks;
 * else the cell itself. NULL, with the error recorded, if it could mean two things. */
const char *table_plain_number(struct table *table, int column, struct plain_number *room);

#endif
