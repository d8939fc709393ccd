/* Decimal commas and thousands marks. A number like 1,234 could be either, so the other numbers of
 * the file decide, and where they do not it is refused. */
#include "table/table.h"

#include <string.h>

/* The length of a thousands mark other than `.` and `,`: a space of any width, or an apostrophe. */
static size_t gap_bytes(const char *text, const char *end)
{
    static const char *const gaps[] = {
        " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99"};
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        size_t bytes = strlen(gaps[i]);
        if (bytes <= (size_t)(end - text) && !memcmp(text, gaps[i], bytes))
            return bytes;
    }
    return 0;
}

static size_t count_digits(const char *text, const char *end)
{
    size_t count = 0;
    while (text + count < end && text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

/* Rewrites the number at the start of the text, supposing that its decimal mark is `mark`.
 * What follows it, an exponent or a unit, is copied. False if it cannot be read so. */
static bool rewrite(const char *text, const char *end, char mark, struct plain_number *plain)
{
    char *out = plain->text;
    if (text < end && (*text == '-' || *text == '+'))
        *out++ = *text++;
    size_t digits = count_digits(text, end);
    bool may_group = digits >= 1 && digits <= 3 && *text != '0';
    out = mempcpy(out, text, digits);
    for (text += digits; may_group && text < end;) {
        size_t gap = *text == (mark == '.' ? ',' : '.') ? 1 : gap_bytes(text, end);
        if (!gap || count_digits(text + gap, end) != 3)
            break;
        out = mempcpy(out, text + gap, 3);
        text += gap + 3;
    }
    if (text < end && *text == mark) {
        *out++ = '.';
        text++;
    }
    for (; text < end; text++) {
        if (*text == '.' || *text == ',')
            return false;
        *out++ = *text;
    }
    *out = '\0';
    usec time;
    double number;
    return parse_number(plain->text, &number) || parse_seconds(plain->text, &time);
}

/* The decimal marks under which the text is a number, with what it then reads as. */
static unsigned readings(const char *text, size_t length, struct plain_number plain[2])
{
    if (length >= sizeof plain->text)
        return 0;
    return (rewrite(text, text + length, '.', &plain[0]) ? POINT_DECIMAL : 0) |
           (rewrite(text, text + length, ',', &plain[1]) ? COMMA_DECIMAL : 0);
}

static bool is_trimmed(char c)
{
    return c == ' ' || c == '"';
}

static unsigned evidence(const char *text, const char *end)
{
    while (text < end && is_trimmed(*text))
        text++;
    while (end > text && is_trimmed(end[-1]))
        end--;
    struct plain_number plain[2];
    unsigned marks = readings(text, (size_t)(end - text), plain);
    return marks == (POINT_DECIMAL | COMMA_DECIMAL) ? 0 : marks;
}

/* What the numeric columns show in this row, and in the rows that are already read in. */
static unsigned evidence_ahead(const struct table *table)
{
    unsigned marks = 0;
    for (int i = 0; i < table->column_count; i++)
        if (table->columns[i].numeric)
            marks |= evidence(table->cells[i].text, table->cells[i].text + table->cells[i].length);
    int column = 0;
    bool quoted = false;
    for (const char *start = table->stream->next, *at = start; at < table->stream->end; at++) {
        quoted ^= *at == '"';
        if (quoted || (*at != table->separator && *at != '\n' && *at != '\r'))
            continue;
        if (column < table->column_count && table->columns[column].numeric)
            marks |= evidence(start, at);
        column = *at == table->separator ? column + 1 : 0;
        start = at + 1;
    }
    return marks;
}

/* For a number that reads differently under the two marks; 0 if nothing decides. */
static unsigned choose_mark(struct table *table, const char *text)
{
    bool has_comma = strchr(text, ',');
    if (!table->decimal_marks && (has_comma || !table->assumed_line))
        table->decimal_marks = evidence_ahead(table);
    if (table->decimal_marks == POINT_DECIMAL || table->decimal_marks == COMMA_DECIMAL)
        return table->decimal_marks;
    if (has_comma || table->decimal_marks)
        return 0;
    if (!table->assumed_line)
        table->assumed_line = table->line;
    return POINT_DECIMAL;
}

const char *table_plain_number(struct table *table, int column, struct plain_number *room)
{
    const struct cell *cell = &table->cells[column];
    struct plain_number plain[2];
    unsigned mark = readings(cell->text, cell->length, plain);
    if (!mark)
        return cell->text;
    if (mark != (POINT_DECIMAL | COMMA_DECIMAL))
        table->decimal_marks |= mark;
    else if (strcmp(plain[0].text, plain[1].text) != 0)
        mark = choose_mark(table, cell->text);
    if (!mark) {
        table_record(table, column,
                     "\"%s\" is ambiguous: the mark could be a decimal or a thousands separator; "
                     "write %s or %s0",
                     escaped(cell->text).text, plain[strchr(cell->text, '.') != NULL].text,
                     plain[strchr(cell->text, '.') == NULL].text);
        return NULL;
    }
    if (mark == COMMA_DECIMAL && table->assumed_line) {
        table_record(table, column,
                     "\"%s\" has a decimal comma, which makes the point on line %zu ambiguous: it "
                     "could be a thousands separator; save the numbers without those",
                     escaped(cell->text).text, table->assumed_line);
        return NULL;
    }
    *room = plain[mark == COMMA_DECIMAL];
    return room->text;
}
