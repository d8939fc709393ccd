#include "dispatch/status.h"

#include "policy/actions.h"
#include "report/results.h"

#include <stdlib.h>
#include <time.h>

/* Of the reasons on a job's GPU types, the one that comes first here is shown. */
enum reason {
    REASON_POLICY,
    REASON_RESOURCES,
    REASON_NODE_DOWN,
    REASON_RESERVATION,
    REASON_POWER,
    REASON_LIMIT,
    REASON_HANDOVER,
    REASON_NEVER_FITS,
    REASON_UNKNOWN,
};

static const char *const reason_names[] = {"policy",      "resources",  "node_down",
                                           "reservation", "power",      "limit",
                                           "handover",    "never_fits", ""};

static enum reason reason_on_type(struct sched *sched, const struct job *job, int type)
{
    static const enum reason reasons[] = {
        [WAIT_NONE] = REASON_POLICY,         [WAIT_LIMIT] = REASON_LIMIT,
        [WAIT_POWER] = REASON_POWER,         [WAIT_RESERVATION] = REASON_RESERVATION,
        [WAIT_NODE_DOWN] = REASON_NODE_DOWN, [WAIT_RESOURCES] = REASON_RESOURCES};
    return reasons[sched_test(sched, job, type)];
}

static enum reason scheduler_reason(const struct live_sched *live, const struct live_job *own)
{
    if (!own->job)
        return own->unfit ? REASON_NEVER_FITS : REASON_UNKNOWN;
    if (own->job->running)
        return REASON_HANDOVER;
    type_set types = own->job->profile->demand.types;
    enum reason first = types ? REASON_UNKNOWN : reason_on_type(live->sched, own->job, NO_TYPE);
    for (; types; types &= types - 1) {
        enum reason reason = reason_on_type(live->sched, own->job, lowest_bit(types));
        first = reason < first ? reason : first;
    }
    return first;
}

void status_encode_reasons(const struct live_sched *live, struct bytes *out)
{
    for (size_t job = 0; job < live->job_count; job++)
        bytes_add(out, &(char){(char)('a' + scheduler_reason(live, &live->jobs[job]))}, 1);
    bytes_add_text(out, "");
}

static const char *reason_of(const struct job_store *store, const struct job_record *record,
                             usec now, bool attended, char letter)
{
    if (record->on_hold)
        return "held";
    if (record->submit_time > now)
        return "submit_time";
    for (size_t i = 0; i < record->after_count; i++)
        if (!store->jobs[record->after[i]].ended)
            return "dependency";
    if (!attended)
        return "no_dispatcher";
    return letter >= 'a' && letter < 'a' + REASON_UNKNOWN ? reason_names[letter - 'a'] : "";
}

const char *status_of_job(const struct job_record *record, bool attended)
{
    if (!record->ended)
        return attended && record->interval ? "running" : "waiting";
    return status_name(record->outcome.status == STATUS_UNFINISHED ? STATUS_CANCELLED
                                                                   : record->outcome.status);
}

/* As NODE:GPU, between `|`. */
static void write_places(struct writer *out, const struct run_interval *interval)
{
    struct bytes text = {0};
    for (size_t i = 0; interval && i < interval->place_count; i++) {
        const char *node = interval->places[3 * i], *gpu = interval->places[3 * i + 1];
        bytes_add(&text, "|", i > 0);
        bytes_add(&text, node, strlen(node));
        bytes_add(&text, ":", *gpu != '\0');
        bytes_add(&text, gpu, strlen(gpu));
    }
    bytes_add_text(&text, "");
    write_text(out, text.failed ? "" : text.at);
    free(text.at);
}

/* In the local time zone. */
static void write_date(struct writer *out, const struct job_store *store, usec time, bool brief)
{
    char text[64] = "";
    struct tm parts;
    if (time != TIME_NONE && store->wall_at_zero != TIME_NONE &&
        localtime_r(&(time_t){(time + store->wall_at_zero) / SECOND}, &parts))
        strftime(text, sizeof text, brief ? "%m-%d %H:%M" : "%F %T", &parts);
    write_text(out, text);
}

/* A line end is written as \n, so that each job keeps to one line. */
static void write_command(struct writer *out, const char *command)
{
    struct bytes text = {0};
    for (; *command; command++)
        bytes_add(&text, *command == '\n' ? "\\n" : command, *command == '\n' ? 2 : 1);
    bytes_add_text(&text, "");
    write_text(out, text.failed ? "" : text.at);
    free(text.at);
}

static void write_run(struct writer *out, const struct job_store *store,
                      const struct state_dir *dir, uint32_t job, struct status_options options)
{
    const struct job_record *record = &store->jobs[job];
    const struct outcome *outcome = &record->outcome;
    if (!options.brief) {
        write_time(out, record->submit_time);
        write_time(out, outcome->start_time);
        write_time(out, outcome->end_time);
    }
    write_places(out, options.attended ? record->interval : NULL);
    if (!options.brief)
        write_integer(out, outcome->preemptions);
    write_decimal(out, outcome->exit_status < 0 ? NAN : (double)outcome->exit_status, 0);
    if (options.brief)
        return;
    struct path log = job_log_path(dir, job_file_name(record->id, job).text, 0);
    write_text(out, record->launches ? log.text + strlen(dir->path) + 1 : "");
}

void status_write(struct writer *out, const struct job_store *store, const struct state_dir *dir,
                  struct status_options options)
{
    const char *run = options.brief ? "job_id,status,gpus,exit_status"
                                    : "job_id,status,submit_time,start_time,end_time,gpus,"
                                      "preemptions,exit_status,log";
    const char *rest = "reason,num_gpus,priority,time_limit,submitted,started,ended,command";
    write_cells(out, run, strlen(run));
    write_cells(out, rest, strlen(rest));
    write_end_row(out);
    usec now = job_store_now(store);
    size_t reason_count = strlen(options.reasons);
    tzset();
    for (uint32_t job = 0; job < store->count; job++) {
        const struct job_record *record = &store->jobs[job];
        const char *gpus = job_record_cell(store, record, "num_gpus");
        bool waits = !record->ended && !(options.attended && record->interval);
        char letter = options.reasons[job < reason_count ? job : reason_count];
        write_text(out, record->id);
        write_text(out, status_of_job(record, options.attended));
        write_run(out, store, dir, job, options);
        write_text(out, waits ? reason_of(store, record, now, options.attended, letter) : "");
        write_text(out, *gpus ? gpus : "1");
        write_text(out, job_record_cell(store, record, "priority"));
        write_text(out, job_record_cell(store, record, "time_limit"));
        write_date(out, store, record->submit_time, options.brief);
        write_date(out, store, record->outcome.start_time, options.brief);
        write_date(out, store, record->outcome.end_time, options.brief);
        write_command(out, job_record_cell(store, record, "command"));
        write_end_row(out);
    }
}
