#include "report/calendar.h"

#include "base/parse.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static const struct {
    const char *name;
    usec length;      /* for times that are not dates */
    int label_length; /* how much of YYYY-MM-DD names it */
} units[] = {
    [CALENDAR_DAY] = {"day", DAY, 10},
    [CALENDAR_WEEK] = {"week", 7 * DAY, 10},
    [CALENDAR_MONTH] = {"month", 30 * DAY, 7},
    [CALENDAR_YEAR] = {"year", 365 * DAY, 4},
};

static bool parse_bound(const char *flag, const char *text, usec *time, struct diag *diag)
{
    enum date_order order = DATE_ORDER_UNKNOWN;
    return !text || parse_seconds(text, time) || parse_date(text, &order, time) == DATE_OK ||
           fail_usage(diag,
                      "--%s: expected a date such as 2025-01-31 or a time such as 7d, got \"%s\"",
                      flag, escaped(text).text);
}

bool period_parse(struct period *period, const char *from, const char *until, struct diag *diag)
{
    *period = ALL_TIME;
    return parse_bound("from", from, &period->from, diag) &&
           parse_bound("until", until, &period->until, diag) &&
           (period->from < period->until || fail_usage(diag, "--until must be later than --from"));
}

enum calendar_unit calendar_unit_named(const char *name)
{
    enum calendar_unit unit = CALENDAR_YEAR;
    while (unit != CALENDAR_NONE && strcmp(units[unit].name, name) != 0)
        unit--;
    return unit;
}

static struct tm date_of(usec time)
{
    struct tm date = {0};
    time_t seconds = time / SECOND;
    gmtime_r(&seconds, &date);
    return date;
}

struct period calendar_period(enum calendar_unit unit, usec time)
{
    if (unit == CALENDAR_NONE)
        return ALL_TIME;
    if (!time_is_date(time) || unit <= CALENDAR_WEEK) {
        usec length = units[unit].length;
        usec origin = time_is_date(time) ? 4 * DAY : 0; /* the first Monday of 1970 */
        usec from = time - ((time - origin) % length + length) % length;
        return (struct period){from, from + length};
    }
    struct tm date = date_of(time);
    struct tm first = {
        .tm_year = date.tm_year, .tm_mon = unit == CALENDAR_MONTH ? date.tm_mon : 0, .tm_mday = 1};
    struct tm next = first;
    next.tm_mon += unit == CALENDAR_MONTH ? 1 : 12;
    return (struct period){timegm(&first) * SECOND, timegm(&next) * SECOND};
}

const char *calendar_label(enum calendar_unit unit, usec time,
                           char label[static CALENDAR_LABEL_BYTES])
{
    usec from = calendar_period(unit, time).from;
    if (!time_is_date(time)) {
        snprintf(label, CALENDAR_LABEL_BYTES, "%" PRId64, from / units[unit].length);
        return label;
    }
    struct tm date = date_of(from);
    int length = snprintf(label, CALENDAR_LABEL_BYTES, "%d-%02d-%02d", date.tm_year + 1900,
                          date.tm_mon + 1, date.tm_mday);
    label[length - 10 + units[unit].label_length] = '\0';
    return label;
}
