/* A small table held in memory as text, to be shown or charted. */
#ifndef REPORT_TEXT_TABLE_H
#define REPORT_TEXT_TABLE_H

#include "base/arena.h"
#include "table/reader.h"
#include "table/writer.h"

#include <stdio.h>

struct text_table {
    const char **cells; /* the header, then row after row */
    size_t rows;        /* not counting the header */
    size_t capacity;    /* of `cells` */
    int columns;
    struct arena arena;
};

/* Reads a whole table. Call text_table_free even after a failure. */
MUST_USE bool text_table_read(struct text_table *text_table, struct table_source source,
                              const struct table_schema *schema, struct diag *diag);
void text_table_free(struct text_table *text_table);

/* Returns a column's name. */
static inline const char *text_table_name(const struct text_table *text_table, int column)
{
    return text_table->cells[column];
}

static inline const char *text_table_cell(const struct text_table *text_table, size_t row,
                                          int column)
{
    return text_table->cells[(row + 1) * (size_t)text_table->columns + (size_t)column];
}

/* Replaces a cell. The text is not copied. */
static inline void text_table_set(struct text_table *text_table, size_t row, int column,
                                  const char *text)
{
    text_table->cells[(row + 1) * (size_t)text_table->columns + (size_t)column] = text;
}

/* Returns the index of the named column, or NO_COLUMN. */
int text_table_column(const struct text_table *text_table, const char *name);

/* Moves a column to an earlier place; those in between shift right. */
void text_table_move(struct text_table *text_table, int column, int place);
/* Keeps the first `labels` columns, and then the named ones in that order. */
MUST_USE bool text_table_select(struct text_table *text_table, int labels, const char *const *names,
                                size_t count, struct diag *diag);
void text_table_write(const struct text_table *text_table, struct writer *writer);

bool text_table_column_is_empty(const struct text_table *text_table, int column);
/* Rounds a numeric cell for reading, to four digits or to a whole number if that has more. */
const char *rounded_figure(const char *cell, char buffer[static 32]);

/* Prints the table in aligned columns, without the empty ones. The first `labels` columns name the
 * rows and the rest are figures; where those pass `width`, they go on below with the labels
 * repeated. */
void text_table_align(const struct text_table *text_table, int labels, int width, FILE *out);

#endif
