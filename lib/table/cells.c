/* Cells as numbers and times. */
#include "table/table.h"

#include "table/dates.h"

#include <string.h>

/* A date after this is a real one, and a number of seconds below it is no date. */
#define EARLIEST_REAL_DATE (3652 * DAY)

static __attribute__((noinline)) bool is_word_for_missing(const char *text)
{
    static const char *const words[] = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "\\N"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!strcmp(text, words[i]))
            return true;
    return false;
}

bool table_is_missing(const struct table *table, int column)
{
    static const bool starts_word[256] = {
        ['N'] = true, ['n'] = true, ['#'] = true, ['<'] = true, ['\\'] = true};
    const char *text = table_text(table, column);
    return !*text || (starts_word[(unsigned char)*text] && table->cells[column].length <= 4 &&
                      is_word_for_missing(text));
}

static bool obeys(unsigned rule, double value)
{
    return rule & POSITIVE ? value > 0 : !(rule & NON_NEGATIVE) || value >= 0;
}

static bool refuse(struct table *table, int column, unsigned rule, const char *noun)
{
    return table_fail(
        table, column, "expected a %s%s%s, got \"%s\"", rule & POSITIVE ? "positive " : "", noun,
        rule & NON_NEGATIVE ? " of at least 0" : "", escaped(table_text(table, column)).text);
}

static bool accept_empty(struct table *table, int column, unsigned rule, const char *noun)
{
    return !(rule & REQUIRED) || refuse(table, column, rule, noun);
}

/* Whether nothing suggests that the cell's point could mark thousands. With commas between the
 * cells, only the first number such as 1.234 needs a look at the others. */
static inline bool point_is_decimal(const struct table *table, int column)
{
    if (table->decimal_marks || table->separator != ',')
        return table->decimal_marks == POINT_DECIMAL;
    const struct cell *cell = &table->cells[column];
    return cell->length < 5 || cell->text[cell->length - 4] != '.' || table->assumed_line;
}

static bool is_plain(const struct table *table, int column)
{
    const char *text = table->cells[column].text;
    bool takes_point = point_is_decimal(table, column);
    while ((*text >= '0' && *text <= '9') || (*text == '.' && takes_point))
        text++;
    return !*text;
}

/* The cell, if it may be handed to the parsers as it is, as nearly all may; else "". */
static inline const char *unmarked_text(struct table *table, int column)
{
    const char *text = column == NO_COLUMN ? "" : table->cells[column].text;
    if (*text < '0' || *text > '9' || !point_is_decimal(table, column))
        return "";
    table->columns[column].numeric = true;
    return text;
}

/* NULL on an error. */
static const char *number_text(struct table *table, int column, struct plain_number *room)
{
    const char *text = table->cells[column].text;
    table->columns[column].numeric = true;
    return is_plain(table, column) ? text : table_plain_number(table, column, room);
}

bool table_try_number(struct table *table, int column, double *number)
{
    if (column == NO_COLUMN)
        return false;
    if (parse_number(unmarked_text(table, column), number))
        return true;
    struct plain_number room;
    const char *text = number_text(table, column, &room);
    return text && parse_number(text, number);
}

bool table_number(struct table *table, int column, unsigned rule, double *number)
{
    if (parse_number(unmarked_text(table, column), number) && obeys(rule, *number))
        return true;
    if (table_is_missing(table, column))
        return accept_empty(table, column, rule, "number");
    return (table_try_number(table, column, number) && obeys(rule, *number)) ||
           refuse(table, column, rule, "number");
}

bool table_integer(struct table *table, int column, unsigned rule, int64_t *integer)
{
    if (table_is_missing(table, column))
        return accept_empty(table, column, rule, "whole number");
    struct plain_number room;
    const char *text = number_text(table, column, &room);
    return text && ((parse_integer(text, integer) && obeys(rule, (double)*integer)) ||
                    refuse(table, column, rule, "whole number"));
}

static bool refuse_span(struct table *table, int column)
{
    return table_fail(table, column, "\"%s\" is past the limit of a 100-year span",
                      escaped(table_text(table, column)).text);
}

/* For text that is no time: a huge number has a cause of its own. */
static bool refuse_time(struct table *table, int column, unsigned rule, const char *text,
                        const char *forms)
{
    double number;
    if (!parse_number(text, &number))
        return refuse(table, column, ANY_SIGN, forms);
    return number > 1 ? refuse_span(table, column) : refuse(table, column, rule, "time");
}

bool table_duration(struct table *table, int column, unsigned rule, usec *duration)
{
    if (parse_plain_seconds(unmarked_text(table, column), duration) && *duration > 0 &&
        *duration <= MAX_SPAN)
        return true;
    if (table_is_missing(table, column))
        return accept_empty(table, column, rule, "time");
    struct plain_number room;
    const char *text = number_text(table, column, &room);
    if (!text)
        return false;
    rule |= rule & POSITIVE ? 0 : NON_NEGATIVE;
    if (!parse_seconds(text, duration))
        return refuse_time(table, column, rule, text, "time such as 90, 2h or 1-02:03:04");
    if (!obeys(rule, (double)*duration))
        return refuse(table, column, rule, "time");
    return *duration <= MAX_SPAN || refuse_span(table, column);
}

/* Refuses a table in which some times are dates and others count from the start of the trace. */
static bool check_clock(struct table *table, int column, usec time, bool is_date)
{
    if (is_date != (time >= EARLIEST_REAL_DATE))
        return true;
    struct time_cell *first = is_date ? &table->first_date : &table->first_offset;
    if (first->line)
        return true;
    *first = (struct time_cell){table->line, column, time};
    const struct time_cell *other = is_date ? &table->first_offset : &table->first_date;
    /* A 0 in a column of its own is the beginning of time, as in an outage from 0 to a date. */
    return !other->line || (!table->first_offset.time && other->column != column) ||
           table_fail(table, column,
                      "\"%s\" is %s, but %s on line %zu is %s; write all times as dates, or all as "
                      "seconds from the start",
                      escaped(table_text(table, column)).text, is_date ? "a date" : "no date",
                      escaped(table->columns[other->column].name).text, other->line,
                      is_date ? "not" : "one");
}

/* Whether a time such as 08:00 could be hours and minutes as well as minutes and seconds. */
static bool is_ambiguous_clock(const char *text, usec time)
{
    size_t digits = strspn(text, "0123456789");
    return text[digits] == ':' && strlen(text + digits) == 3 && time > 0 && time < SECOND * 24 * 60;
}

/* For a cell that is not plain seconds. */
static bool read_written_time(struct table *table, int column, unsigned rule, usec *time)
{
    const char *text = table->cells[column].text;
    /* 31.01.2025 passes for plain, so dates are tried again below. */
    enum date_result date = is_plain(table, column)
                                ? DATE_INVALID
                                : stream_date(table->stream, &table->dates, text, time);
    bool is_offset = false;
    struct plain_number room;
    if (date == DATE_INVALID) {
        text = number_text(table, column, &room);
        if (!text)
            return false;
        is_offset = parse_seconds(text, time);
        date = is_offset ? DATE_OK : date_parser_read(&table->dates, text, time);
    }
    if (date == DATE_AMBIGUOUS)
        return table_fail(table, column,
                          "the date \"%s\" is ambiguous: day or month could be first; write it as "
                          "YYYY-MM-DD",
                          escaped(text).text);
    if (date == DATE_INVALID)
        return refuse_time(table, column, rule, text, "time such as 90, 2h or 2025-01-31T09:00:00");
    if (is_offset && is_ambiguous_clock(text, *time))
        return table_fail(table, column,
                          "\"%s\" is ambiguous: write %s:00 for a time of day, or 00:%s for "
                          "minutes and seconds",
                          text, text, text);
    return (obeys(rule, (double)*time) || refuse(table, column, rule, "time")) &&
           check_clock(table, column, *time, !is_offset);
}

bool table_time(struct table *table, int column, unsigned rule, usec *time)
{
    if (parse_plain_seconds(unmarked_text(table, column), time) && obeys(rule, (double)*time))
        return table->first_offset.line || check_clock(table, column, *time, false);
    return table_is_missing(table, column) ? accept_empty(table, column, rule, "time")
                                           : read_written_time(table, column, rule, time);
}
