#include "dispatch/ledger.h"

#include "proc/clock.h"

#include <stdlib.h>

static usec read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

static void set_clock(struct ledger *ledger)
{
    usec now = usec_max(ledger->last_time, read_clock(CLOCK_REALTIME) - ledger->wall_at_zero);
    ledger->clock_offset = now - read_clock(CLOCK_MONOTONIC);
}

bool ledger_open(struct ledger *ledger, const struct folder *folder, struct diag *diag)
{
    *ledger =
        (struct ledger){.spells_end = &ledger->spells, .wall_at_zero = TIME_NONE, .diag = diag};
    if (!journal_open(&ledger->journal, folder, ledger_apply, ledger, diag))
        return false;
    if (ledger->wall_at_zero != TIME_NONE)
        set_clock(ledger);
    return true;
}

void ledger_close(struct ledger *ledger)
{
    journal_close(&ledger->journal);
    free(ledger->entries);
    free(ledger->ended);
    free(ledger->rates);
    intern_table_free(&ledger->ids);
    intern_table_free(&ledger->columns);
    intern_table_free(&ledger->requests);
    arena_free(&ledger->arena);
}

usec ledger_now(const struct ledger *ledger)
{
    if (ledger->wall_at_zero == TIME_NONE)
        return 0;
    return usec_max(ledger->last_time, read_clock(CLOCK_MONOTONIC) + ledger->clock_offset);
}

/* Times that begin so late are those of a log. */
bool ledger_start_clock(struct ledger *ledger)
{
    if (ledger->wall_at_zero != TIME_NONE)
        return true;
    usec first = TIME_NEVER;
    for (size_t job = 0; job < ledger->count; job++)
        first = usec_min(first, ledger->entries[job].submit_time);
    first = first > HOUR && first < TIME_NEVER ? first : 0;
    if (first)
        diag_warn(ledger->diag, DIAG_NOTE "the clock starts at the first submit_time, %.0f",
                  to_seconds(first));
    journal_integer(ledger_begin(ledger, "clock", first), read_clock(CLOCK_REALTIME));
    if (!journal_end(&ledger->journal))
        return false;
    set_clock(ledger);
    return true;
}

const char *entry_cell(const struct ledger *ledger, const struct entry *entry, const char *column)
{
    uint32_t id = intern_find(&ledger->columns, column, strlen(column));
    return id < entry->cell_count && entry->cells[id] ? entry->cells[id] : "";
}

struct entry entry_as_of(const struct entry *entry, usec now)
{
    struct entry then = *entry;
    const struct spell *spell = entry->spell;
    if (!spell)
        return then;
    usec length = usec_max(0, now - spell->start);
    double seconds = to_seconds(length) * spell->share;
    then.outcome.held += length;
    then.outcome.gpu_seconds += *spell->places[1] ? seconds * (double)spell->place_count : 0;
    then.outcome.cost += seconds / 3600 * spell->price_per_hour;
    then.outcome.energy_kwh += seconds / 3600 * spell->watts / 1000;
    then.work_done += (double)length * spell->speed;
    then.spell = NULL;
    return then;
}

struct journal *ledger_begin(struct ledger *ledger, const char *kind, usec time)
{
    journal_text(&ledger->journal, kind);
    journal_integer(&ledger->journal, usec_max(time, ledger->last_time));
    return &ledger->journal;
}

bool ledger_stop(struct ledger *ledger, usec time, uint32_t job)
{
    journal_integer(ledger_begin(ledger, "stop", time), job);
    return journal_end(&ledger->journal);
}

bool ledger_retry(struct ledger *ledger, usec time, uint32_t job, int exit_status)
{
    journal_integer(ledger_begin(ledger, "retry", time), job);
    journal_integer(&ledger->journal, exit_status);
    return journal_end(&ledger->journal);
}

bool ledger_end(struct ledger *ledger, usec time, uint32_t job, enum job_status status,
                int exit_status)
{
    static const char *const kinds[] = {[STATUS_UNFINISHED] = "cancelled",
                                        [STATUS_DONE] = "done",
                                        [STATUS_REJECTED] = "rejected",
                                        [STATUS_FAILED] = "failed"};
    journal_integer(ledger_begin(ledger, kinds[status], time), job);
    journal_integer(&ledger->journal, exit_status);
    return journal_end(&ledger->journal);
}

bool ledger_rate(struct ledger *ledger, usec time, struct ledger_rate rate)
{
    struct journal *journal = ledger_begin(ledger, "rate", time);
    journal_text(journal, rate.rate.model);
    journal_integer(journal, rate.of_model);
    journal_text(journal, rate.rate.type);
    journal_number(journal, rate.rate.gpus);
    journal_integer(journal, rate.rate.batch_size);
    journal_integer(journal, rate.rate.spread);
    journal_number(journal, rate.rate.steps_per_sec);
    return journal_end(journal);
}

bool ledger_stop_all(struct ledger *ledger, usec time)
{
    for (uint32_t job = 0; job < ledger->count; job++)
        if (ledger->entries[job].spell && !ledger_stop(ledger, time, job))
            return false;
    return true;
}
