#include "report/metrics.h"

#include "base/arena.h"
#include "base/parse.h"
#include "base/random.h"
#include "base/suggest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct metric_info metric_infos[METRIC_COUNT] = {
    [METRIC_JOBS] = {"jobs", "jobs done", false},
    [METRIC_NOT_DONE] = {"not_done", "jobs not done", false},
    [METRIC_AVG_JCT] = {"avg_jct", "average JCT", true},
    [METRIC_P50_JCT] = {"p50_jct", "median JCT", true},
    [METRIC_P95_JCT] = {"p95_jct", "95th percentile JCT", true},
    [METRIC_P99_JCT] = {"p99_jct", "99th percentile JCT", true},
    [METRIC_AVG_WAIT] = {"avg_wait", "average wait", true},
    [METRIC_MAKESPAN] = {"makespan", "makespan", true},
    [METRIC_AVG_SLOWDOWN] = {"avg_slowdown", "average slowdown (times ideal)", false},
    [METRIC_UTILIZATION] = {"utilization", "utilization (share of GPU time)", false},
    [METRIC_JAIN] = {"jain", "Jain's fairness index (1 is even)", false},
    [METRIC_WORST_FTF] = {"worst_ftf", "worst finish-time fairness (ratio)", false},
    [METRIC_DEADLINE_MISS_RATE] = {"deadline_miss_rate", "deadlines missed (share)", false},
    [METRIC_PREEMPTIONS] = {"preemptions", "preemptions", false},
    [METRIC_COST] = {"cost", "cost (currency of the prices)", false},
    [METRIC_ENERGY_KWH] = {"energy_kwh", "energy (kWh)", false},
    [METRIC_FAILURES] = {"failures", "runs cut short by failures", false},
    [METRIC_LOST_TIME] = {"lost_time", "run time lost to failures", true},
    [METRIC_CONFLICTS] = {"conflicts", "conflicts between schedulers", false},
    [METRIC_GOODPUT] = {"goodput", "goodput (useful share of GPU time held)", false},
    [METRIC_CARBON_KG] = {"carbon_kg", "carbon (kg of CO2 equivalent)", false},
    [METRIC_SERVED_ON_TARGET] = {"served_on_target", "demand served on target (share)", false},
    [METRIC_P50_WAIT] = {"p50_wait", "median wait", true},
    [METRIC_P95_WAIT] = {"p95_wait", "95th percentile wait", true},
    [METRIC_P99_WAIT] = {"p99_wait", "99th percentile wait", true},
    [METRIC_MAX_WAIT] = {"max_wait", "longest wait", true},
    [METRIC_GPU_HOURS] = {"gpu_hours", "GPU-hours used", false},
    [METRIC_IDLE_GPUS] = {"idle_gpus", "GPUs idle while jobs wait (mean)", false},
    [METRIC_OWNED_COST] = {"owned_cost", "cost of the whole cluster (currency of the prices)",
                           false},
};

enum metric metric_named(const char *name)
{
    enum metric metric = 0;
    while (metric < METRIC_COUNT && strcmp(metric_infos[metric].name, name) != 0)
        metric++;
    return metric;
}

bool metric_parse(enum metric *metric, const char *flag, const char *name, struct diag *diag)
{
    *metric = metric_named(name);
    if (*metric != METRIC_COUNT)
        return true;
    struct suggestion suggestion = {.typed = name};
    for (int other = 0; other < METRIC_COUNT; other++)
        suggestion_offer(&suggestion, metric_infos[other].name);
    return fail_usage(diag, "--%s: unknown metric \"%s\"; did you mean \"%s\"?", flag,
                      escaped(name).text, suggestion.nearest);
}

bool list_names_extra_metric(const char *list)
{
    for (int metric = 0; list && metric < METRIC_COUNT; metric++)
        if (metric_is_extra(metric) && strstr(list, metric_infos[metric].name))
            return true;
    return false;
}

void span_add(struct span *span, const struct job_result *result)
{
    if (result->rejected)
        return;
    span->open |= result_is_open(result);
    if (result->submit_time != TIME_NONE &&
        (!span->has_submit || result->submit_time < span->first_submit)) {
        span->first_submit = result->submit_time;
        span->has_submit = true;
    }
    if (result->end_time != TIME_NONE && (!span->has_end || result->end_time > span->last_end)) {
        span->last_end = result->end_time;
        span->has_end = true;
    }
}

double span_seconds(const struct span *span)
{
    return span->has_submit && span->has_end ? to_seconds(span->last_end - span->first_submit)
                                             : NAN;
}

static bool add_done(struct metric_sums *sums, const struct job_result *result)
{
    if (!array_reserve(sums->jcts, sums->capacity, sums->done + 1))
        return false;
    sums->jcts[sums->done++] = result->jct;
    if (sums->keeps_waits && !isnan(result->wait_time)) {
        if (!array_reserve(sums->waits, sums->wait_capacity, sums->wait_count + 1))
            return false;
        sums->waits[sums->wait_count++] = result->wait_time;
    }
    sum_add(&sums->jct, result->jct);
    sum_add(&sums->wait, result->wait_time);
    if (result->ideal_time > 0 && result->jct > 0) {
        double rate = result->ideal_time / result->jct;
        sum_add(&sums->slowdown, result->jct / result->ideal_time);
        sum_add(&sums->service_rate, rate);
        sum_add(&sums->squared_service_rate, rate * rate);
    }
    if (result->ftf >= sums->worst_ftf) {
        sums->worst_ftf = result->ftf;
        sums->has_ftf = true;
    }
    return true;
}

void metric_sums_add_requests(struct metric_sums *sums, const struct job_result *result)
{
    if (!result->service)
        return;
    sum_add(&sums->offered, result->offered_requests);
    sum_add(&sums->on_target, result->on_target_requests);
}

bool metric_sums_add(struct metric_sums *sums, const struct job_result *result)
{
    sum_add(&sums->gpu_seconds, result->gpu_seconds);
    sum_add(&sums->cost, result->cost);
    sum_add(&sums->energy, result->energy_kwh);
    sum_add(&sums->carbon, result->carbon_kg);
    sums->without_cost += result->gpu_seconds > 0 && isnan(result->cost);
    sums->without_energy += result->gpu_seconds > 0 && isnan(result->energy_kwh);
    if (result->service)
        return true;
    span_add(&sums->span, result);
    sum_add(&sums->preemptions, result->preemptions);
    if (!isnan(result->useful_gpu_seconds + result->gpu_seconds)) {
        sum_add(&sums->useful, result->useful_gpu_seconds);
        sum_add(&sums->useful_of, result->gpu_seconds);
    }
    sum_add(&sums->failures, result->failures);
    sum_add(&sums->lost_time, result->lost_time);
    sum_add(&sums->conflicts, result->conflicts);
    if (result->deadline != TIME_NONE)
        sum_add(&sums->missed, !result->done || result->end_time > result->deadline);
    sums->not_done += !result->done;
    return !result->done || add_done(sums, result);
}

/* Moves the number of the given rank, from 0, into place, with no larger one before it. */
static double select_rank(double *numbers, size_t count, size_t rank)
{
    struct rng rng = {count};
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1;
    while (low < high) {
        double pivot = numbers[low + rng_below(&rng, (uint32_t)(high - low + 1))];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (numbers[left] < pivot)
                left++;
            while (numbers[right] > pivot)
                right--;
            if (left <= right) {
                double moved = numbers[left];
                numbers[left++] = numbers[right];
                numbers[right--] = moved;
            }
        }
        if (right < (ptrdiff_t)rank)
            low = left;
        if ((ptrdiff_t)rank < left)
            high = right;
    }
    return numbers[rank];
}

static double percentile(double *numbers, size_t count, size_t percent)
{
    size_t rank = (count * percent + 99) / 100;
    return count ? select_rank(numbers, count, rank - 1) : NAN;
}

static double share_of(struct sum part, struct sum whole)
{
    return whole.total > 0 ? sum_total(part) / whole.total : NAN;
}

void metric_sums_finish(struct metric_sums *sums, struct period_use use,
                        double values[METRIC_COUNT])
{
    double mean_rate = sum_mean(sums->service_rate);
    values[METRIC_JOBS] = (double)sums->done;
    values[METRIC_NOT_DONE] = (double)sums->not_done;
    values[METRIC_AVG_JCT] = sum_mean(sums->jct);
    values[METRIC_P50_JCT] = percentile(sums->jcts, sums->done, 50);
    values[METRIC_P95_JCT] = percentile(sums->jcts, sums->done, 95);
    values[METRIC_P99_JCT] = percentile(sums->jcts, sums->done, 99);
    values[METRIC_AVG_WAIT] = sum_mean(sums->wait);
    values[METRIC_MAKESPAN] = span_seconds(&sums->span);
    values[METRIC_AVG_SLOWDOWN] = sum_mean(sums->slowdown);
    values[METRIC_UTILIZATION] = use.offered > 0 ? use.held / use.offered : NAN;
    values[METRIC_JAIN] = mean_rate * mean_rate / sum_mean(sums->squared_service_rate);
    values[METRIC_WORST_FTF] = sums->has_ftf ? sums->worst_ftf : NAN;
    values[METRIC_DEADLINE_MISS_RATE] = sum_mean(sums->missed);
    values[METRIC_PREEMPTIONS] = sum_total(sums->preemptions);
    values[METRIC_COST] = sum_total(sums->cost);
    values[METRIC_ENERGY_KWH] = sum_total(sums->energy);
    values[METRIC_FAILURES] = sum_total(sums->failures);
    values[METRIC_LOST_TIME] = sum_total(sums->lost_time);
    values[METRIC_CONFLICTS] = sum_total(sums->conflicts);
    values[METRIC_GOODPUT] = share_of(sums->useful, sums->useful_of);
    values[METRIC_CARBON_KG] = sum_total(sums->carbon);
    values[METRIC_SERVED_ON_TARGET] = share_of(sums->on_target, sums->offered);
    values[METRIC_P50_WAIT] = percentile(sums->waits, sums->wait_count, 50);
    values[METRIC_P95_WAIT] = percentile(sums->waits, sums->wait_count, 95);
    values[METRIC_P99_WAIT] = percentile(sums->waits, sums->wait_count, 99);
    values[METRIC_MAX_WAIT] = percentile(sums->waits, sums->wait_count, 100);
    values[METRIC_GPU_HOURS] = use.held / to_seconds(HOUR);
    values[METRIC_IDLE_GPUS] = use.seconds > 0 ? use.idle / use.seconds : NAN;
    values[METRIC_OWNED_COST] = use.owned_cost;
}

void metric_sums_free(struct metric_sums *sums)
{
    mem_free(sums->jcts);
    mem_free(sums->waits);
    *sums = (struct metric_sums){0};
}

struct period window_period(struct window window, const struct span *whole,
                            const struct span *counted)
{
    const struct span *span = window.first || window.last != SIZE_MAX ? counted : whole;
    if (!span->has_submit || !span->has_end)
        return (struct period){0, 0};
    /* A bound that was asked for holds even where the run has no job. */
    struct period asked = window.period;
    return (struct period){
        span == whole && asked.from > -TIME_NEVER ? asked.from : span->first_submit,
        asked.until < TIME_NEVER && span == whole ? asked.until
                                                  : usec_min(asked.until, span->last_end)};
}

bool window_parse(struct window *window, const char *text, struct diag *diag)
{
    const char *colon = strchr(text, ':');
    char first_text[32];
    int64_t first = 0, last = INT64_MAX;
    if (colon && colon - text < (ptrdiff_t)sizeof first_text) {
        snprintf(first_text, sizeof first_text, "%.*s", (int)(colon - text), text);
        if ((!*first_text || parse_integer(first_text, &first)) &&
            (!colon[1] || parse_integer(colon + 1, &last)) && first >= 0 && first <= last) {
            window->first = (size_t)first;
            window->last = colon[1] ? (size_t)last : SIZE_MAX;
            return true;
        }
    }
    return fail_usage(diag, "--window: expected FIRST:LAST with 0 <= FIRST <= LAST, got \"%s\"",
                      escaped(text).text);
}
