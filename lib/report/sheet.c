#include "report/sheet.h"

#include "base/parse.h"
#include "base/suggest.h"

#include <stdlib.h>
#include <string.h>

enum { GUTTER = 2 };

static bool add_row(struct sheet *sheet, size_t line, const struct table *table)
{
    size_t first = line * (size_t)sheet->columns;
    if (!array_reserve(sheet->cells, sheet->capacity, first + (size_t)sheet->columns))
        return false;
    for (int column = 0; column < sheet->columns; column++) {
        const char *text = line ? table_text(table, column) : table_column_name(table, column);
        sheet->cells[first + (size_t)column] = arena_text(&sheet->arena, text, strlen(text));
    }
    return !sheet->arena.failed;
}

bool sheet_read(struct sheet *sheet, struct table_source source, const struct table_schema *schema,
                struct diag *diag)
{
    *sheet = (struct sheet){0};
    struct table *table = table_open(source, schema, diag);
    if (!table)
        return false;
    sheet->columns = table_column_count(table);
    bool kept = add_row(sheet, 0, table);
    while (kept && table_next(table))
        kept = add_row(sheet, ++sheet->rows, table);
    bool failed = table_failed(table);
    table_close(table);
    return kept ? !failed : fail_memory(diag);
}

void sheet_free(struct sheet *sheet)
{
    free(sheet->cells);
    arena_free(&sheet->arena);
}

int sheet_column(const struct sheet *sheet, const char *name)
{
    for (int column = 0; column < sheet->columns; column++)
        if (column_names_match(sheet_name(sheet, column), name))
            return column;
    return NO_COLUMN;
}

void sheet_move(struct sheet *sheet, int column, int place)
{
    for (size_t line = 0; line <= sheet->rows; line++) {
        const char **row = sheet->cells + line * (size_t)sheet->columns, *moved = row[column];
        memmove(row + place + 1, row + place, (size_t)(column - place) * sizeof *row);
        row[place] = moved;
    }
}

static int find_name(const struct sheet *sheet, const char *name, struct diag *diag)
{
    int found = sheet_column(sheet, name);
    if (found != NO_COLUMN)
        return found;
    struct suggestion suggestion = {.typed = name};
    for (int column = 0; column < sheet->columns; column++)
        suggestion_offer(&suggestion, sheet_name(sheet, column));
    diag_record(diag, FAILURE_USAGE, "--columns: there is no \"%s\"; did you mean \"%s\"?",
                escaped(name).text, escaped(suggestion.nearest).text);
    return NO_COLUMN;
}

static bool list_kept_columns(const struct sheet *sheet, int labels, const char *const *names,
                              size_t count, int kept[MAX_COLUMNS], size_t *kept_count,
                              struct diag *diag)
{
    bool is_kept[MAX_COLUMNS] = {false};
    *kept_count = 0;
    for (size_t i = 0; i < (size_t)labels + count; i++) {
        int column = i < (size_t)labels ? (int)i : find_name(sheet, names[i - labels], diag);
        if (column == NO_COLUMN)
            return false;
        if (!is_kept[column])
            kept[(*kept_count)++] = column;
        is_kept[column] = true;
    }
    return true;
}

bool sheet_select(struct sheet *sheet, int labels, const char *const *names, size_t count,
                  struct diag *diag)
{
    int kept[MAX_COLUMNS];
    size_t width;
    if (!list_kept_columns(sheet, labels, names, count, kept, &width, diag))
        return false;
    for (size_t line = 0; line <= sheet->rows; line++) {
        const char *row[MAX_COLUMNS];
        for (size_t i = 0; i < width; i++)
            row[i] = sheet->cells[line * (size_t)sheet->columns + (size_t)kept[i]];
        memcpy(sheet->cells + line * width, row, width * sizeof *row);
    }
    sheet->columns = (int)width;
    return true;
}

void sheet_write(const struct sheet *sheet, struct writer *writer)
{
    const char **cell = sheet->cells;
    for (size_t line = 0; line <= sheet->rows; line++) {
        for (int column = 0; column < sheet->columns; column++)
            write_text(writer, *cell++);
        write_end_row(writer);
    }
}

bool sheet_column_is_empty(const struct sheet *sheet, int column)
{
    for (size_t row = 0; row < sheet->rows; row++)
        if (*sheet_cell(sheet, row, column))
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

static const char *shown_cell(const struct sheet *sheet, size_t line, int column, int labels,
                              char buffer[static 32])
{
    const char *cell = sheet->cells[line * (size_t)sheet->columns + (size_t)column];
    return line && column >= labels ? rounded_figure(cell, buffer) : cell;
}

static int column_width(const struct sheet *sheet, int column, int labels)
{
    if (sheet_column_is_empty(sheet, column))
        return 0;
    int widest = 0;
    char buffer[32];
    for (size_t line = 0; line <= sheet->rows; line++) {
        int width = text_width(shown_cell(sheet, line, column, labels, buffer));
        widest = width > widest ? width : widest;
    }
    return widest + GUTTER;
}

/* One line of the labels and the columns from `first` to before `end`. */
static void align_line(const struct sheet *sheet, size_t line, int labels, int first, int end,
                       const int *widths, FILE *out)
{
    int owed = 0; /* blanks, written only if something follows */
    for (int column = 0; column < end; column++) {
        if ((column >= labels && column < first) || !widths[column])
            continue;
        char buffer[32];
        const char *text = shown_cell(sheet, line, column, labels, buffer);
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

void sheet_align(const struct sheet *sheet, int labels, int width, FILE *out)
{
    int widths[MAX_COLUMNS] = {0}, label_width = 0;
    for (int column = 0; column < sheet->columns; column++) {
        widths[column] = column_width(sheet, column, labels);
        label_width += column < labels ? widths[column] : 0;
    }
    int first = labels;
    do {
        int end = first, used = label_width;
        while (end < sheet->columns &&
               (used == label_width || !widths[end] || used + widths[end] - GUTTER <= width))
            used += widths[end++];
        if (first > labels)
            fputc('\n', out);
        for (size_t line = 0; line <= sheet->rows; line++)
            align_line(sheet, line, labels, first, end, widths, out);
        first = end;
    } while (first < sheet->columns);
}
