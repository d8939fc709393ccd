#include "report/text_table.h"

#include "base/parse.h"
#include "base/suggest.h"

#include <stdlib.h>
#include <string.h>

enum { GUTTER = 2 };

/* Names are in lower case, but for those in Slurm's spelling, such as PriorityWeightAge. */
static const char *heading(const struct table *table, int column)
{
    const char *typed = table_column_as_typed(table, column);
    for (const char *at = typed; *at; at++)
        if (at[0] >= 'a' && at[0] <= 'z' && at[1] >= 'A' && at[1] <= 'Z')
            return typed;
    return table_column_name(table, column);
}

static bool add_row(struct text_table *text_table, size_t line, const struct table *table)
{
    size_t first = line * (size_t)text_table->columns;
    if (!array_reserve(text_table->cells, text_table->capacity,
                       first + (size_t)text_table->columns))
        return false;
    for (int column = 0; column < text_table->columns; column++) {
        const char *text = line ? table_text(table, column) : heading(table, column);
        text_table->cells[first + (size_t)column] =
            arena_text(&text_table->arena, text, strlen(text));
    }
    return !text_table->arena.failed;
}

bool text_table_read(struct text_table *text_table, struct table_source source,
                     const struct table_schema *schema, struct diag *diag)
{
    *text_table = (struct text_table){0};
    struct table *table = table_open(source, schema, diag);
    if (!table)
        return false;
    text_table->columns = table_column_count(table);
    bool kept = add_row(text_table, 0, table);
    while (kept && table_next(table))
        kept = add_row(text_table, ++text_table->rows, table);
    bool failed = table_failed(table);
    table_close(table);
    return kept ? !failed : fail_memory(diag);
}

void text_table_free(struct text_table *text_table)
{
    mem_free(text_table->cells);
    arena_free(&text_table->arena);
}

int text_table_column(const struct text_table *text_table, const char *name)
{
    for (int column = 0; column < text_table->columns; column++)
        if (column_names_match(text_table_name(text_table, column), name))
            return column;
    return NO_COLUMN;
}

void text_table_move(struct text_table *text_table, int column, int place)
{
    for (size_t line = 0; line <= text_table->rows; line++) {
        const char **row = text_table->cells + line * (size_t)text_table->columns,
                   *moved = row[column];
        memmove(row + place + 1, row + place, (size_t)(column - place) * sizeof *row);
        row[place] = moved;
    }
}

static int find_name(const struct text_table *text_table, const char *name, struct diag *diag)
{
    int found = text_table_column(text_table, name);
    if (found != NO_COLUMN)
        return found;
    struct suggestion suggestion = {.typed = name};
    for (int column = 0; column < text_table->columns; column++)
        suggestion_offer(&suggestion, text_table_name(text_table, column));
    diag_record(diag, FAILURE_USAGE, "--columns: there is no \"%s\"; did you mean \"%s\"?",
                escaped(name).text, escaped(suggestion.nearest).text);
    return NO_COLUMN;
}

static bool list_kept_columns(const struct text_table *text_table, int labels,
                              const char *const *names, size_t count, int kept[MAX_COLUMNS],
                              size_t *kept_count, struct diag *diag)
{
    bool is_kept[MAX_COLUMNS] = {false};
    *kept_count = 0;
    for (size_t i = 0; i < (size_t)labels + count; i++) {
        int column = i < (size_t)labels ? (int)i : find_name(text_table, names[i - labels], diag);
        if (column == NO_COLUMN)
            return false;
        if (!is_kept[column])
            kept[(*kept_count)++] = column;
        is_kept[column] = true;
    }
    return true;
}

bool text_table_select(struct text_table *text_table, int labels, const char *const *names,
                       size_t count, struct diag *diag)
{
    int kept[MAX_COLUMNS];
    size_t width;
    if (!list_kept_columns(text_table, labels, names, count, kept, &width, diag))
        return false;
    for (size_t line = 0; line <= text_table->rows; line++) {
        const char *row[MAX_COLUMNS];
        for (size_t i = 0; i < width; i++)
            row[i] = text_table->cells[line * (size_t)text_table->columns + (size_t)kept[i]];
        memcpy(text_table->cells + line * width, row, width * sizeof *row);
    }
    text_table->columns = (int)width;
    return true;
}

void text_table_write(const struct text_table *text_table, struct writer *writer)
{
    const char **cell = text_table->cells;
    for (size_t line = 0; line <= text_table->rows; line++) {
        for (int column = 0; column < text_table->columns; column++)
            write_text(writer, *cell++);
        write_end_row(writer);
    }
}

bool text_table_column_is_empty(const struct text_table *text_table, int column)
{
    for (size_t row = 0; row < text_table->rows; row++)
        if (*text_table_cell(text_table, row, column))
            return false;
    return true;
}

const char *rounded_figure(const char *cell, char buffer[static 32])
{
    double number;
    if (!strchr(cell, '.') || !parse_number(cell, &number) || fabs(number) > 1e15)
        return cell;
    double size = fabs(number);
    snprintf(buffer, 32, "%.*f", size >= 1000 ? 0 : size >= 100 ? 1 : size >= 10 ? 2 : 3, number);
    return buffer;
}

/* In characters, which is right for all but the wide ones. */
static int text_width(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static const char *shown_cell(const struct text_table *text_table, size_t line, int column,
                              int labels, char buffer[static 32])
{
    const char *cell = text_table->cells[line * (size_t)text_table->columns + (size_t)column];
    return line && column >= labels ? rounded_figure(cell, buffer) : cell;
}

static int column_width(const struct text_table *text_table, int column, int labels)
{
    if (text_table_column_is_empty(text_table, column))
        return 0;
    int widest = 0;
    char buffer[32];
    for (size_t line = 0; line <= text_table->rows; line++) {
        int width = text_width(shown_cell(text_table, line, column, labels, buffer));
        widest = width > widest ? width : widest;
    }
    return widest + GUTTER;
}

/* One line of the labels and the columns from `first` to before `end`. */
static void align_line(const struct text_table *text_table, size_t line, int labels, int first,
                       int end, const int *widths, FILE *out)
{
    int owed = 0; /* blanks, written only if something follows */
    for (int column = 0; column < end; column++) {
        if ((column >= labels && column < first) || !widths[column])
            continue;
        char buffer[32];
        const char *text = shown_cell(text_table, line, column, labels, buffer);
        int blanks = widths[column] - GUTTER - text_width(text);
        owed += column < labels ? 0 : blanks;
        if (*text) {
            fprintf(out, "%*s", owed, "");
            owed = 0;
        }
        for (; *text; text++) /* a name must not be able to steer the terminal */
            fputc((unsigned char)*text < ' ' || *text == 0x7f ? '?' : *text, out);
        owed += GUTTER + (column < labels ? blanks : 0);
    }
    fputc('\n', out);
}

void text_table_align(const struct text_table *text_table, int labels, int width, FILE *out)
{
    int widths[MAX_COLUMNS] = {0}, label_width = 0;
    for (int column = 0; column < text_table->columns; column++) {
        widths[column] = column_width(text_table, column, labels);
        label_width += column < labels ? widths[column] : 0;
    }
    int first = labels;
    do {
        int end = first, used = label_width;
        while (end < text_table->columns &&
               (used == label_width || !widths[end] || used + widths[end] - GUTTER <= width))
            used += widths[end++];
        if (first > labels)
            fputc('\n', out);
        for (size_t line = 0; line <= text_table->rows; line++)
            align_line(text_table, line, labels, first, end, widths, out);
        first = end;
    } while (first < text_table->columns);
}
