/* Serving all samples up to x costs spent(x) = sum of min(S, x), and finishes those up to x. The
 * index is the slope between two points of that curve, so the best one is a tangent to the upper
 * hull of what lies ahead. hull_next[i] follows sample i on the hull of the samples from i on. */
#include "estimate/service.h"

#include "base/arena.h"
#include "base/order.h"

#include <stdlib.h>
#include <string.h>

bool service_add(struct service_samples *samples, double service)
{
    if (!array_reserve(samples->values, samples->capacity, samples->added + 1))
        return false;
    samples->values[samples->added++] = service;
    return true;
}

void service_free(struct service_samples *samples)
{
    mem_free(samples->values);
    mem_free(samples->sums);
    mem_free(samples->hull_next);
}

/* How many samples are at most `service`. */
static size_t finished_by(const struct service_samples *samples, double service)
{
    size_t low = 0;
    for (size_t high = samples->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (samples->values[middle] <= service)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct point {
    double spent;
    size_t finished;
};

static struct point point_at(const struct service_samples *samples, double service, size_t finished)
{
    double rest = (double)(samples->count - finished) * service;
    return (struct point){samples->sums[finished] + rest, finished};
}

static struct point point_of_sample(const struct service_samples *samples, size_t i)
{
    return point_at(samples, samples->values[i], i + 1);
}

static double slope(struct point from, struct point to)
{
    double finished = (double)(to.finished - from.finished), spent = to.spent - from.spent;
    /* Service comes in whole microseconds, and less than one is rounding. */
    return finished / (spent > 1 ? spent : 1);
}

/* The sample, from `first` on, to which the slope is steepest. */
static size_t tangent(const struct service_samples *samples, struct point from, size_t first)
{
    double best = slope(from, point_of_sample(samples, first));
    for (size_t next; (next = samples->hull_next[first]) < samples->count; first = next) {
        double steeper = slope(from, point_of_sample(samples, next));
        if (steeper < best)
            break;
        best = steeper;
    }
    return first;
}

/* `spare` has room for the new samples. */
static void merge_added(struct service_samples *samples, double *spare)
{
    size_t old = samples->count, fresh = samples->added - old;
    memcpy(spare, samples->values + old, fresh * sizeof *spare);
    qsort(spare, fresh, sizeof *spare, compare_numbers);
    for (size_t to = samples->added; fresh;)
        samples->values[--to] = old && samples->values[old - 1] > spare[fresh - 1]
                                    ? samples->values[--old]
                                    : spare[--fresh];
    samples->count = samples->added;
}

bool service_settle(struct service_samples *samples)
{
    size_t count = samples->added;
    if (count == samples->count)
        return true;
    mem_free(samples->sums);
    mem_free(samples->hull_next);
    samples->sums = mem_alloc((count + 1) * sizeof *samples->sums);
    samples->hull_next = mem_alloc(count * sizeof *samples->hull_next);
    if (!samples->sums || !samples->hull_next)
        return false;
    merge_added(samples, samples->sums);
    samples->sums[0] = 0;
    for (size_t i = 0; i < count; i++)
        samples->sums[i + 1] = samples->sums[i] + samples->values[i];
    samples->hull_next[count - 1] = (uint32_t)count;
    for (size_t i = count - 1; i-- > 0;)
        samples->hull_next[i] = (uint32_t)tangent(samples, point_of_sample(samples, i), i + 1);
    return true;
}

double service_index(const struct service_samples *samples, double attained, double until)
{
    size_t before = finished_by(samples, attained), after = finished_by(samples, until);
    if (after <= before)
        return 0;
    return slope(point_at(samples, attained, before), point_at(samples, until, after));
}

double service_best_index(const struct service_samples *samples, double attained)
{
    size_t before = finished_by(samples, attained);
    if (before == samples->count)
        return 0;
    struct point from = point_at(samples, attained, before);
    return slope(from, point_of_sample(samples, tangent(samples, from, before)));
}
