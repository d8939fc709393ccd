/* What each kind of record does to the job store. False means that it is malformed, or that memory
 * ran out. */
#include "dispatch/job_store.h"

#include "base/parse.h"
#include "model/fields.h"

#include <stdlib.h>

/* The fields after a record's kind and time, and for most kinds after its job. */
struct journal_record {
    const char *const *fields;
    size_t left;
    usec time;
    uint32_t job;
    int variant;
    bool bad;
};

static const char *take_text(struct journal_record *record)
{
    record->bad |= !record->left;
    if (record->bad)
        return "";
    record->left--;
    return *record->fields++;
}

static int64_t take_integer(struct journal_record *record)
{
    char *end;
    const char *text = take_text(record);
    long long integer = strtoll(text, &end, 10);
    record->bad |= *end || !*text || integer < -1 || integer >= TIME_NEVER;
    return record->bad ? 0 : integer;
}

static double take_number(struct journal_record *record)
{
    double number = NAN;
    const char *text = take_text(record);
    record->bad |= *text && !parse_number(text, &number);
    return number;
}

static uint32_t intern_text(struct intern_table *names, const char *text)
{
    return intern(names, text, strlen(text));
}

static bool link_entry(struct job_store *store, struct job_record *entry)
{
    const char *cell = job_record_cell(store, entry, "after"), *id;
    uint32_t *after = *cell ? arena_array(&store->arena, uint32_t, strlen(cell)) : NULL;
    entry->after = after;
    for (size_t length; after && next_item(&cell, &id, &length);)
        if ((after[entry->after_count++] = intern_find(&store->ids, id, length)) == NO_NAME)
            return false;
    return !store->arena.failed;
}

static bool add_entry(struct job_store *store, struct journal_record *record,
                      const uint32_t *columns, size_t column_count, const char *directory)
{
    struct job_record entry = {.id = take_text(record),
                               .directory = directory,
                               .cells =
                                   arena_array(&store->arena, const char *, store->columns.count),
                               .cell_count = store->columns.count,
                               .outcome = {TIME_NONE, TIME_NONE, .exit_status = -1}};
    entry.submit_time = take_integer(record);
    if (!entry.cells || intern_text(&store->ids, entry.id) != store->count ||
        !array_reserve(store->jobs, store->capacity, store->count + 1))
        return false;
    for (size_t i = 0; i < column_count; i++)
        entry.cells[columns[i]] = take_text(record);
    store->jobs[store->count++] = entry;
    return !record->bad;
}

static bool apply_jobs(struct job_store *store, struct journal_record *record)
{
    const char *request = take_text(record), *directory = take_text(record);
    size_t column_count = (size_t)take_integer(record), first = store->count;
    uint32_t columns[MAX_COLUMNS];
    if (column_count > MAX_COLUMNS || intern_text(&store->requests, request) == NO_NAME)
        return false;
    for (size_t i = 0; i < column_count; i++)
        if ((columns[i] = intern_text(&store->columns, take_text(record))) == NO_NAME)
            return false;
    while (record->left)
        if (!add_entry(store, record, columns, column_count, directory))
            return false;
    for (size_t job = first; job < store->count; job++)
        if (!link_entry(store, &store->jobs[job]))
            return false;
    return true;
}

static bool apply_stop(struct job_store *store, struct journal_record *record)
{
    struct job_record *entry = &store->jobs[record->job];
    if (entry->interval)
        entry->interval->end = record->time;
    *entry = job_record_as_of(entry, record->time);
    return true;
}

/* For a job that runs, only its share or its speed changes. */
static bool apply_start(struct job_store *store, struct journal_record *record)
{
    struct job_record *entry = &store->jobs[record->job];
    if (!entry->interval) {
        entry->outcome.preemptions += entry->launches++ && !entry->retrying;
        entry->retrying = false;
    }
    if (entry->outcome.start_time == TIME_NONE)
        entry->outcome.start_time = record->time;
    apply_stop(store, record);
    struct run_interval *interval = arena_array(&store->arena, struct run_interval, 1);
    const char **places = arena_array(&store->arena, const char *, record->left);
    if (!interval || !places)
        return false;
    *interval = (struct run_interval){record->job, record->time, TIME_NONE, .places = places};
    double *numbers[] = {&interval->share, &interval->speed, &interval->price_per_hour,
                         &interval->watts, &interval->idle_watts};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = take_number(record);
    if (!(interval->place_count = record->left / 3))
        return false;
    for (size_t i = 0; i < 3 * interval->place_count; i++)
        places[i] = take_text(record);
    entry->interval = *store->intervals_end = interval;
    store->intervals_end = &interval->next;
    return true;
}

static bool apply_retry(struct job_store *store, struct journal_record *record)
{
    struct job_record *entry = &store->jobs[record->job];
    entry->outcome.exit_status = (int16_t)take_integer(record);
    entry->outcome.failures++;
    entry->retrying = true;
    return apply_stop(store, record);
}

static bool apply_end(struct job_store *store, struct journal_record *record)
{
    struct job_record *entry = &store->jobs[record->job];
    if (!array_reserve(store->ended, store->ended_capacity, store->ended_count + 1))
        return false;
    store->ended[store->ended_count++] = record->job;
    entry->ended = true;
    entry->outcome.status = (uint8_t)record->variant;
    entry->outcome.exit_status = (int16_t)take_integer(record);
    if (entry->launches)
        entry->outcome.end_time = record->time;
    return apply_stop(store, record);
}

static bool same_row(const struct measured_rate *a, const struct measured_rate *b)
{
    return !strcmp(a->model, b->model) && !strcmp(a->type, b->type) && a->gpus == b->gpus &&
           a->batch_size == b->batch_size && a->spread == b->spread;
}

static bool apply_rate(struct job_store *store, struct journal_record *record)
{
    struct reported_rate new = {{.model = take_text(record)}, false};
    new.of_model = take_integer(record);
    new.rate.type = take_text(record);
    new.rate.gpus = take_number(record);
    new.rate.batch_size = (int32_t)take_integer(record);
    new.rate.spread = take_integer(record);
    new.rate.steps_per_sec = take_number(record);
    size_t at = 0;
    while (at < store->rate_count && !same_row(&store->rates[at].rate, &new.rate))
        at++;
    if (!array_reserve(store->rates, store->rate_capacity, at + 1))
        return false;
    store->rate_count += at == store->rate_count;
    store->rates[at] = new;
    store->rate_records++;
    return new.rate.gpus > 0 && new.rate.steps_per_sec > 0;
}

static bool apply_clock(struct job_store *store, struct journal_record *record)
{
    store->wall_at_zero = take_integer(record) - record->time;
    return true;
}

bool job_store_apply(void *context, const char *const *fields, size_t count)
{
    static const struct {
        const char *kind;
        bool (*apply)(struct job_store *store, struct journal_record *record);
        bool names_job;
        int variant;
    } kinds[] = {
        {"start", apply_start, true, 0},
        {"stop", apply_stop, true, 0},
        {"retry", apply_retry, true, 0},
        {"done", apply_end, true, STATUS_DONE},
        {"failed", apply_end, true, STATUS_FAILED},
        {"rejected", apply_end, true, STATUS_REJECTED},
        {"cancelled", apply_end, true, STATUS_UNFINISHED},
        {"jobs", apply_jobs, false, 0},
        {"rate", apply_rate, false, 0},
        {"clock", apply_clock, false, 0},
        {"alive", NULL, false, 0},
    };
    struct job_store *store = context;
    struct journal_record record = {fields, .left = count};
    const char *kind = take_text(&record);
    store->last_time = record.time = take_integer(&record);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(kind, kinds[i].kind) != 0)
            continue;
        uint64_t job = kinds[i].names_job ? (uint64_t)take_integer(&record) : 0;
        if (kinds[i].names_job && (job >= store->count || store->jobs[job].ended))
            return false;
        record.job = (uint32_t)job;
        record.variant = kinds[i].variant;
        return (!kinds[i].apply || kinds[i].apply(store, &record)) && !record.bad && !record.left;
    }
    return false;
}
