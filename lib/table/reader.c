#include "table/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Past this much input, the rows still to come are counted before more memory is spent on them. */
#define LOOK_AHEAD_BYTES ((size_t)256 << 20)
#define MAX_SKIPPED_LINES 20000000

static struct table *new_table(const struct table_schema *schema, struct diag *diag)
{
    struct table *table = mem_calloc(1, sizeof *table);
    if (!table) {
        (void)fail_memory(diag);
        return NULL;
    }
    table->schema = *schema;
    csv_init(&table->parser, CSV_STRICT);
    csv_set_blk_size(&table->parser, 1 << 16);
    return table;
}

struct table *table_open(struct table_source source, const struct table_schema *schema,
                         struct diag *diag)
{
    struct table *table = new_table(schema, diag);
    if (!table)
        return NULL;
    table->stream = &table->own_stream;
    if (stream_open(table->stream, source, diag) && stream_expect_text(table->stream) &&
        table_read_header(table))
        return table;
    table_close(table);
    return NULL;
}

struct table *table_on_stream(struct stream *stream, const struct table_schema *schema)
{
    struct table *table = new_table(schema, stream->diag);
    if (!table)
        return NULL;
    table->stream = stream;
    if (table_read_header(table))
        return table;
    table_close(table);
    return NULL;
}

void table_close(struct table *table)
{
    if (!table)
        return;
    if (table->stream == &table->own_stream)
        stream_close(table->stream);
    csv_free(&table->parser);
    mem_free(table->cells);
    mem_free(table->unquoted);
    arena_free(&table->arena);
    mem_free(table);
}

const char *table_name(const struct table *table)
{
    return table->stream->name;
}

int table_column_count(const struct table *table)
{
    return table->column_count;
}

const char *table_column_name(const struct table *table, int column)
{
    return table->columns[column].name;
}

const char *table_column_as_typed(const struct table *table, int column)
{
    return table->columns[column].typed;
}

bool table_failed(const struct table *table)
{
    return table->stream->failed;
}

size_t table_line(const struct table *table)
{
    return table->line;
}

const char *table_text(const struct table *table, int column)
{
    return column == NO_COLUMN ? "" : table->cells[column].text;
}

size_t table_text_length(const struct table *table, int column)
{
    return column == NO_COLUMN ? 0 : table->cells[column].length;
}

void table_record(struct table *table, int column, const char *format, ...)
{
    char text[sizeof table->stream->diag->error];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (column == NO_COLUMN)
        stream_record(table->stream, table->line, "%s", text);
    else
        stream_record(table->stream, table->line, "%s: %s",
                      escaped(table->columns[column].name).text, text);
}

void table_warn(struct table *table, int column, const char *format, ...)
{
    if (table->columns[column].warned)
        return;
    table->columns[column].warned = true;
    char text[sizeof table->stream->diag->error];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    diag_warn(table->stream->diag, "%s:%zu: %s: %s", table_name(table), table->line,
              escaped(table->columns[column].name).text, text);
}

/* As when two tables were joined with cat. */
static bool repeats_header(const struct table *table)
{
    if (!table->has_header || table->cell_count < (size_t)table->column_count)
        return false;
    for (int i = 0; i < table->column_count; i++)
        if (!column_names_match(table->cells[i].text, table->columns[i].name))
            return false;
    return true;
}

static bool refuse_width(struct table *table)
{
    bool too_many = table->cell_count > (size_t)table->column_count;
    return table_fail(table, NO_COLUMN, "%s row: expected %d fields, got %zu%s",
                      too_many ? "long" : "short", table->column_count, table->cell_count,
                      too_many ? "; a field that holds the separator needs quotes" : "");
}

static bool refuse_size(struct table *table)
{
    return table_fail(table, NO_COLUMN, "more than the limit of %s rows in a %s table%s",
                      escaped_count(table->schema.max_rows).text, table->schema.what,
                      table->rows <= table->schema.max_rows ? ", counting those that follow" : "");
}

static bool look_ahead(struct table *table)
{
    size_t limit = table->schema.max_rows;
    if (!limit || table->looked_ahead ||
        (table->rows < limit / 10 && table->stream->bytes_read < LOOK_AHEAD_BYTES))
        return true;
    table->looked_ahead = true;
    return !stream_exceeds(table->stream, limit - table->rows) || refuse_size(table);
}

/* Points out the guesses that the whole of the table leaves in doubt. */
static void warn_at_end(struct table *table)
{
    struct diag *diag = table->stream->diag;
    if (table->hash_rows && table->hash_rows < table->rows)
        diag_warn(diag, "%s:%zu: this row is read as data; a comment has a space after its #",
                  table_name(table), table->hash_line);
    if (table->assumed_line && !table->decimal_marks && table->separator == ';')
        diag_warn(diag,
                  "%s:%zu: the point in a number such as 1.234 is read as a decimal mark; if it "
                  "marks thousands, save the numbers without it",
                  table_name(table), table->assumed_line);
}

bool table_next(struct table *table)
{
    size_t length;
    for (char *line; look_ahead(table) && (line = stream_line(table->stream, &length));) {
        table->line = table->stream->line;
        table->cell_count = 0;
        bool has_hash = *line == '#';
        if (!is_remark(line) && !table_split(table, line, length))
            return false;
        size_t filled = table->cell_count, width = (size_t)table->column_count;
        while (filled && !table->cells[filled - 1].length)
            filled--;
        if (filled && !repeats_header(table)) {
            if (table->cell_count < width || filled > width)
                return refuse_width(table);
            if (has_hash && !table->hash_rows++)
                table->hash_line = table->line;
            return ++table->rows <= table->schema.max_rows || !table->schema.max_rows ||
                   refuse_size(table);
        }
        if (++table->skipped_lines > MAX_SKIPPED_LINES + table->rows)
            return table_fail(table, NO_COLUMN, "more than the limit of 20,000,000 blank rows");
    }
    if (!table_failed(table))
        warn_at_end(table);
    return false;
}
