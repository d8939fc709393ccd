/* Periods of time, and the days, weeks, months and years by which results are grouped. */
#ifndef REPORT_CALENDAR_H
#define REPORT_CALENDAR_H

#include "base/diag.h"
#include "base/usec.h"

/* The times from `from` up to, but without, `until`. */
struct period {
    usec from, until;
};

#define ALL_TIME ((struct period){-TIME_NEVER, TIME_NEVER})

static inline bool period_has(struct period period, usec time)
{
    return time >= period.from && time < period.until;
}

static inline bool period_is_bounded(struct period period)
{
    return period.from > -TIME_NEVER || period.until < TIME_NEVER;
}

/* The times that lie in both periods. */
static inline struct period period_overlap(struct period a, struct period b)
{
    return (struct period){usec_max(a.from, b.from), usec_min(a.until, b.until)};
}

/* The period's length; 0 if it is empty. */
static inline double period_seconds(struct period period)
{
    return period.until > period.from ? to_seconds(period.until - period.from) : 0;
}

/* Reads the values of --from and --until: dates, or times from 0. Either may be NULL. */
MUST_USE bool period_parse(struct period *period, const char *from, const char *until,
                           struct diag *diag);

enum calendar_unit { CALENDAR_NONE, CALENDAR_DAY, CALENDAR_WEEK, CALENDAR_MONTH, CALENDAR_YEAR };
enum { CALENDAR_LABEL_BYTES = 48 };

/* Whether the time is large enough to be a date, and not a time that counts from 0. */
static inline bool time_is_date(usec time)
{
    return time >= 3652 * DAY;
}

/* The unit called "day", "week", "month" or "year"; CALENDAR_NONE for any other name. */
enum calendar_unit calendar_unit_named(const char *name);
/* The unit that contains `time`. Dates are in UTC, and a week begins on Monday. Other times are cut
 * into 1, 7, 30 or 365 days from 0. */
struct period calendar_period(enum calendar_unit unit, usec time);
/* Names the unit that contains `time`: 2025-01-27, 2025-01 or 2025, or its number from 0. */
const char *calendar_label(enum calendar_unit unit, usec time,
                           char label[static CALENDAR_LABEL_BYTES]);

#endif
