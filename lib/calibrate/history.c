#include "calibrate/history.h"

#include "base/order.h"

#include <stdlib.h>

/* Slurm's schedulers run every minute or so, and an epilog may take as long. */
#define LONGEST_LAG (120 * SECOND)

static int by_submit(const void *left, const void *right)
{
    const struct past_job *a = left, *b = right;
    return a->submit != b->submit ? COMPARE(a->submit, b->submit) : COMPARE(a->index, b->index);
}

static int by_start(const void *left, const void *right, void *jobs)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct past_job *all = jobs;
    return all[a].start != all[b].start ? COMPARE(all[a].start, all[b].start) : COMPARE(a, b);
}

static int by_end(const void *left, const void *right, void *jobs)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct past_job *all = jobs;
    return all[a].end != all[b].end ? COMPARE(all[a].end, all[b].end) : COMPARE(a, b);
}

static int by_time(const void *left, const void *right)
{
    const struct cpu_job_event *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->change, b->change);
}

static bool has_run(const struct job_spec *spec)
{
    return spec->recorded_start != TIME_NONE && spec->duration != TIME_NONE;
}

static struct past_job past_job_of(const struct jobs *jobs, const struct job_spec *spec)
{
    usec start = usec_max(spec->recorded_start, spec->submit_time);
    struct past_job job = {
        .submit = spec->submit_time,
        .start = start,
        .end = start + spec->duration,
        .eligible = spec->submit_time,
        .estimate = spec->estimate == TIME_NONE ? TIME_NEVER : spec->estimate,
        .gpus = request_gpus(&jobs->requests[spec->request]),
        .user = spec->user == NO_NAME ? (uint32_t)jobs->users.count : spec->user,
        .index = spec->index,
    };
    if (!jobs->after)
        return job;
    for (uint32_t i = jobs->after_start[job.index]; i < jobs->after_start[job.index + 1]; i++) {
        const struct job_spec *parent = &jobs->specs[jobs->after[i]];
        if (has_run(parent))
            job.eligible = usec_max(job.eligible, parent->recorded_start + parent->duration);
    }
    return job;
}

static bool list_cpu_events(struct job_history *history, const struct jobs *jobs, usec until)
{
    struct cpu_job_event *events = history->cpu_events =
        arena_array(history->arena, struct cpu_job_event, 2 * (jobs->count - history->count));
    if (history->arena->failed)
        return false;
    for (const struct job_spec *spec = jobs->specs; spec < jobs->specs + jobs->count; spec++)
        if (has_run(spec) && spec->submit_time < until && !jobs->requests[spec->request].gpus) {
            struct past_job job = past_job_of(jobs, spec);
            events[history->cpu_event_count++] = (struct cpu_job_event){job.start, job.user, 1};
            events[history->cpu_event_count++] = (struct cpu_job_event){job.end, job.user, -1};
        }
    if (history->cpu_event_count)
        qsort(events, history->cpu_event_count, sizeof *events, by_time);
    return true;
}

static bool choose_time_scales(struct job_history *history)
{
    double *durations = arena_array(history->arena, double, history->count);
    if (!durations)
        return false;
    for (uint32_t i = 0; i < history->count; i++)
        durations[i] = to_seconds(history->jobs[i].end - history->jobs[i].start);
    qsort(durations, history->count, sizeof *durations, compare_numbers);
    history->lag = usec_min(LONGEST_LAG, from_seconds(durations[history->count / 2] / 20) + 1);
    history->opens = history->jobs[history->by_start[0]].start;
    history->closes = usec_max(history->opens, history->jobs[history->count - 1].submit);
    history->day = usec_min(DAY, (history->closes - history->opens) / 20 + SECOND);
    history->day_count = (size_t)((history->closes - history->opens) / history->day) + 1;
    return true;
}

static bool find_peaks(struct job_history *history)
{
    struct playback playback;
    history->day_peaks = arena_array(history->arena, double, history->day_count);
    if (!history->day_peaks || !playback_start(&playback, history))
        return false;
    for (size_t day = 0; day < history->day_count; day++) {
        usec time = history->opens + (usec)day * history->day, end = time + history->day;
        while (time < end) {
            playback_advance(&playback, time);
            history->day_peaks[day] = fmax(history->day_peaks[day], playback.used);
            time = playback.started < history->count
                       ? history->jobs[history->by_start[playback.started]].start
                       : end;
        }
        history->peak = fmax(history->peak, history->day_peaks[day]);
    }
    return true;
}

bool history_make(struct job_history *history, const struct jobs *jobs, usec until,
                  struct arena *arena)
{
    *history = (struct job_history){.jobs = arena_array(arena, struct past_job, jobs->count),
                                    .by_start = arena_array(arena, uint32_t, jobs->count),
                                    .by_end = arena_array(arena, uint32_t, jobs->count),
                                    .user_count = (uint32_t)jobs->users.count + 1,
                                    .has_users = jobs->users.count > 0,
                                    .arena = arena};
    if (arena->failed)
        return false;
    for (const struct job_spec *spec = jobs->specs; spec < jobs->specs + jobs->count; spec++)
        if (has_run(spec) && spec->submit_time < until && jobs->requests[spec->request].gpus)
            history->jobs[history->count++] = past_job_of(jobs, spec);
    if (!history->count)
        return true;
    qsort(history->jobs, history->count, sizeof *history->jobs, by_submit);
    for (uint32_t i = 0; i < history->count; i++)
        history->by_start[i] = history->by_end[i] = i;
    qsort_r(history->by_start, history->count, sizeof(uint32_t), by_start, history->jobs);
    qsort_r(history->by_end, history->count, sizeof(uint32_t), by_end, history->jobs);
    return list_cpu_events(history, jobs, until) && choose_time_scales(history) &&
           find_peaks(history);
}

double history_peak_near(const struct job_history *history, usec time, size_t days)
{
    usec inside = usec_min(usec_max(time, history->opens), history->closes);
    size_t middle = (size_t)((inside - history->opens) / history->day);
    double peak = 0;
    for (size_t day = middle > days ? middle - days : 0;
         day <= middle + days && day < history->day_count; day++)
        peak = fmax(peak, history->day_peaks[day]);
    return peak;
}

bool playback_start(struct playback *playback, const struct job_history *history)
{
    struct arena *arena = history->arena;
    *playback = (struct playback){history,
                                  .user_gpus = arena_array(arena, double, history->user_count),
                                  .user_jobs = arena_array(arena, double, history->user_count),
                                  .user_cpu_jobs = arena_array(arena, double, history->user_count),
                                  .next = arena_array(arena, uint32_t, history->count + 1),
                                  .previous = arena_array(arena, uint32_t, history->count + 1)};
    if (arena->failed)
        return false;
    playback->next[history->count] = playback->previous[history->count] = history->count;
    return true;
}

static void hold(struct playback *playback, const struct past_job *job, int sign)
{
    playback->used += sign * job->gpus;
    playback->user_gpus[job->user] += sign * job->gpus;
    playback->user_jobs[job->user] += sign;
}

void playback_advance(struct playback *playback, usec time)
{
    const struct job_history *history = playback->history;
    const struct past_job *jobs = history->jobs;
    uint32_t *next = playback->next, *previous = playback->previous, count = history->count;
    while (playback->submitted < count && jobs[playback->submitted].submit <= time) {
        uint32_t at = playback->submitted++;
        previous[at] = previous[count];
        next[at] = count;
        next[previous[at]] = at;
        previous[count] = at;
    }
    while (playback->started < count && jobs[history->by_start[playback->started]].start <= time) {
        uint32_t at = history->by_start[playback->started++];
        next[previous[at]] = next[at];
        previous[next[at]] = previous[at];
        hold(playback, &jobs[at], 1);
    }
    while (playback->ended < count && jobs[history->by_end[playback->ended]].end <= time)
        hold(playback, &jobs[history->by_end[playback->ended++]], -1);
    while (playback->cpu_events < history->cpu_event_count &&
           history->cpu_events[playback->cpu_events].time <= time) {
        const struct cpu_job_event *event = &history->cpu_events[playback->cpu_events++];
        playback->user_cpu_jobs[event->user] += event->change;
    }
}

struct recent_ends playback_ends_before(const struct playback *playback, const struct past_job *job)
{
    const struct job_history *history = playback->history;
    struct recent_ends ends = {.own = NO_NAME};
    for (uint32_t i = playback->ended; i < history->count && ends.count < QUEUE_SCAN; i++) {
        const struct past_job *other = &history->jobs[history->by_end[i]];
        if (other->end > job->start)
            break;
        ends.count++;
        if (other->user == job->user && other->start < job->start)
            ends.own = history->by_end[i];
    }
    return ends;
}
