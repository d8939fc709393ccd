#include "base/parse.h"

#include <string.h>
#include <strings.h>
#include <time.h>

struct date {
    int year, month, day;
};

static bool skip(const char **text, char c)
{
    bool found = **text == c;
    *text += found;
    return found;
}

/* -1 unless there are at least `least` digits. Takes no more than `most`. */
static int scan_field(const char **text, int least, int most)
{
    int value = 0, digits = 0;
    for (; digits < most && **text >= '0' && **text <= '9'; digits++)
        value = value * 10 + *(*text)++ - '0';
    return digits >= least ? value : -1;
}

/* From 1; -1 for anything but an English month or its first three letters. */
static int scan_month_name(const char **text)
{
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    for (int i = 0; i < 12; i++) {
        size_t length = strlen(months[i]);
        if (!strncasecmp(*text, months[i], 3)) {
            *text += strncasecmp(*text, months[i], length) ? 3 : length;
            return i + 1;
        }
    }
    return -1;
}

/* `date` holds the first number as its day. */
static enum date_result settle_order(struct date *date, enum date_order *order)
{
    if (*order == DATE_ORDER_UNKNOWN && date->day != date->month) {
        if (date->day <= 12 && date->month <= 12)
            return DATE_AMBIGUOUS;
        *order = date->day > 12 ? DAY_FIRST : MONTH_FIRST;
    }
    if (*order == MONTH_FIRST)
        *date = (struct date){date->year, date->day, date->month};
    return DATE_OK;
}

static enum date_result scan_date(const char **text, enum date_order *order, struct date *date)
{
    const char *start = *text;
    int first = scan_field(text, 1, 4);
    if (first < 0) { /* Jan 31, 2025 */
        date->month = scan_month_name(text);
        date->day = skip(text, ' ') ? scan_field(text, 1, 2) : -1;
        skip(text, ',');
        date->year = skip(text, ' ') ? scan_field(text, 4, 4) : -1;
        return DATE_OK;
    }
    bool year_first = *text - start == 4;
    char mark = **text;
    if (mark != '-' && mark != '/' && mark != '.' && mark != ' ')
        return DATE_INVALID;
    ++*text;
    int month = scan_field(text, 1, 2);
    bool named = month < 0;
    if (named)
        month = scan_month_name(text);
    int last = !skip(text, mark) ? -1
               : year_first      ? scan_field(text, 1, 2)
                                 : scan_field(text, 4, 4);
    if (month < 0 || last < 0 || (mark == ' ' && !named))
        return DATE_INVALID;
    *date = year_first ? (struct date){first, month, last} : (struct date){last, month, first};
    return year_first || named || mark == '.' ? DATE_OK : settle_order(date, order);
}

/* `month` counts from 1, and may be 13. */
static usec month_start(int year, int month)
{
    return timegm(&(struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = 1}) * SECOND;
}

/* False for a day that the calendar lacks. */
static bool find_midnight(struct date_parser *parser, struct date date, usec *midnight)
{
    if (date.year < 1 || date.month < 1 || date.month > 12 || date.day < 1)
        return false;
    struct calendar_month *month = &parser->months[date.month - 1];
    if (month->year != date.year) {
        month->year = date.year;
        month->start = month_start(date.year, date.month);
        month->days = (int)((month_start(date.year, date.month + 1) - month->start) / DAY);
    }
    *midnight = month->start + (date.day - 1) * DAY;
    return date.day <= month->days;
}

/* -1 if malformed. */
static usec scan_time_of_day(const char **text)
{
    int hour = scan_field(text, 1, 2);
    int minute = skip(text, ':') ? scan_field(text, 2, 2) : -1;
    int second = skip(text, ':') ? scan_field(text, 2, 2) : 0;
    usec fraction = 0;
    if (skip(text, '.') || skip(text, ','))
        for (usec place = SECOND / 10; **text >= '0' && **text <= '9'; place /= 10)
            fraction += place * (*(*text)++ - '0');
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60)
        return -1;
    if (skip(text, ' ') && (!strncasecmp(*text, "am", 2) || !strncasecmp(*text, "pm", 2))) {
        if (hour > 12)
            return -1;
        hour = hour % 12 + ((**text | 0x20) == 'p' ? 12 : 0);
        *text += 2;
        skip(text, ' ');
    }
    return ((hour * 60 + minute) * 60 + second) * SECOND + fraction;
}

static bool parse_offset(const char *text, usec *offset)
{
    *offset = 0;
    if (!*text || !strcasecmp(text, "z") || !strcmp(text, "UTC") || !strcmp(text, "GMT"))
        return true;
    bool west = skip(&text, '-');
    if (!west && !skip(&text, '+'))
        return false;
    int hours = scan_field(&text, 2, 2);
    int minutes = skip(&text, ':') || *text ? scan_field(&text, 2, 2) : 0;
    *offset = (usec)(hours * 60 + minutes) * (west ? -60 : 60) * SECOND;
    return !*text && hours >= 0 && hours <= 23 && minutes >= 0 && minutes <= 59;
}

enum date_result date_parser_read(struct date_parser *parser, const char *text, usec *time)
{
    struct date date;
    enum date_result result = scan_date(&text, &parser->order, &date);
    if (result != DATE_OK)
        return result;
    usec midnight, of_day = 0, offset = 0;
    if (*text) {
        skip(&text, ',');
        if (!skip(&text, 'T') && !skip(&text, ' ') && !skip(&text, 't'))
            return DATE_INVALID;
        of_day = scan_time_of_day(&text);
    }
    if (of_day < 0 || !parse_offset(text, &offset) || !find_midnight(parser, date, &midnight))
        return DATE_INVALID;
    *time = midnight + of_day - offset;
    return DATE_OK;
}

enum date_result parse_date(const char *text, enum date_order *order, usec *time)
{
    struct date_parser parser = {.order = *order};
    enum date_result result = date_parser_read(&parser, text, time);
    *order = parser.order;
    return result;
}
