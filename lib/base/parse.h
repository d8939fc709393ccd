/* Numbers and times from text, the same in every locale. Each function takes the whole of the text
 * or fails; none accepts NaN, an infinity or an overflow. */
#ifndef BASE_PARSE_H
#define BASE_PARSE_H

#include "base/diag.h"
#include "base/usec.h"

/* A decimal number, with an optional sign and exponent. */
MUST_USE bool parse_number(const char *text, double *number);
/* A whole number, which may be written as `1e6` or `8.0`. */
MUST_USE bool parse_integer(const char *text, int64_t *integer);
/* Seconds, `2h`, `1h30m`, `MM:SS`, `HH:MM:SS` or `D-HH:MM:SS`, from 0 to MAX_SPAN. */
MUST_USE bool parse_duration(const char *text, usec *duration);
/* A duration with an optional sign, up to TIME_NEVER either way. Exact to the microsecond. */
MUST_USE bool parse_seconds(const char *text, usec *time);
/* A plain decimal number of seconds, without units or colons. Exact to the microsecond. */
MUST_USE bool parse_plain_seconds(const char *text, usec *time);

/* Which of day and month comes first in a date such as 03/04/2025. */
enum date_order { DATE_ORDER_UNKNOWN, DAY_FIRST, MONTH_FIRST };
/* The outcome of reading a date. It is ambiguous if either number could be the month. */
enum date_result { DATE_OK, DATE_INVALID, DATE_AMBIGUOUS };

/* A date, with or without a time of day and an offset, as time since 1970; UTC without an offset.
 * Takes 2025-01-31T10:00:00+01:00, 2025/01/31, 31.01.2025 and 31 Jan 2025. 31/01/2025 and
 * 01/31/2025 settle `order`, which then decides the dates that could be either. */
enum date_result parse_date(const char *text, enum date_order *order, usec *time);

/* The state for reading the many dates of one input. Start with all zeros. */
struct date_parser {
    enum date_order order; /* as the dates so far have settled it */
    /* The last year in which each month was seen, so that timegm is called once a month. */
    struct calendar_month {
        int year;   /* 0 if the month has not been seen */
        int days;   /* the month's length */
        usec start; /* midnight on its first day */
    } months[12];
};
/* Reads a date as parse_date does. */
enum date_result date_parser_read(struct date_parser *parser, const char *text, usec *time);

#endif
