#include "trace/distribution.h"

#include "base/parse.h"
#include "base/spec.h"

#include <string.h>

/* Splits "A" or "A:B". `second` is NULL for the former. */
static bool split_pair(const char *text, struct arena *arena, const char **first,
                       const char **second)
{
    size_t length = strcspn(text, ":");
    *first = arena_text(arena, text, length);
    *second = text[length] ? text + length + 1 : NULL;
    return *first;
}

static bool parse_factor(const char *text, double *number)
{
    return parse_number(text, number) && *number >= 1e-6 && *number <= 1e9;
}

bool mix_parse(struct mix *mix, const char *text, const char *what, struct arena *arena,
               struct diag *diag)
{
    const char **items;
    if (!spec_split(text, arena, &items, &mix->count, diag))
        return false;
    mix->values = arena_array(arena, double, mix->count);
    mix->cumulative = arena_array(arena, double, mix->count);
    for (size_t i = 0; i < mix->count; i++) {
        const char *value, *share;
        if (!split_pair(items[i], arena, &value, &share) || arena->failed)
            return fail_memory(diag);
        if (!parse_factor(value, &mix->values[i]) ||
            !parse_factor(share ? share : "1", &mix->cumulative[i]))
            return fail_usage(diag, "%s: expected VALUE[:SHARE] with positive numbers, got \"%s\"",
                              what, escaped(items[i]).text);
    }
    shares_accumulate(mix->cumulative, mix->count);
    return true;
}

void shares_accumulate(double *shares, size_t count)
{
    for (size_t i = 1; i < count; i++)
        shares[i] += shares[i - 1];
    for (size_t i = 0; i < count; i++)
        shares[i] /= shares[count - 1];
}

size_t draw_position(const double *cumulative, size_t count, struct rng *rng)
{
    double share = rng_uniform(rng);
    size_t position = 0;
    while (position + 1 < count && cumulative[position] <= share)
        position++;
    return position;
}

bool factor_range_parse(struct factor_range *range, const char *text, const char *what,
                        struct arena *arena, struct diag *diag)
{
    const char *low, *high;
    if (!split_pair(text, arena, &low, &high))
        return fail_memory(diag);
    if (parse_factor(low, &range->low) && parse_factor(high ? high : low, &range->high) &&
        range->low <= range->high)
        return true;
    return fail_usage(diag, "%s: expected a positive factor, or LOW:HIGH, got \"%s\"", what,
                      escaped(text).text);
}

static bool parse_length(const char *text, double *seconds)
{
    usec duration;
    if (!text || !parse_duration(text, &duration))
        return false;
    *seconds = to_seconds(duration);
    return duration > 0;
}

static bool parse_bounds(struct durations *durations, const char *text, struct arena *arena)
{
    const char *low, *high;
    if (durations->law == EXPONENTIAL || durations->law == FIXED)
        return parse_length(text, &durations->low);
    return split_pair(text, arena, &low, &high) && parse_length(low, &durations->low) &&
           parse_length(high, &durations->high) && durations->low < durations->high;
}

bool durations_parse(struct durations *durations, const char *text, struct arena *arena,
                     struct diag *diag)
{
    static const char *const prefixes[] = {[EXPONENTIAL] = "exp:",
                                           [FIXED] = "fixed:",
                                           [UNIFORM] = "uniform:",
                                           [LOG_UNIFORM] = "log-uniform:"};
    for (unsigned law = 0; law < COUNT_OF(prefixes); law++) {
        size_t length = strlen(prefixes[law]);
        *durations = (struct durations){.law = law};
        if (!strncmp(text, prefixes[law], length) && parse_bounds(durations, text + length, arena))
            return true;
    }
    return fail_usage(diag,
                      "--durations: expected exp:MEAN, fixed:TIME, uniform:LOW:HIGH or "
                      "log-uniform:LOW:HIGH with times above 0, got \"%s\"",
                      escaped(text).text);
}

static double log_uniform_mean(double low, double high)
{
    return (high - low) / log(high / low);
}

static double log_uniform_at(double low, double high, double share)
{
    return low * pow(high / low, share);
}

double durations_mean(const struct durations *durations)
{
    double mean = 0;
    switch (durations->law) {
    case UNIFORM:
        return (durations->low + durations->high) / 2;
    case LOG_UNIFORM:
        return log_uniform_mean(durations->low, durations->high);
    case QUANTILES:
        for (const struct quantile *at = durations->quantiles; at->share < 1; at++)
            mean += (at[1].share - at->share) * log_uniform_mean(at->seconds, at[1].seconds);
        return mean;
    default:
        return durations->low;
    }
}

double durations_draw(const struct durations *durations, struct rng *rng)
{
    if (durations->law == EXPONENTIAL)
        return rng_exponential(rng, durations->low);
    double share = rng_uniform(rng);
    const struct quantile *at = durations->quantiles;
    switch (durations->law) {
    case UNIFORM:
        return durations->low + (durations->high - durations->low) * share;
    case LOG_UNIFORM:
        return log_uniform_at(durations->low, durations->high, share);
    case QUANTILES:
        while (at[1].share <= share)
            at++;
        return log_uniform_at(at->seconds, at[1].seconds,
                              (share - at->share) / (at[1].share - at->share));
    default:
        return durations->low;
    }
}
