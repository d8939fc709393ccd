/* A small table held as text, so that its cells can be changed before a loader reads it. */
#ifndef MODEL_SITE_TABLE_H
#define MODEL_SITE_TABLE_H

#include "base/arena.h"
#include "table/reader.h"
#include "table/writer.h"

#define NO_ROW SIZE_MAX

/* Everything lives in `arena`. A change that runs out of memory does nothing and leaves
 * arena->failed set, so a caller checks once, after all its changes. */
struct site_table {
    struct arena *arena;
    const char *path; /* for messages */
    const char **columns;
    size_t column_count, column_capacity;
    struct site_row {
        const char **cells; /* by column; NULL is empty */
        size_t capacity;
        size_t line; /* in the file; 0 for a row that was added */
    } * rows;
    size_t count, capacity;
    bool changed; /* since it was read */
};

/* Adds the columns and rows of the file at table->path. */
MUST_USE bool site_table_read(struct site_table *table, const struct table_schema *schema,
                              struct diag *diag);
void site_table_write(const struct site_table *table, struct writer *writer);

/* The column's position. It is added if the table lacks it. */
size_t site_table_column(struct site_table *table, const char *name);
size_t site_table_add_row(struct site_table *table);
/* The first row with this text in the column, or NO_ROW. */
size_t site_table_find(const struct site_table *table, const char *column, const char *text);

/* "" for an empty cell and for a column that the table lacks. */
const char *site_cell(const struct site_table *table, size_t row, const char *column);
void site_put(struct site_table *table, size_t row, const char *column, const char *text);
/* NaN makes the cell empty. */
void site_put_number(struct site_table *table, size_t row, const char *column, double number);
/* TIME_NONE and TIME_NEVER make the cell empty. */
void site_put_time(struct site_table *table, size_t row, const char *column, usec time);

#endif
