/* What each kind of record does to the ledger. False means that it is malformed, or that memory ran
 * out. */
#include "dispatch/ledger.h"

#include "base/parse.h"
#include "model/fields.h"

#include <stdlib.h>

/* The fields after a record's kind and time, and for most kinds after its job. */
struct record {
    const char *const *fields;
    size_t left;
    usec time;
    uint32_t job;
    int variant;
    bool bad;
};

static const char *take_text(struct record *record)
{
    record->bad |= !record->left;
    if (record->bad)
        return "";
    record->left--;
    return *record->fields++;
}

static int64_t take_integer(struct record *record)
{
    char *end;
    const char *text = take_text(record);
    long long integer = strtoll(text, &end, 10);
    record->bad |= *end || !*text || integer < -1 || integer >= TIME_NEVER;
    return record->bad ? 0 : integer;
}

static double take_number(struct record *record)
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

static bool link_entry(struct ledger *ledger, struct entry *entry)
{
    const char *cell = entry_cell(ledger, entry, "after"), *id;
    uint32_t *after = *cell ? arena_array(&ledger->arena, uint32_t, strlen(cell)) : NULL;
    entry->after = after;
    for (size_t length; after && next_item(&cell, &id, &length);)
        if ((after[entry->after_count++] = intern_find(&ledger->ids, id, length)) == NO_NAME)
            return false;
    return !ledger->arena.failed;
}

static bool add_entry(struct ledger *ledger, struct record *record, const uint32_t *columns,
                      size_t column_count, const char *directory)
{
    struct entry entry = {.id = take_text(record),
                          .directory = directory,
                          .cells = arena_array(&ledger->arena, const char *, ledger->columns.count),
                          .cell_count = ledger->columns.count,
                          .outcome = {TIME_NONE, TIME_NONE, .exit_status = -1}};
    entry.submit_time = take_integer(record);
    if (!entry.cells || intern_text(&ledger->ids, entry.id) != ledger->count ||
        !array_reserve(ledger->entries, ledger->capacity, ledger->count + 1))
        return false;
    for (size_t i = 0; i < column_count; i++)
        entry.cells[columns[i]] = take_text(record);
    ledger->entries[ledger->count++] = entry;
    return !record->bad;
}

static bool apply_jobs(struct ledger *ledger, struct record *record)
{
    const char *request = take_text(record), *directory = take_text(record);
    size_t column_count = (size_t)take_integer(record), first = ledger->count;
    uint32_t columns[MAX_COLUMNS];
    if (column_count > MAX_COLUMNS || intern_text(&ledger->requests, request) == NO_NAME)
        return false;
    for (size_t i = 0; i < column_count; i++)
        if ((columns[i] = intern_text(&ledger->columns, take_text(record))) == NO_NAME)
            return false;
    while (record->left)
        if (!add_entry(ledger, record, columns, column_count, directory))
            return false;
    for (size_t job = first; job < ledger->count; job++)
        if (!link_entry(ledger, &ledger->entries[job]))
            return false;
    return true;
}

static bool apply_stop(struct ledger *ledger, struct record *record)
{
    struct entry *entry = &ledger->entries[record->job];
    if (entry->spell)
        entry->spell->end = record->time;
    *entry = entry_as_of(entry, record->time);
    return true;
}

/* For a job that runs, only its share or its speed changes. */
static bool apply_start(struct ledger *ledger, struct record *record)
{
    struct entry *entry = &ledger->entries[record->job];
    if (!entry->spell) {
        entry->outcome.preemptions += entry->launches++ && !entry->retrying;
        entry->retrying = false;
    }
    if (entry->outcome.start_time == TIME_NONE)
        entry->outcome.start_time = record->time;
    apply_stop(ledger, record);
    struct spell *spell = arena_array(&ledger->arena, struct spell, 1);
    const char **places = arena_array(&ledger->arena, const char *, record->left);
    if (!spell || !places)
        return false;
    *spell = (struct spell){record->job, record->time, TIME_NONE, .places = places};
    double *numbers[] = {&spell->share, &spell->speed, &spell->price_per_hour, &spell->watts,
                         &spell->idle_watts};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = take_number(record);
    if (!(spell->place_count = record->left / 3))
        return false;
    for (size_t i = 0; i < 3 * spell->place_count; i++)
        places[i] = take_text(record);
    entry->spell = *ledger->spells_end = spell;
    ledger->spells_end = &spell->next;
    return true;
}

static bool apply_retry(struct ledger *ledger, struct record *record)
{
    struct entry *entry = &ledger->entries[record->job];
    entry->outcome.exit_status = (int16_t)take_integer(record);
    entry->outcome.failures++;
    entry->retrying = true;
    return apply_stop(ledger, record);
}

static bool apply_end(struct ledger *ledger, struct record *record)
{
    struct entry *entry = &ledger->entries[record->job];
    if (!array_reserve(ledger->ended, ledger->ended_capacity, ledger->ended_count + 1))
        return false;
    ledger->ended[ledger->ended_count++] = record->job;
    entry->ended = true;
    entry->outcome.status = (uint8_t)record->variant;
    entry->outcome.exit_status = (int16_t)take_integer(record);
    if (entry->launches)
        entry->outcome.end_time = record->time;
    return apply_stop(ledger, record);
}

static bool same_row(const struct measured_rate *a, const struct measured_rate *b)
{
    return !strcmp(a->model, b->model) && !strcmp(a->type, b->type) && a->gpus == b->gpus &&
           a->batch_size == b->batch_size && a->spread == b->spread;
}

static bool apply_rate(struct ledger *ledger, struct record *record)
{
    struct ledger_rate new = {{.model = take_text(record)}, false};
    new.of_model = take_integer(record);
    new.rate.type = take_text(record);
    new.rate.gpus = take_number(record);
    new.rate.batch_size = (int32_t)take_integer(record);
    new.rate.spread = take_integer(record);
    new.rate.steps_per_sec = take_number(record);
    size_t at = 0;
    while (at < ledger->rate_count && !same_row(&ledger->rates[at].rate, &new.rate))
        at++;
    if (!array_reserve(ledger->rates, ledger->rate_capacity, at + 1))
        return false;
    ledger->rate_count += at == ledger->rate_count;
    ledger->rates[at] = new;
    ledger->rate_records++;
    return new.rate.gpus > 0 && new.rate.steps_per_sec > 0;
}

static bool apply_clock(struct ledger *ledger, struct record *record)
{
    ledger->wall_at_zero = take_integer(record) - record->time;
    return true;
}

bool ledger_apply(void *context, const char *const *fields, size_t count)
{
    static const struct {
        const char *kind;
        bool (*apply)(struct ledger *ledger, struct record *record);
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
    struct ledger *ledger = context;
    struct record record = {fields, .left = count};
    const char *kind = take_text(&record);
    ledger->last_time = record.time = take_integer(&record);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(kind, kinds[i].kind) != 0)
            continue;
        uint64_t job = kinds[i].names_job ? (uint64_t)take_integer(&record) : 0;
        if (kinds[i].names_job && (job >= ledger->count || ledger->entries[job].ended))
            return false;
        record.job = (uint32_t)job;
        record.variant = kinds[i].variant;
        return (!kinds[i].apply || kinds[i].apply(ledger, &record)) && !record.bad && !record.left;
    }
    return false;
}
