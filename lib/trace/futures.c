#include "trace/futures.h"

#include "base/format.h"
#include "base/order.h"
#include "base/parse.h"
#include "base/random.h"
#include "model/fields.h"

#include <stdio.h>
#include <string.h>

enum { LEAST_POOL = 10, MAX_ARRIVALS = 1000000 };
enum role { ROLE_PAST, ROLE_WITHDRAWN, ROLE_RUNNING, ROLE_WAITING };

struct past_job {
    usec submit_time;
    uint32_t index;
};

struct run_sample {
    uint64_t pool;
    double share;  /* of its time limit that it ran */
    bool censored; /* it still runs */
    uint32_t job;
};

/* A job without a time limit is measured against a day. */
static usec limit_of(const struct job_spec *spec)
{
    return spec->estimate > 0 ? spec->estimate : DAY;
}

static uint64_t pool_of(const struct job_spec *spec, int kind)
{
    uint64_t limit = spec->estimate > 0 ? (uint64_t)(spec->estimate / SECOND) + 1 : 0;
    return kind == POOL_ALL ? !limit : kind == POOL_LIMIT ? limit : limit << 32 | spec->user;
}

static int by_pool_and_share(const void *left, const void *right)
{
    const struct run_sample *a = left, *b = right;
    return a->pool != b->pool     ? COMPARE(a->pool, b->pool)
           : a->share != b->share ? COMPARE(a->share, b->share)
                                  : COMPARE(a->censored, b->censored);
}

static int by_submit_time(const void *left, const void *right)
{
    const struct past_job *a = left, *b = right;
    return a->submit_time != b->submit_time ? COMPARE(a->submit_time, b->submit_time)
                                            : COMPARE(a->index, b->index);
}

static const char *cell_named(const struct jobs *jobs, const char *const *cells, const char *name)
{
    int column = jobs_column(jobs, name);
    return column == NO_COLUMN ? "" : cells[column];
}

static enum role role_of(const struct futures *futures, const struct job_spec *spec,
                         const char *const *cells)
{
    const char *state = cell_named(futures->jobs, cells, "live_state");
    if (*state)
        return strcmp(state, "running") ? ROLE_WAITING : ROLE_RUNNING;
    if (*cell_named(futures->jobs, cells, "cancel_time"))
        return ROLE_WITHDRAWN;
    /* A job of the log may have come and gone while the dump was being made. */
    return spec->submit_time >= futures->now && spec->recorded_start == TIME_NONE ? ROLE_WAITING
                                                                                  : ROLE_PAST;
}

static bool add_job(struct futures *futures, const struct job_spec *spec, const char *const *cells)
{
    enum role role = role_of(futures, spec, cells);
    usec since, end, *elapsed = &futures->elapsed[spec->index];
    futures->roles[spec->index] = (uint8_t)role;
    *elapsed = role == ROLE_PAST ? spec->duration : TIME_NONE;
    if (role == ROLE_RUNNING &&
        parse_seconds(cell_named(futures->jobs, cells, "running_since"), &since))
        *elapsed = usec_max(0, futures->now - since);
    if (parse_seconds(cell_named(futures->jobs, cells, "recorded_end"), &end) &&
        end < futures->now && (futures->first_end == TIME_NONE || end < futures->first_end))
        futures->first_end = end;
    if (role == ROLE_WAITING)
        futures->waiting[futures->waiting_count++] = spec->index;
    if (role != ROLE_WITHDRAWN && spec->submit_time < futures->now && spec->submit_time > 0)
        futures->history[futures->history_count++] =
            (struct past_job){spec->submit_time, spec->index};
    for (int kind = 0; *elapsed != TIME_NONE && kind < FUTURES_POOLS; kind++)
        futures->samples[kind][futures->sample_count] =
            (struct run_sample){pool_of(spec, kind), (double)*elapsed / (double)limit_of(spec),
                                role == ROLE_RUNNING, spec->index};
    futures->sample_count += *elapsed != TIME_NONE;
    return role < ROLE_RUNNING ||
           intern(&futures->live_ids, job_id(spec), strlen(job_id(spec))) != NO_NAME;
}

/* The policy checks these too, but could only name a line of a future. */
static bool check_live_times(const struct jobs *jobs, const struct job_spec *spec,
                             const char *const *cells, struct diag *diag)
{
    static const char *const names[] = {"running_since", "requeued_at", "eligible_since"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = cell_named(jobs, cells, names[i]);
        usec time;
        if (*text && !parse_seconds(text, &time))
            return fail(diag, "%s:%u: %s: expected seconds, got \"%s\"", jobs->source, spec->line,
                        names[i], escaped(text).text);
    }
    return true;
}

bool futures_init(struct futures *futures, const struct jobs *jobs, usec now, struct diag *diag)
{
    *futures = (struct futures){.jobs = jobs, .now = now, .first_end = TIME_NONE};
    struct arena *arena = &futures->arena;
    const char **cells = arena_array(arena, const char *, (size_t)jobs->column_count);
    futures->waiting = arena_array(arena, uint32_t, jobs->count);
    futures->roles = arena_array(arena, uint8_t, jobs->count);
    futures->elapsed = arena_array(arena, usec, jobs->count);
    futures->history = arena_array(arena, struct past_job, jobs->count);
    for (int kind = 0; kind < FUTURES_POOLS; kind++)
        futures->samples[kind] = arena_array(arena, struct run_sample, jobs->count);
    bool ok = !arena->failed || fail_memory(diag);
    for (size_t j = 0; ok && j < jobs->count; j++) {
        struct arena row = {0};
        ok = (job_cells(jobs, &jobs->specs[j], &row, cells) || fail_memory(diag)) &&
             check_live_times(jobs, &jobs->specs[j], cells, diag) &&
             (add_job(futures, &jobs->specs[j], cells) || fail_memory(diag));
        arena_free(&row);
    }
    if (!ok)
        return false;
    qsort(futures->history, futures->history_count, sizeof *futures->history, by_submit_time);
    for (int kind = 0; kind < FUTURES_POOLS; kind++)
        qsort(futures->samples[kind], futures->sample_count, sizeof(struct run_sample),
              by_pool_and_share);
    return true;
}

void futures_free(struct futures *futures)
{
    intern_table_free(&futures->live_ids);
    arena_free(&futures->arena);
}

/* The position of the first sample that is after the key. */
static size_t samples_up_to(const struct futures *futures, int kind, uint64_t pool, double share)
{
    struct run_sample key = {pool, share, .censored = true};
    size_t low = 0;
    for (size_t high = futures->sample_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (by_pool_and_share(&futures->samples[kind][middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A short history leaves the distribution of run times uncertain too. So each future gives the past
 * jobs weights of its own, which is Rubin's Bayesian bootstrap. */
static const struct run_sample *draw_sample(const struct run_sample *samples, size_t count,
                                            uint64_t weight_seed, struct rng *rng)
{
    const double heaviest = 6, lightest = 0.01;
    for (;;) {
        const struct run_sample *sample = &samples[rng_below(rng, (uint32_t)count)];
        struct rng own = rng_seeded(weight_seed, sample->job);
        if (rng_uniform(rng) * heaviest < lightest + rng_exponential(&own, 1))
            return sample;
    }
}

/* Takes the share of a like job that ran longer than this one has so far. If that job still runs,
 * the draw goes on from where it is now, which gives the Kaplan-Meier distribution. Past the end of
 * all samples, any time up to the limit is as likely. */
static usec draw_run_time(const struct futures *futures, const struct job_spec *spec,
                          uint64_t weight_seed, struct rng *rng)
{
    usec elapsed = usec_max(0, futures->elapsed[spec->index]);
    double limit = (double)limit_of(spec), share = (double)elapsed / limit;
    for (int kind = 0; kind < FUTURES_POOLS;) {
        size_t first = samples_up_to(futures, kind, pool_of(spec, kind), share);
        size_t count = samples_up_to(futures, kind, pool_of(spec, kind), INFINITY) - first;
        if (count < (kind == POOL_ALL ? 1 : LEAST_POOL)) {
            kind++;
            continue;
        }
        const struct run_sample *like =
            draw_sample(&futures->samples[kind][first], count, weight_seed, rng);
        share = like->share;
        if (!like->censored)
            return usec_max(elapsed + SECOND,
                            usec_round(limit * (spec->estimate > 0 ? fmin(1, share) : share)));
    }
    return usec_max(elapsed + SECOND,
                    usec_round(limit * (share + rng_uniform(rng) * fmax(0, 1 - share))));
}

struct future_writer {
    const struct futures *futures;
    struct writer *out;
    struct rng rng;
    uint64_t weight_seed; /* of the past jobs' weights in this future */
    const char **cells;
    size_t arrivals, block; /* how many have been drawn, and from how many stretches of history */
};

/* Only dependencies on jobs that have not ended remain. */
static void write_live_dependencies(struct future_writer *future, const char *list,
                                    struct arena *arena)
{
    char *kept = arena_alloc(arena, strlen(list) + 2, 1), *end = kept;
    const char *id;
    for (size_t length; kept && next_item(&list, &id, &length);)
        if (intern_find(&future->futures->live_ids, id, length) != NO_NAME)
            end = mempcpy(stpcpy(end, "|"), id, length);
    write_text(future->out, kept ? kept + 1 : "");
}

/* A drawn duration already includes any time spent suspended. */
static bool is_copied(const char *name)
{
    return strncmp(name, "recorded_", 9) != 0 &&
           !items_include("job_id|submit_time|duration|suspended_time|after_delay", name);
}

/* With a submit time, the job is a drawn arrival that is modelled on `spec`. */
static bool write_job(struct future_writer *future, const struct job_spec *spec, usec submit_time)
{
    const struct futures *futures = future->futures;
    const struct jobs *jobs = futures->jobs;
    bool drawn = submit_time != TIME_NONE,
         known = drawn && futures->roles[spec->index] == ROLE_PAST;
    struct arena arena = {0};
    char text[128];
    bool ok = job_cells(jobs, spec, &arena, future->cells);
    snprintf(text, sizeof text, "future:%zu", future->arrivals += drawn);
    write_text(future->out, drawn ? text : job_id(spec));
    write_time(future->out, drawn                   ? submit_time
                            : spec->submit_time > 0 ? spec->submit_time
                                                    : futures->now);
    write_time(future->out, known
                                ? spec->duration
                                : draw_run_time(futures, spec, future->weight_seed, &future->rng));
    for (int column = 0; ok && column < jobs->column_count; column++) {
        const char *name = jobs->columns[column], *cell = future->cells[column];
        if (!is_copied(name))
            continue;
        if (drawn &&
            items_include("after|reservation|running_since|running_on|requeued_at|eligible_since",
                          name)) {
            write_text(future->out, "");
        } else if (drawn && *cell && items_include("array|het_job", name)) {
            snprintf(text, sizeof text, "future:%zu:%s", future->block, cell);
            write_text(future->out, text);
        } else if (!strcmp(name, "after")) {
            write_live_dependencies(future, cell, &arena);
        } else {
            write_text(future->out, cell);
        }
    }
    write_end_row(future->out);
    ok = ok && !arena.failed;
    arena_free(&arena);
    return ok;
}

/* Arrivals repeat stretches of the history, so they keep its bursts. Where it is long enough, a
 * stretch begins at the same time of the week, or of the day. Of the jobs from before a log's first
 * end, it has only those that were still there, so no stretch begins earlier. */
static bool write_arrivals(struct future_writer *future, usec horizon)
{
    const struct futures *futures = future->futures;
    usec span = futures->history_count
                    ? futures->now - usec_max(futures->history->submit_time, futures->first_end)
                    : 0;
    horizon = usec_min(horizon, span); /* a burst in a short history must not last for ever */
    usec period = span >= 14 * DAY ? 7 * DAY : span >= 2 * DAY ? DAY : SECOND;
    for (usec at = futures->now;
         span >= 60 * SECOND && at < futures->now + horizon && future->arrivals < MAX_ARRIVALS;
         future->block++) {
        usec periods = 1 + (usec)(rng_uniform(&future->rng) * floor((double)span / (double)period));
        usec from = futures->now - periods * period;
        size_t first = futures->history_count;
        while (first && futures->history[first - 1].submit_time >= from)
            first--;
        for (const struct past_job *job = &futures->history[first];
             job < futures->history + futures->history_count &&
             job->submit_time - from + at < futures->now + horizon;
             job++)
            if (!write_job(future, &futures->jobs->specs[job->index], job->submit_time - from + at))
                return false;
        at += futures->now - from;
    }
    return true;
}

bool futures_write(const struct futures *futures, uint64_t seed, uint64_t number, usec horizon,
                   struct writer *writer)
{
    const struct jobs *jobs = futures->jobs;
    struct future_writer future = {futures, writer, rng_seeded(seed, number),
                                   .cells = mem_calloc((size_t)jobs->column_count, sizeof(char *))};
    static const char header[] = "job_id,submit_time,duration";
    future.weight_seed = rng_next(&future.rng);
    write_cells(writer, header, sizeof header - 1);
    for (int column = 0; column < jobs->column_count; column++)
        if (is_copied(jobs->columns[column]))
            write_text(writer, jobs->columns[column]);
    write_end_row(writer);
    bool ok = future.cells;
    for (int role = ROLE_WAITING; role >= ROLE_RUNNING; role--)
        for (size_t j = 0; ok && j < jobs->count; j++)
            ok = futures->roles[j] != role || write_job(&future, &jobs->specs[j], TIME_NONE);
    ok = ok && write_arrivals(&future, horizon);
    mem_free(future.cells);
    return ok;
}
