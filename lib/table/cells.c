/* Cells as numbers and times. */
#include "table/table.h"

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

/* Whether nothing suggests that a point could mark thousands. */
static bool point_is_decimal(const struct table *table)
{
    return table->decimal_marks == POINT_DECIMAL ||
           (table->separator == ',' && !table->decimal_marks);
}

static bool is_plain(const struct table *table, const char *text)
{
    bool takes_point = point_is_decimal(table);
    while ((*text >= '0' && *text <= '9') || (*text == '.' && takes_point))
        text++;
    return !*text;
}

/* A cell such as 21125.171, as nearly all are: `digits`, of which `places` follow the point. */
struct short_decimal {
    int64_t digits;
    int places;
};

/* With no more, the digits are exact in a double, and as microseconds the time is in range. */
enum { SHORT_BYTES = 16, SHORT_WHOLE_DIGITS = 9, USEC_PLACES = 6 };

static const int64_t powers_of_ten[SHORT_BYTES] = {1,
                                                   10,
                                                   100,
                                                   1000,
                                                   10000,
                                                   100000,
                                                   1000000,
                                                   10000000,
                                                   100000000,
                                                   1000000000,
                                                   10000000000,
                                                   100000000000,
                                                   1000000000000,
                                                   10000000000000,
                                                   100000000000000,
                                                   1000000000000000};

static inline const char *add_digits(const char *text, int64_t *digits)
{
    for (unsigned digit; (digit = (unsigned)*text - '0') <= 9; text++)
        *digits = *digits * 10 + digit;
    return text;
}

/* One pass over the cell. If it is anything else, the general readers below decide. */
static inline bool read_short(struct table *table, int column, struct short_decimal *decimal)
{
    const struct cell *cell = &table->cells[column];
    if (cell->length > SHORT_BYTES)
        return false;
    *decimal = (struct short_decimal){0};
    const char *end = add_digits(cell->text, &decimal->digits);
    if (end == cell->text || end - cell->text > SHORT_WHOLE_DIGITS)
        return false;
    if (*end == '.' && point_is_decimal(table)) {
        const char *fraction = end + 1;
        end = add_digits(fraction, &decimal->digits);
        decimal->places = (int)(end - fraction);
    }
    table->columns[column].numeric |= !*end;
    return !*end;
}

static inline bool read_short_time(struct table *table, int column, unsigned rule, usec *time)
{
    struct short_decimal decimal;
    if (!read_short(table, column, &decimal) || decimal.places > USEC_PLACES)
        return false;
    *time = decimal.digits * powers_of_ten[USEC_PLACES - decimal.places];
    return obeys(rule, (double)*time);
}

/* NULL on an error. */
static const char *number_text(struct table *table, int column, struct plain_number *room)
{
    const char *text = table->cells[column].text;
    table->columns[column].numeric = true;
    return is_plain(table, text) ? text : table_plain_number(table, column, room);
}

bool table_try_number(struct table *table, int column, double *number)
{
    struct short_decimal decimal;
    if (column != NO_COLUMN && read_short(table, column, &decimal)) {
        *number = (double)decimal.digits / (double)powers_of_ten[decimal.places];
        return true;
    }
    struct plain_number room;
    const char *text = column == NO_COLUMN ? NULL : number_text(table, column, &room);
    return text && parse_number(text, number);
}

bool table_number(struct table *table, int column, unsigned rule, double *number)
{
    if (!table_text_length(table, column))
        return accept_empty(table, column, rule, "number");
    return (table_try_number(table, column, number) && obeys(rule, *number)) ||
           refuse(table, column, rule, "number");
}

bool table_integer(struct table *table, int column, unsigned rule, int64_t *integer)
{
    if (!table_text_length(table, column))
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
    if (!table_text_length(table, column))
        return accept_empty(table, column, rule, "time");
    if (read_short_time(table, column, rule, duration))
        return true;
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

bool table_time(struct table *table, int column, unsigned rule, usec *time)
{
    if (!table_text_length(table, column))
        return accept_empty(table, column, rule, "time");
    if (read_short_time(table, column, rule, time))
        return true;
    const char *text = table->cells[column].text;
    enum date_result date =
        is_plain(table, text) ? DATE_INVALID : parse_date(text, &table->date_order, time);
    struct plain_number room;
    if (date == DATE_INVALID) {
        text = number_text(table, column, &room);
        if (!text)
            return false;
        /* 31.01.2025 passes for plain. */
        date = parse_seconds(text, time) ? DATE_OK : parse_date(text, &table->date_order, time);
    }
    if (date == DATE_AMBIGUOUS)
        return table_fail(table, column,
                          "the date \"%s\" is ambiguous: day or month could be first; write it as "
                          "YYYY-MM-DD",
                          escaped(text).text);
    if (date == DATE_INVALID)
        return refuse_time(table, column, rule, text, "time such as 90, 2h or 2025-01-31T09:00:00");
    return obeys(rule, (double)*time) || refuse(table, column, rule, "time");
}
