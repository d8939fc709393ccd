#include "dispatch/job_store.h"

#include "proc/clock.h"

#include <stdlib.h>

static void set_clock(struct job_store *store)
{
    usec now = usec_max(store->last_time, clock_date() - store->wall_at_zero);
    store->clock_offset = now - from_seconds(clock_seconds());
}

bool job_store_open(struct job_store *store, const struct state_dir *dir, struct diag *diag)
{
    *store = (struct job_store){
        .intervals_end = &store->intervals, .wall_at_zero = TIME_NONE, .diag = diag};
    if (!journal_open(&store->journal, dir, job_store_apply, store, diag))
        return false;
    if (store->wall_at_zero != TIME_NONE)
        set_clock(store);
    return true;
}

void job_store_close(struct job_store *store)
{
    journal_close(&store->journal);
    free(store->jobs);
    free(store->ends);
    free(store->rates);
    intern_table_free(&store->ids);
    intern_table_free(&store->columns);
    intern_table_free(&store->requests);
    arena_free(&store->arena);
}

/* 0 if there is no job. */
static usec first_submit_time(const struct job_store *store)
{
    usec first = store->count ? TIME_NEVER : 0;
    for (size_t job = 0; job < store->count; job++)
        first = usec_min(first, store->jobs[job].submit_time);
    return first;
}

usec job_store_now(const struct job_store *store)
{
    if (store->wall_at_zero != TIME_NONE)
        return usec_max(store->last_time, from_seconds(clock_seconds()) + store->clock_offset);
    usec first = first_submit_time(store);
    return first >= FIRST_DATE ? first : 0;
}

/* Submit times that begin after an hour are taken to be those of a log. */
bool job_store_start_clock(struct job_store *store)
{
    if (store->wall_at_zero != TIME_NONE)
        return true;
    usec first = first_submit_time(store);
    first = first > HOUR ? first : 0;
    if (first)
        diag_warn(store->diag, DIAG_NOTE "the clock starts at the first submit_time, %.0f",
                  to_seconds(first));
    journal_integer(job_store_begin(store, "clock", first), clock_date());
    if (!journal_end(&store->journal))
        return false;
    set_clock(store);
    return true;
}

const char *job_record_cell(const struct job_store *store, const struct job_record *record,
                            const char *column)
{
    uint32_t id = intern_find(&store->columns, column, strlen(column));
    return id < record->cell_count && record->cells[id] ? record->cells[id] : "";
}

struct job_record job_record_as_of(const struct job_record *record, usec now)
{
    struct job_record then = *record;
    const struct run_interval *interval = record->interval;
    if (!interval)
        return then;
    usec length = usec_max(0, now - interval->start);
    double seconds = to_seconds(length) * interval->share;
    then.outcome.held += length;
    then.outcome.gpu_seconds += *interval->places[1] ? seconds * (double)interval->place_count : 0;
    then.outcome.cost += seconds / 3600 * interval->price_per_hour;
    then.outcome.energy_kwh += seconds / 3600 * interval->watts / 1000;
    then.work_done += (double)length * interval->speed;
    then.interval = NULL;
    return then;
}

struct journal *job_store_begin(struct job_store *store, const char *kind, usec time)
{
    journal_text(&store->journal, kind);
    journal_integer(&store->journal, usec_max(time, store->last_time));
    return &store->journal;
}

bool job_store_stop(struct job_store *store, usec time, uint32_t job)
{
    journal_integer(job_store_begin(store, "stop", time), job);
    return journal_end(&store->journal);
}

bool job_store_retry(struct job_store *store, usec time, uint32_t job, int exit_status)
{
    journal_integer(job_store_begin(store, "retry", time), job);
    journal_integer(&store->journal, exit_status);
    return journal_end(&store->journal);
}

bool job_store_end(struct job_store *store, usec time, uint32_t job, enum job_status status,
                   int exit_status)
{
    static const char *const kinds[] = {[STATUS_UNFINISHED] = "cancelled",
                                        [STATUS_DONE] = "done",
                                        [STATUS_REJECTED] = "rejected",
                                        [STATUS_FAILED] = "failed",
                                        [STATUS_TIMEOUT] = "timeout"};
    journal_integer(job_store_begin(store, kinds[status], time), job);
    journal_integer(&store->journal, exit_status);
    return journal_end(&store->journal);
}

bool job_store_edit(struct job_store *store, uint32_t job, const char *kind, const char *value)
{
    journal_integer(job_store_begin(store, kind, job_store_now(store)), job);
    if (value)
        journal_text(&store->journal, value);
    return journal_end(&store->journal);
}

bool job_store_rate(struct job_store *store, usec time, struct reported_rate rate)
{
    struct journal *journal = job_store_begin(store, "rate", time);
    journal_text(journal, rate.rate.model);
    journal_integer(journal, rate.of_model);
    journal_text(journal, rate.rate.type);
    journal_number(journal, rate.rate.gpus);
    journal_integer(journal, rate.rate.batch_size);
    journal_integer(journal, rate.rate.spread);
    journal_number(journal, rate.rate.steps_per_sec);
    return journal_end(journal);
}

bool job_store_stop_all(struct job_store *store, usec time)
{
    for (uint32_t job = 0; job < store->count; job++)
        if (store->jobs[job].interval && !job_store_stop(store, time, job))
            return false;
    return true;
}
