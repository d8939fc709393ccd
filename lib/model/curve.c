#include "model/curve.h"

#include "base/order.h"
#include "base/time_search.h"

#include <stdlib.h>

bool curve_add(struct curve *curve, usec time, double value, size_t line)
{
    if (!array_reserve(curve->steps, curve->capacity, curve->count + 1))
        return false;
    curve->steps[curve->count++] = (struct curve_step){time, value, 0, line};
    return true;
}

static int by_time(const void *left, const void *right)
{
    const struct curve_step *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->line, b->line);
}

static double area_until(const struct curve_step *step, usec time)
{
    return step->area + step->value * to_seconds(time - step->time);
}

bool curve_finish(struct curve *curve, usec period, const char *source, const char *column,
                  struct diag *diag)
{
    if (!curve->count)
        return true;
    qsort(curve->steps, curve->count, sizeof *curve->steps, by_time);
    struct curve_step *last = curve->steps;
    for (const struct curve_step *step = last + 1; step < curve->steps + curve->count; step++) {
        usec offset = step->time - curve->steps->time;
        if (step->time == last->time && step->value != last->value)
            return fail(diag, "%s:%zu: %s: line %zu gives another value for the same time", source,
                        step->line, column, last->line);
        if (offset > (period ? period : MAX_SPAN))
            return fail(diag, "%s:%zu: time: it is more than %s after the earliest, on line %zu",
                        source, step->line, period ? "a period" : "the limit of 100 years",
                        curve->steps->line);
        /* A row that closes the period, such as 24:00:00, is the first of the next. */
        if (step->time == last->time || offset == period)
            continue;
        last[1] = *step;
        last[1].area = area_until(last, step->time);
        last++;
    }
    curve->count = (size_t)(last - curve->steps) + 1;
    curve->period = curve->count > 1 ? period : 0;
    return true;
}

void curve_free(struct curve *curve)
{
    mem_free(curve->steps);
    *curve = (struct curve){0};
}

/* How many whole periods a time lies after the first step; negative before it. */
static int64_t periods_until(const struct curve *curve, usec time)
{
    usec offset = time - curve->steps->time;
    return curve->period ? offset / curve->period - (offset % curve->period < 0) : 0;
}

static const struct curve_step *step_at(const struct curve *curve, usec time)
{
    size_t begun = items_up_to(curve->steps, curve->count, time, time);
    return &curve->steps[begun ? begun - 1 : 0];
}

double curve_at(const struct curve *curve, usec time, usec *until)
{
    usec shift = periods_until(curve, time) * curve->period;
    const struct curve_step *step = step_at(curve, time - shift);
    if (step + 1 < curve->steps + curve->count)
        *until = step[1].time + shift;
    else
        *until = curve->period ? curve->steps->time + curve->period + shift : TIME_NEVER;
    return step->value;
}

double curve_area(const struct curve *curve, usec from, usec to)
{
    int64_t first = periods_until(curve, from), last = periods_until(curve, to);
    from -= first * curve->period;
    to -= last * curve->period;
    const struct curve_step *begins = step_at(curve, from), *ends = step_at(curve, to);
    if (first == last && begins == ends)
        return begins->value * to_seconds(to - from);
    double whole = area_until(&curve->steps[curve->count - 1], curve->steps->time + curve->period);
    return (double)(last - first) * whole + area_until(ends, to) - area_until(begins, from);
}
