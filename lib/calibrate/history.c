#include "calibrate/history.h"

#include "base/order.h"
#include "base/parse.h"

#include <stdlib.h>
#include <string.h>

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

/* Steps through a job's runs. */
struct run_reader {
    const struct jobs *jobs;
    int column;         /* of recorded_runs */
    const usec *starts; /* as for history_make */
    struct arena *arena;
    char *cell, *rest;
    size_t capacity;
    bool unreadable;
    struct past_job run;
};

/* Reads START-END@NODES from recorded_runs. A run that has not ended lasts the job's duration. */
static void read_run(struct run_reader *reader)
{
    struct past_job *run = &reader->run;
    const struct job_spec *spec = &reader->jobs->specs[run->index];
    char *item = strsep(&reader->rest, "|");
    const char *start = strsep(&item, "-"), *end = strsep(&item, "@");
    run->start = reader->starts ? reader->starts[run->index] : spec->recorded_start;
    run->end = TIME_NONE;
    reader->unreadable |= start && (!item || !parse_seconds(start, &run->start) ||
                                    (*end && !parse_seconds(end, &run->end)));
    run->start = usec_max(run->start, run->submit);
    run->end = run->end == TIME_NONE ? run->start + spec->duration : usec_max(run->start, run->end);
    run->is_last = !reader->rest;
}

static const struct past_job *first_run(struct run_reader *reader, const struct job_spec *spec)
{
    const struct jobs *jobs = reader->jobs;
    reader->rest = NULL;
    if (!reader->starts && reader->column != NO_COLUMN &&
        arena_reserve(reader->arena, reader->cell, reader->capacity, job_cell_bytes(spec)) &&
        reader->cell) {
        const char *text = job_cell(jobs, spec, reader->column, reader->cell);
        reader->rest = *text ? memmove(reader->cell, text, strlen(text) + 1) : NULL;
    }
    reader->run = (struct past_job){
        .submit = spec->submit_time,
        .eligible = spec->submit_time,
        .estimate = spec->estimate == TIME_NONE ? TIME_NEVER : spec->estimate,
        .gpus = request_gpus(&jobs->requests[spec->request]),
        .user = spec->user == NO_NAME ? (uint32_t)jobs->users.count : spec->user,
        .index = spec->index,
        .is_first = true,
    };
    if (!has_run(spec) || (reader->starts && reader->starts[spec->index] == TIME_NONE))
        return NULL;
    read_run(reader);
    return &reader->run;
}

static const struct past_job *next_run(struct run_reader *reader)
{
    struct past_job *run = &reader->run;
    if (run->is_last)
        return NULL;
    run->submit = run->eligible = run->end;
    run->is_first = false;
    read_run(reader);
    return run;
}

bool history_check(const struct jobs *jobs, struct diag *diag)
{
    struct arena arena = {0};
    struct run_reader reader = {jobs, jobs_column(jobs, "recorded_runs"), .arena = &arena};
    for (size_t j = 0; j < jobs->count && !reader.unreadable; j++)
        for (const struct past_job *run = first_run(&reader, &jobs->specs[j]); run;)
            run = next_run(&reader);
    arena_free(&arena);
    return !reader.unreadable ||
           fail(diag, "%s:%u: recorded_runs: expected START-END@NODES for each run", jobs->source,
                jobs->specs[reader.run.index].line);
}

/* Fills in the runs with GPUs, and the events of those without. */
static bool list_runs(struct job_history *history, const struct jobs *jobs, const usec *starts,
                      usec until)
{
    struct arena *arena = history->arena;
    struct run_reader reader = {jobs, jobs_column(jobs, "recorded_runs"), starts, .arena = arena};
    usec *ends = arena_array(arena, usec, jobs->count);
    size_t capacity = jobs->count, event_capacity = 0;
    if (!(history->jobs = arena_array(arena, struct past_job, capacity)))
        return !arena->failed;
    for (const struct job_spec *spec = jobs->specs; ends && spec < jobs->specs + jobs->count;
         spec++) {
        ends[spec->index] = TIME_NONE;
        for (const struct past_job *run = first_run(&reader, spec); run; run = next_run(&reader)) {
            ends[spec->index] = run->end;
            if (spec->submit_time >= until)
                continue;
            if (run->gpus > 0) {
                if (!arena_reserve(arena, history->jobs, capacity, history->count + 1))
                    return false;
                history->jobs[history->count++] = *run;
                history->job_count += run->is_first;
                continue;
            }
            size_t at = history->cpu_event_count;
            if (!arena_reserve(arena, history->cpu_events, event_capacity, at + 2))
                return false;
            history->cpu_events[at] = (struct cpu_job_event){run->start, run->user, 1};
            history->cpu_events[at + 1] = (struct cpu_job_event){run->end, run->user, -1};
            history->cpu_event_count += 2;
        }
    }
    for (uint32_t at = 0; ends && jobs->after && at < history->count; at++) {
        struct past_job *job = &history->jobs[at];
        for (uint32_t i = jobs->after_start[job->index]; i < jobs->after_start[job->index + 1]; i++)
            job->eligible = usec_max(job->eligible, ends[jobs->after[i]]);
    }
    if (history->cpu_event_count)
        qsort(history->cpu_events, history->cpu_event_count, sizeof *history->cpu_events, by_time);
    return !arena->failed;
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
    history->closes = history->opens;
    for (const struct past_job *job = history->jobs; job < history->jobs + history->count; job++)
        if (job->is_first)
            history->closes = usec_max(history->closes, job->submit);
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

bool history_make(struct job_history *history, const struct jobs *jobs, const usec *starts,
                  usec until, struct arena *arena)
{
    *history = (struct job_history){.user_count = (uint32_t)jobs->users.count + 1,
                                    .has_users = jobs->users.count > 0,
                                    .arena = arena};
    if (!list_runs(history, jobs, starts, until))
        return false;
    if (!history->count)
        return true;
    history->by_start = arena_array(arena, uint32_t, history->count);
    history->by_end = arena_array(arena, uint32_t, history->count);
    if (arena->failed)
        return false;
    qsort(history->jobs, history->count, sizeof *history->jobs, by_submit);
    for (uint32_t i = 0; i < history->count; i++)
        history->by_start[i] = history->by_end[i] = i;
    qsort_r(history->by_start, history->count, sizeof(uint32_t), by_start, history->jobs);
    qsort_r(history->by_end, history->count, sizeof(uint32_t), by_end, history->jobs);
    return choose_time_scales(history) && find_peaks(history);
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
