#include "proc/rate_estimator.h"

#include <math.h>

enum { BATCHES = 40, FEWEST_KEPT = 5, STEADY_BATCHES = 20, STEADY_STEPS = 50 };
#define STEADY_SECONDS 8.0 /* a slow start may be steady too, for a while */
#define STEADY_ERROR 0.01

void rate_estimator_add(struct rate_estimator *estimator, struct rate_sample sample)
{
    struct rate_sample *samples = estimator->samples;
    if (estimator->count && sample.steps <= samples[estimator->count - 1].steps)
        return;
    if (estimator->count >= 2 &&
        samples[estimator->count - 1].seconds - samples[estimator->count - 2].seconds <
            estimator->gap)
        estimator->count--;
    if (estimator->count == MAX_RATE_SAMPLES) {
        estimator->count /= 2;
        for (size_t i = 0; i < estimator->count; i++)
            samples[i] = samples[2 * i];
        estimator->gap = 2 * (sample.seconds - samples->seconds) / MAX_RATE_SAMPLES;
    }
    samples[estimator->count++] = sample;
}

/* The marks at which batches begin, and the last. Returns the number of batches. */
static int cut_batches(const struct rate_estimator *estimator, const struct rate_sample **edges)
{
    const struct rate_sample *last = &estimator->samples[estimator->count - 1];
    double length = (last->seconds - estimator->samples->seconds) / BATCHES;
    int count = 0;
    edges[0] = estimator->samples;
    for (const struct rate_sample *at = estimator->samples + 1; at < last && count < BATCHES; at++)
        if (at->seconds - edges[count]->seconds >= length &&
            last->seconds - at->seconds >= length / 2)
            edges[++count] = at;
    edges[++count] = last;
    return count;
}

static double rate_between(const struct rate_sample *from, const struct rate_sample *to)
{
    return (to->steps - from->steps) / (to->seconds - from->seconds);
}

static double deviation_from(const struct rate_sample **edges, int first, int count)
{
    double mean = rate_between(edges[first], edges[count]), squares = 0;
    for (int b = first; b < count; b++)
        squares += pow(rate_between(edges[b], edges[b + 1]) - mean, 2);
    return count - first > 1 ? sqrt(squares / (count - first - 1)) : NAN;
}

struct rate_estimate rate_estimator_read(const struct rate_estimator *estimator)
{
    const struct rate_sample *edges[BATCHES + 2];
    if (estimator->count < 2 ||
        estimator->samples[estimator->count - 1].seconds <= estimator->samples->seconds)
        return (struct rate_estimate){NAN, NAN, NAN, false};
    int count = cut_batches(estimator, edges), first = count > 2;
    double least = INFINITY;
    for (int from = first; count - from >= FEWEST_KEPT; from++) {
        double error = deviation_from(edges, from, count) / (count - from);
        if (error < least) {
            least = error;
            first = from;
        }
    }
    const struct rate_sample *from = edges[first], *to = edges[count];
    struct rate_estimate reading = {rate_between(from, to), deviation_from(edges, first, count),
                                    (to->joules - from->joules) / (to->seconds - from->seconds),
                                    false};
    reading.steady =
        count - first >= STEADY_BATCHES && to->steps - from->steps >= STEADY_STEPS &&
        to->seconds - from->seconds >= STEADY_SECONDS &&
        reading.deviation / sqrt(count - first) <= STEADY_ERROR * reading.steps_per_sec;
    if (reading.watts <= 0) /* the counter has not moved yet */
        reading.watts = NAN;
    return reading;
}
