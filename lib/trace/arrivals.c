#include "trace/arrivals.h"

#include "base/order.h"
#include "base/spec.h"
#include "base/suggest.h"

#include <stdlib.h>
#include <string.h>

#define GAP_IN_BURST 0.02     /* of the mean gap */
#define BUSIEST_SECOND 50400. /* 14:00, where time 0 is midnight */

static const struct option_spec bursty_options[] = {
    {"size", OPTION_NUMBER, "10", .help = "the mean number of jobs in a burst"},
    {0},
};
static const struct option_spec daily_options[] = {
    {"swing", OPTION_NUMBER, "0.8", .help = "how far the rate strays from its mean"},
    {0},
};
static const struct {
    const char *name;
    const struct option_spec *options;
} kinds[] = {
    [POISSON] = {"poisson", NULL},      [BURSTY] = {"bursty", bursty_options},
    [DAILY] = {"daily", daily_options}, [AT_ONCE] = {"at-once", NULL},
    [AS_LOGGED] = {"log", NULL},
};

const char *arrival_pattern_name(size_t position)
{
    return position < COUNT_OF(kinds) ? kinds[position].name : NULL;
}

double logged_rate(const struct jobs *log)
{
    usec first = log->specs[0].submit_time, last = first;
    for (size_t j = 1; j < log->count; j++) {
        first = usec_min(first, log->specs[j].submit_time);
        last = usec_max(last, log->specs[j].submit_time);
    }
    return last > first ? (double)(log->count - 1) * HOUR / (double)(last - first) : INFINITY;
}

static bool take_gaps(struct arrival_pattern *pattern, const struct jobs *log, struct arena *arena,
                      struct diag *diag)
{
    if (!log)
        return fail_usage(diag, "--arrivals log needs --like");
    double per_second = logged_rate(log) / 3600;
    if (isinf(per_second))
        return fail(diag, "%s: --arrivals log needs two different submit times", log->source);
    double *times = arena_array(arena, double, log->count);
    if (!times)
        return fail_memory(diag);
    for (size_t j = 0; j < log->count; j++)
        times[j] = to_seconds(log->specs[j].submit_time - log->specs[0].submit_time);
    qsort(times, log->count, sizeof *times, compare_numbers);
    pattern->gaps = times;
    pattern->gap_count = log->count - 1;
    for (size_t j = 0; j < pattern->gap_count; j++)
        times[j] = (times[j + 1] - times[j]) * per_second;
    return true;
}

static bool find_kind(struct arrival_pattern *pattern, const char *name, struct diag *diag)
{
    struct suggestion suggestion = {.typed = name};
    for (unsigned kind = 0; kind < COUNT_OF(kinds); kind++) {
        *pattern = (struct arrival_pattern){.kind = kind};
        if (!strcmp(name, kinds[kind].name))
            return true;
        suggestion_offer(&suggestion, kinds[kind].name);
    }
    return fail_usage(diag, "unknown arrivals \"%s\"; did you mean \"%s\"?", escaped(name).text,
                      suggestion.nearest);
}

bool arrival_pattern_parse(struct arrival_pattern *pattern, const char *text,
                           const struct jobs *log, struct arena *arena, struct diag *diag)
{
    const char *name = spec_name(text, arena);
    if (!name)
        return fail_memory(diag);
    struct spec spec;
    if (!find_kind(pattern, name, diag) ||
        !spec_parse(&spec, text, kinds[pattern->kind].options, arena, diag))
        return false;
    switch (pattern->kind) {
    case BURSTY:
        pattern->burst_size = spec_value(&spec, "size")->number;
        return (pattern->burst_size >= 1 && pattern->burst_size <= MAX_JOBS) ||
               fail_usage(diag, "bursty: size: expected a number from 1 to %d", MAX_JOBS);
    case DAILY:
        pattern->swing = spec_value(&spec, "swing")->number;
        return pattern->swing <= 1 || fail_usage(diag, "daily: swing: expected at most 1");
    case AS_LOGGED:
        return take_gaps(pattern, log, arena, diag);
    default:
        return true;
    }
}

struct arrivals arrivals_start(const struct arrival_pattern *pattern, double jobs_per_hour,
                               struct rng rng)
{
    struct arrivals arrivals = {pattern, rng, .mean_gap = 3600 / jobs_per_hour};
    if (pattern->kind == AS_LOGGED)
        arrivals.next_gap = rng_below(&arrivals.rng, (uint32_t)pattern->gap_count);
    return arrivals;
}

/* One gap in `burst_size` ends a burst, and is long enough to restore the mean. */
static double bursty_gap(struct arrivals *arrivals)
{
    double size = arrivals->pattern->burst_size;
    bool ends_burst = rng_uniform(&arrivals->rng) * size < 1;
    double stretch = ends_burst ? size - (size - 1) * GAP_IN_BURST : GAP_IN_BURST;
    return rng_exponential(&arrivals->rng, stretch * arrivals->mean_gap);
}

/* By thinning: draw at the peak rate, and keep each with the hour's share of that rate. */
static double daily_gap(struct arrivals *arrivals)
{
    double swing = arrivals->pattern->swing, gap = 0, height;
    do {
        gap += rng_exponential(&arrivals->rng, arrivals->mean_gap / (1 + swing));
        height = 1 + swing * cos(2 * M_PI * (arrivals->now + gap - BUSIEST_SECOND) / 86400);
    } while (rng_uniform(&arrivals->rng) * (1 + swing) > height);
    return gap;
}

static double next_gap(struct arrivals *arrivals)
{
    const struct arrival_pattern *pattern = arrivals->pattern;
    switch (pattern->kind) {
    case POISSON:
        return rng_exponential(&arrivals->rng, arrivals->mean_gap);
    case BURSTY:
        return bursty_gap(arrivals);
    case DAILY:
        return daily_gap(arrivals);
    case AS_LOGGED:
        return pattern->gaps[arrivals->next_gap++ % pattern->gap_count] * arrivals->mean_gap;
    default:
        return 0;
    }
}

double arrivals_next(struct arrivals *arrivals)
{
    double now = arrivals->now;
    arrivals->now += next_gap(arrivals);
    return now;
}
