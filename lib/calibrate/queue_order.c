/* What the order of starts shows: nodes kept for short jobs, and priorities. */
#include "calibrate/evidence.h"

#include "base/order.h"

#include <stdlib.h>

static double quantile(double *numbers, size_t count, double share)
{
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    return numbers[(size_t)(share * (double)(count - 1))];
}

/* The shortest time limit among the jobs that wait and are free to start. */
static usec shortest_waiting(const struct playback *playback,
                             const struct user_limit limits[HELD_UNITS], usec now)
{
    const struct job_history *history = playback->history;
    usec shortest = TIME_NEVER;
    uint32_t at = playback->next[history->count];
    for (int seen = 0; at != history->count && seen < QUEUE_SCAN; at = playback->next[at], seen++) {
        const struct past_job *job = &history->jobs[at];
        if (job->eligible <= now - history->lag && !at_user_limit(limits, playback, job))
            shortest = usec_min(shortest, job->estimate);
    }
    return shortest;
}

static double peak_of_long_jobs(const struct job_history *history, usec longest_short)
{
    double used = 0, peak = 0;
    for (uint32_t started = 0, ended = 0; started < history->count; started++) {
        const struct past_job *job = &history->jobs[history->by_start[started]];
        for (; ended < history->count && history->jobs[history->by_end[ended]].end <= job->start;
             ended++) {
            const struct past_job *over = &history->jobs[history->by_end[ended]];
            used -= over->estimate > longest_short ? over->gpus : 0;
        }
        used += job->estimate > longest_short ? job->gpus : 0;
        peak = fmax(peak, used);
    }
    return peak;
}

usec longest_job_beyond(const struct job_history *history, double gpus)
{
    usec low = 0;
    for (usec high = MAX_SPAN; low < high;) {
        usec middle = low + (high - low) / 2;
        if (peak_of_long_jobs(history, middle) > gpus + GPU_SLACK)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool find_short_job_signs(const struct job_history *history,
                          const struct user_limit limits[HELD_UNITS], struct short_job_signs *signs)
{
    struct playback playback;
    double *estimates = arena_array(history->arena, double, history->count);
    double *idle = arena_array(history->arena, double, history->count);
    *signs = (struct short_job_signs){0};
    if (!playback_start(&playback, history))
        return false;
    for (uint32_t i = 0; i < history->count; i++) {
        const struct past_job *job = &history->jobs[history->by_start[i]];
        playback_advance(&playback, job->start - 1);
        if (job->start - job->eligible > history->lag)
            continue;
        struct queue_state state = queue_state_at(&playback, limits, job->start);
        double free_gpus = history_peak_near(history, job->start, 1) - state.used;
        if (state.largest > 0 && state.largest <= free_gpus + GPU_SLACK &&
            job->estimate < shortest_waiting(&playback, limits, job->start)) {
            estimates[signs->cases] = to_seconds(job->estimate);
            idle[signs->cases++] = free_gpus;
        }
    }
    if (signs->cases < FEWEST_CASES)
        return true;
    static const double shares[SHORT_LIMITS] = {0.5, 0.75, 0.95};
    signs->idle_gpus = quantile(idle, signs->cases, 0.5);
    for (int i = 0; i < SHORT_LIMITS; i++) {
        signs->limits[i] = from_seconds(quantile(estimates, signs->cases, shares[i]));
        signs->unused[i] = history->peak - peak_of_long_jobs(history, signs->limits[i]);
    }
    return true;
}

/* Each user's GPU time with a half-life of a week, as of the last update. */
struct recent_use {
    double *by_user;
    usec updated;
};

static void update_use(struct recent_use *use, const struct playback *playback, usec now)
{
    const struct job_history *history = playback->history;
    double elapsed = (double)(now - use->updated) / (double)history->day;
    if (elapsed < 1. / 24)
        return;
    double decay = exp2(-elapsed / 7);
    for (uint32_t user = 0; user < history->user_count; user++)
        use->by_user[user] = use->by_user[user] * decay + playback->user_gpus[user] * elapsed;
    use->updated = now;
}

/* Compares a job that starts with the older ones that still wait after it. */
static void count_start(struct order_signs *signs, const struct playback *playback,
                        const struct user_limit limits[HELD_UNITS], const double *use,
                        const struct past_job *job)
{
    const struct job_history *history = playback->history;
    const struct past_job *passed = NULL;
    bool overtakes = false;
    uint32_t at = playback->next[history->count];
    for (int seen = 0; at != history->count && seen < QUEUE_SCAN && !passed;
         at = playback->next[at], seen++) {
        const struct past_job *older = &history->jobs[at];
        if (older->eligible >= job->eligible || older->start <= job->start + history->lag ||
            at_user_limit(limits, playback, older))
            continue;
        overtakes = true;
        bool no_longer = job->estimate < TIME_NEVER
                             ? older->estimate <= job->estimate
                             : older->end - older->start <= job->end - job->start;
        passed = older->gpus <= job->gpus && no_longer ? older : NULL;
    }
    signs->starts += overtakes || job->start - job->eligible > history->lag;
    signs->overtakes += overtakes;
    signs->jumps += passed != NULL;
    signs->by_lighter += passed && use[job->user] < use[passed->user];
    signs->by_larger += passed && job->gpus > passed->gpus;
}

bool find_order_signs(const struct job_history *history, const struct user_limit limits[HELD_UNITS],
                      struct order_signs *signs)
{
    struct playback playback;
    struct recent_use use = {arena_array(history->arena, double, history->user_count),
                             history->opens};
    *signs = (struct order_signs){0};
    if (!playback_start(&playback, history))
        return false;
    for (uint32_t i = 0; i < history->count; i++) {
        const struct past_job *job = &history->jobs[history->by_start[i]];
        update_use(&use, &playback, job->start);
        playback_advance(&playback, job->start);
        count_start(signs, &playback, limits, use.by_user, job);
    }
    return true;
}
