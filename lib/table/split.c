/* From lines to cells. libcsv parses every row that has a quoted cell. The other rows need no
 * parsing, so they are cut where they lie. */
#include "table/table.h"

#include "table/quoting.h"
#include "table/words.h"

#include <string.h>

static bool make_room(struct table *table, size_t length)
{
    if (length > MAX_FIELD_BYTES)
        return table_fail(table, NO_COLUMN, "field %zu is longer than the limit of 1 MiB",
                          table->cell_count + 1);
    if (table->cell_count == MAX_COLUMNS)
        return table_fail(table, NO_COLUMN, "more than the limit of 4,096 columns");
    if (!array_reserve(table->cells, table->cell_capacity, table->cell_count + 1))
        return table_fail(table, NO_COLUMN, "out of memory");
    return true;
}

static inline bool add_cell(struct table *table, char *text, size_t length)
{
    bool fits = length <= MAX_FIELD_BYTES && table->cell_count < table->cell_capacity &&
                table->cell_count < MAX_COLUMNS;
    if (!fits && !make_room(table, length))
        return false;
    bool guarded = *text == '\'' && has_formula_guard(text);
    table->cells[table->cell_count++] = (struct cell){text + guarded, length - guarded};
    return true;
}

static bool is_padding(char c, char separator)
{
    return (c == ' ' || c == '\t') && c != separator;
}

static bool has_quoted_cell(const char *line, size_t length, char separator)
{
    for (const char *quote = memchr(line, '"', length); quote; quote = strchr(quote + 1, '"')) {
        const char *start = quote;
        while (start > line && is_padding(start[-1], separator))
            start--;
        if (start == line || start[-1] == separator)
            return true;
    }
    return false;
}

static bool cut_in_place(struct table *table, char *line, size_t length)
{
    const char separator = table->separator;
    for (char *end = line + length, *start = line, *stop; start <= end; start = stop + 1) {
        *end = separator;
        while (is_padding(*start, separator))
            start++;
        for (stop = start; *stop != separator;)
            stop++;
        char *last = stop;
        while (last > start && is_padding(last[-1], separator))
            last--;
        *last = '\0';
        if (!add_cell(table, start, (size_t)(last - start)))
            return false;
    }
    return true;
}

/* A bit for each byte from `low` to `high` among the first `length` of the text, but at most 64. */
static inline uint64_t bytes_within(const char *text, size_t length, unsigned char low,
                                    unsigned char high)
{
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < LINE_PADDING; at += sizeof(text_block))
        bits |= true_bytes((text_block)(block_at(text + at) - low <= (unsigned char)(high - low)))
                << at;
    return length < LINE_PADDING ? bits & ~(UINT64_MAX << length) : bits;
}

/* Whether the line is short, and has none of the bytes that pad, quote or guard a cell. Those are
 * all at or below the apostrophe. */
static bool is_bare(const char *line, size_t length)
{
    for (size_t at = 0; at < length; at += LINE_PADDING)
        if (bytes_within(line + at, length - at, 0, '\''))
            return false;
    return length < MAX_COLUMNS;
}

/* As cut_in_place, for a bare line. */
static void cut_bare(struct table *table, char *line, size_t length)
{
    struct cell *cell = table->cells;
    char *start = line;
    unsigned char separator = (unsigned char)table->separator;
    for (size_t at = 0; at < length; at += LINE_PADDING)
        for (uint64_t bits = bytes_within(line + at, length - at, separator, separator); bits;
             bits &= bits - 1) {
            char *stop = line + at + __builtin_ctzll(bits);
            *stop = '\0';
            *cell++ = (struct cell){start, (size_t)(stop - start)};
            start = stop + 1;
        }
    line[length] = '\0';
    *cell++ = (struct cell){start, (size_t)(line + length - start)};
    table->cell_count = (size_t)(cell - table->cells);
}

static void on_field(void *text, size_t length, void *context)
{
    struct table *table = context;
    size_t used = table->unquoted_bytes;
    if (!array_reserve(table->unquoted, table->unquoted_capacity, used + length + 1)) {
        table_record(table, NO_COLUMN, "out of memory");
        return;
    }
    if (length)
        memcpy(table->unquoted + used, text, length);
    table->unquoted[used + length] = '\0';
    table->unquoted_bytes += length + 1;
}

static void on_row_end(int terminator, void *context)
{
    (void)terminator;
    ((struct table *)context)->row_ended = true;
}

static bool feed(struct table *table, const char *text, size_t length)
{
    if (csv_parse(&table->parser, text, length, on_field, on_row_end, table) == length)
        return !table_failed(table);
    if (csv_error(&table->parser) != CSV_EPARSE)
        return table_fail(table, NO_COLUMN, "out of memory");
    if (table->stream->line > table->line)
        return table_fail(table, NO_COLUMN, "a quote is not closed, or is misplaced on line %zu",
                          table->stream->line);
    return table_fail(table, NO_COLUMN,
                      "a quote is misplaced: quote the whole field, and double the quotes in it");
}

static int is_space_only(unsigned char c)
{
    return c == ' ';
}

static bool parse_quoted(struct table *table, const char *line, size_t length)
{
    csv_set_delim(&table->parser, (unsigned char)table->separator);
    csv_set_space_func(&table->parser, table->separator == '\t' ? is_space_only : NULL);
    table->unquoted_bytes = 0;
    table->row_ended = false;
    while (feed(table, line, length) && feed(table, "\n", 1) && !table->row_ended) {
        if (csv_get_buffer_size(&table->parser) > 2 * (size_t)MAX_FIELD_BYTES ||
            table->unquoted_bytes > MAX_LINE_BYTES)
            return table_fail(
                table, NO_COLUMN,
                "a quote is not closed, or a field is longer than the limit of 1 MiB");
        line = stream_line(table->stream, &length);
        if (!line)
            return table_fail(table, NO_COLUMN, "a quote is not closed");
    }
    for (size_t at = 0; at < table->unquoted_bytes && !table_failed(table); at += length + 1) {
        length = strlen(table->unquoted + at);
        add_cell(table, table->unquoted + at, length);
    }
    return !table_failed(table);
}

bool table_split(struct table *table, char *line, size_t length)
{
    table->line = table->stream->line;
    table->cell_count = 0;
    if (is_bare(line, length) && array_reserve(table->cells, table->cell_capacity, length + 1)) {
        cut_bare(table, line, length);
        return true;
    }
    return has_quoted_cell(line, length, table->separator) ? parse_quoted(table, line, length)
                                                           : cut_in_place(table, line, length);
}
