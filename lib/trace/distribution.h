/* The distributions that a generated trace is drawn from. `what` names the flag in messages. */
#ifndef TRACE_DISTRIBUTION_H
#define TRACE_DISTRIBUTION_H

#include "base/arena.h"
#include "base/random.h"

/* A choice among a few positive numbers. */
struct mix {
    double *values;     /* to choose from */
    double *cumulative; /* the probability of this value or an earlier one */
    size_t count;       /* of both arrays */
};

/* Reads VALUE[:SHARE],...; shares default to 1 and need not sum to anything. */
MUST_USE bool mix_parse(struct mix *mix, const char *text, const char *what, struct arena *arena,
                        struct diag *diag);
/* Turns `count` shares into cumulative probabilities. */
void shares_accumulate(double *shares, size_t count);
/* Draws a position by its cumulative probabilities. */
size_t draw_position(const double *cumulative, size_t count, struct rng *rng);

/* The probability of one position. */
static inline double probability_at(const double *cumulative, size_t position)
{
    return cumulative[position] - (position ? cumulative[position - 1] : 0);
}

/* A factor that is drawn uniformly. */
struct factor_range {
    double low, high; /* its bounds */
};

/* Reads LOW:HIGH, or one number. */
MUST_USE bool factor_range_parse(struct factor_range *range, const char *text, const char *what,
                                 struct arena *arena, struct diag *diag);

/* Draws a factor from the range. */
static inline double factor_draw(struct factor_range range, struct rng *rng)
{
    return range.low + (range.high - range.low) * rng_uniform(rng);
}

/* A table of quantiles runs from share 0 to share 1, and is log-uniform in between. */
struct quantile {
    double share;   /* of the jobs */
    double seconds; /* that this share runs at most */
};

/* A distribution of run times. */
struct durations {
    enum { EXPONENTIAL, FIXED, UNIFORM, LOG_UNIFORM, QUANTILES } law;
    double low, high;                 /* seconds; `low` is the mean of EXPONENTIAL and FIXED */
    const struct quantile *quantiles; /* for QUANTILES */
};

/* Reads exp:MEAN, fixed:TIME, uniform:LOW:HIGH or log-uniform:LOW:HIGH. */
MUST_USE bool durations_parse(struct durations *durations, const char *text, struct arena *arena,
                              struct diag *diag);
/* The mean, in seconds. */
double durations_mean(const struct durations *durations);
/* Draws a run time in seconds. Takes exactly one number from `rng`. */
double durations_draw(const struct durations *durations, struct rng *rng);

#endif
