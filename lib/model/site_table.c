#include "model/site_table.h"

#include "base/format.h"

#include <string.h>

static size_t find_column(const struct site_table *table, const char *name)
{
    size_t column = 0;
    while (column < table->column_count && strcmp(table->columns[column], name) != 0)
        column++;
    return column;
}

size_t site_table_column(struct site_table *table, const char *name)
{
    size_t column = find_column(table, name);
    if (column < table->column_count)
        return column;
    const char *copy = arena_text(table->arena, name, strlen(name));
    if (copy && arena_reserve(table->arena, table->columns, table->column_capacity, column + 1))
        table->columns[table->column_count++] = copy;
    return column;
}

size_t site_table_add_row(struct site_table *table)
{
    table->changed = true;
    return arena_reserve(table->arena, table->rows, table->capacity, table->count + 1)
               ? table->count++
               : NO_ROW;
}

static const char *cell_at(const struct site_table *table, size_t row, size_t column)
{
    if (row >= table->count || column >= table->rows[row].capacity)
        return "";
    return table->rows[row].cells[column] ? table->rows[row].cells[column] : "";
}

static void put_at(struct site_table *table, size_t row, size_t column, const char *text)
{
    if (row >= table->count || column >= table->column_count)
        return;
    struct site_row *at = &table->rows[row];
    if (arena_reserve(table->arena, at->cells, at->capacity, table->column_count))
        at->cells[column] = *text ? arena_text(table->arena, text, strlen(text)) : NULL;
    table->changed = true;
}

const char *site_cell(const struct site_table *table, size_t row, const char *column)
{
    return cell_at(table, row, find_column(table, column));
}

size_t site_table_find(const struct site_table *table, const char *column, const char *text)
{
    size_t at = find_column(table, column);
    for (size_t row = 0; row < table->count; row++)
        if (!strcmp(cell_at(table, row, at), text))
            return row;
    return NO_ROW;
}

void site_put(struct site_table *table, size_t row, const char *column, const char *text)
{
    put_at(table, row, *text ? site_table_column(table, column) : find_column(table, column), text);
}

void site_put_number(struct site_table *table, size_t row, const char *column, double number)
{
    char text[FORMAT_BYTES + 1];
    *format_exact(text, number) = '\0';
    site_put(table, row, column, text);
}

void site_put_time(struct site_table *table, size_t row, const char *column, usec time)
{
    char text[FORMAT_BYTES + 1];
    *format_time(text, time == TIME_NEVER ? TIME_NONE : time) = '\0';
    site_put(table, row, column, text);
}

static bool holds_names(const char *column)
{
    static const char *const names[] = {"node",  "nodes",  "partition", "qos",
                                        "class", "entity", "user",      "reservation"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(column, names[i]))
            return true;
    return false;
}

/* A number is kept in plain form, since the file's decimal mark is known only while it is read. */
static bool copy_cell(struct site_table *table, size_t row, struct table *file, int column)
{
    const char *text = table_text(file, column), *name = table_column_name(file, column);
    double number;
    if (*text >= '0' && *text <= '9' && text[strspn(text, "0123456789:-")] && !holds_names(name) &&
        table_try_number(file, column, &number))
        site_put_number(table, row, name, number);
    else
        site_put(table, row, name, text);
    return !table_failed(file);
}

bool site_table_read(struct site_table *table, const struct table_schema *schema, struct diag *diag)
{
    struct table *file = table_open((struct table_source){.path = table->path}, schema, diag);
    if (!file)
        return false;
    for (int column = 0; column < table_column_count(file); column++)
        site_table_column(table, table_column_name(file, column));
    bool read = true;
    for (size_t row; read && table_next(file) && (row = site_table_add_row(table)) != NO_ROW;) {
        table->rows[row].line = table_line(file);
        for (int column = 0; read && column < table_column_count(file); column++)
            read = copy_cell(table, row, file, column);
    }
    read = read && !table_failed(file);
    table_close(file);
    table->changed = false;
    return read && (!table->arena->failed || fail_memory(diag));
}

void site_table_write(const struct site_table *table, struct writer *writer)
{
    for (size_t column = 0; column < table->column_count; column++)
        write_text(writer, table->columns[column]);
    write_end_row(writer);
    for (size_t row = 0; row < table->count; row++) {
        for (size_t column = 0; column < table->column_count; column++)
            write_text(writer, cell_at(table, row, column));
        write_end_row(writer);
    }
}
