#include "trace/import/slurm_site/job_entries.h"

static struct dump_key *key_of(struct dump *dump, const char *id, size_t length)
{
    size_t known = dump->job_keys.count;
    uint32_t key = intern(&dump->job_keys, id, length);
    if (key == NO_NAME || !arena_reserve(&dump->arena, dump->keys, dump->key_capacity, known + 1))
        return NULL;
    if (key == known)
        dump->keys[key] = (struct dump_key){NO_NAME, NO_NAME, TIME_NONE};
    return &dump->keys[key];
}

static bool was_requeued(const struct dump_attempt *attempt)
{
    static const char states[] = "PREEMPTED|REQUEUED|NODE_FAIL|BOOT_FAIL";
    return word_position(states, attempt->state, strlen(attempt->state)) >= 0;
}

/* The record after a resize starts either with the run or at the resize. */
static bool is_same_run(const struct dump_attempt *run, usec start)
{
    return start == run->start ||
           (run->resized && start > run->start &&
            (start < run->end || (start == run->end && ends_in_resize(run))));
}

/* The job's attempt that the entry shows again, or NULL. */
static struct dump_attempt *same_attempt(const struct dump_job *job, const struct job_entry *entry)
{
    for (struct dump_attempt *attempt = job->last; attempt; attempt = attempt->previous)
        if (attempt->start != TIME_NONE && entry->attempt.start != TIME_NONE
                ? is_same_run(attempt, entry->attempt.start)
                : attempt->submit == entry->attempt.submit && !was_requeued(attempt))
            return attempt;
    if (!job->last)
        return NULL;
    return job->last->end == TIME_NONE || (entry->live && !was_requeued(job->last)) ? job->last
                                                                                    : NULL;
}

/* The live queue adds to what the submit line gave. It forgets dependencies that are met. */
static void merge_options(struct submit_options *options, struct submit_options live)
{
    live.partitions = options->partitions ? options->partitions : live.partitions;
    live.dependency = options->dependency ? options->dependency : live.dependency;
    live.counts_nodes |= options->counts_nodes;
    live.exclusive |= options->exclusive;
    live.shares_with_few |= options->shares_with_few;
    *options = live;
}

/* Extends a resized run by a record of it. False if the run keeps its size: a job that has ended
 * has the size with which it started, and one that runs has its present size. */
static bool continue_run(struct dump_attempt *run, const struct dump_attempt *record)
{
    bool is_later = ends_in_resize(record) ? ends_in_resize(run) && record->end > run->end
                                           : ends_in_resize(run) || run->end == TIME_NONE;
    if (!is_later || record->start == TIME_NONE)
        return false;
    run->end = record->end;
    run->state = record->state;
    run->suspended = usec_max(run->suspended, record->suspended);
    if (run->end == TIME_NONE)
        run->nodes = record->nodes;
    return run->end == TIME_NONE;
}

static bool update_job(struct dump *dump, struct dump_job *job, const struct job_entry *entry,
                       struct dump_attempt *attempt)
{
    bool gives_size = entry->attempt.start != TIME_NONE;
    if (!attempt) {
        if (!(attempt = arena_array(&dump->arena, struct dump_attempt, 1)))
            return fail_memory(dump->diag);
        *attempt = entry->attempt;
        attempt->previous = job->last;
        job->last = attempt;
    } else if (attempt->resized) {
        gives_size = continue_run(attempt, &entry->attempt);
    } else if (attempt->end == TIME_NONE &&
               (attempt->start == TIME_NONE || entry->attempt.start != TIME_NONE)) {
        struct dump_attempt *previous = attempt->previous;
        *attempt = entry->attempt;
        attempt->previous = previous;
    }
    if (gives_size && !isnan(entry->job.allocated.cpus) &&
        (!entry->live || isnan(job->allocated.cpus))) {
        job->allocated = entry->job.allocated;
        job->partition = entry->job.partition;
    }
    if (attempt == job->last && entry->job.time_limit != TIME_NONE)
        job->time_limit = entry->job.time_limit;
    if (entry->live)
        merge_options(&job->options, entry->job.options);
    if (!*job->constraint)
        job->constraint = entry->job.constraint;
    if (!*job->reservation)
        job->reservation = entry->job.reservation;
    job->held = entry->job.held && job->last->start == TIME_NONE && job->last->end == TIME_NONE;
    job->in_queue |= entry->live;
    job->has_open_dependency = entry->job.has_open_dependency;
    return true;
}

/* The log of Slurm 25.11 has the components of a heterogeneous job under their raw ids while they
 * wait. Returns the job that a live component replaces for that reason, or NO_NAME. */
static uint32_t logged_under_raw_id(const struct dump *dump, const char *id,
                                    const struct job_entry *entry)
{
    uint32_t key = entry->live && strchr(id, '+')
                       ? intern_find(&dump->job_keys, entry->raw_id, strlen(entry->raw_id))
                       : NO_NAME;
    uint32_t job = key == NO_NAME ? NO_NAME : dump->keys[key].job;
    return job != NO_NAME && !strcmp(dump->jobs[job].id, entry->raw_id) &&
                   dump->jobs[job].last->start == TIME_NONE &&
                   dump->jobs[job].last->submit == entry->attempt.submit
               ? job
               : NO_NAME;
}

static bool add_job(struct dump *dump, const char *id, const struct job_entry *entry)
{
    struct dump_key *key = key_of(dump, id, strlen(id));
    if (!key)
        return fail_memory(dump->diag);
    struct dump_job *known = key->job == NO_NAME ? NULL : &dump->jobs[key->job];
    struct dump_attempt *attempt = known ? same_attempt(known, entry) : NULL;
    if (known && (attempt || (was_requeued(known->last) && known->user == entry->job.user)))
        return update_job(dump, known, entry, attempt);
    if (dump->job_count == MAX_JOBS)
        return import_fail(&dump->import, "more than the limit of 20,000,000 jobs");
    if (!array_reserve(dump->jobs, dump->job_capacity, dump->job_count + 1) || !dump->jobs)
        return fail_memory(dump->diag);
    uint32_t replaced = logged_under_raw_id(dump, id, entry);
    uint32_t index = key->job = replaced != NO_NAME ? replaced : (uint32_t)dump->job_count++;
    struct dump_job *job = &dump->jobs[index];
    *job = entry->job;
    job->id = known ? dump_format(dump, "%s#%u", id, index + 1)
                    : interned_text(&dump->job_keys, (uint32_t)(key - dump->keys));
    if (known)
        dump_note(dump, "have the id of an earlier job that had ended, and get #ROW after it");
    size_t stem = strcspn(id, "_+");
    if (id[stem] && (key = key_of(dump, id, stem))) {
        job->next_task = key->first_task;
        key->first_task = index;
        if (entry->attempt.eligible != TIME_NONE &&
            (key->first_eligible == TIME_NONE || entry->attempt.eligible < key->first_eligible))
            key->first_eligible = entry->attempt.eligible;
    }
    if (id[stem] && *entry->raw_id && (key = key_of(dump, entry->raw_id, strlen(entry->raw_id))))
        key->job = index;
    return update_job(dump, job, entry, NULL);
}

bool dump_add_entry(struct dump *dump, const char *id, struct job_entry *entry)
{
    const char *bracket = strchr(id, '[');
    dump->first_submit = usec_min(dump->first_submit, entry->attempt.submit);
    if (entry->attempt.end != TIME_NONE)
        dump->first_end = usec_min(dump->first_end, entry->attempt.end);
    dump->last_event = usec_max(usec_max(dump->last_event, entry->attempt.submit),
                                usec_max(entry->attempt.start, entry->attempt.end));
    if (!bracket)
        return add_job(dump, id, entry);
    if (strchr(bracket, '%'))
        entry->job.options.array_limit = (double)strtol(strchr(bracket, '%') + 1, NULL, 10);
    entry->raw_id = "";
    for (char *at = strchr(id, '['); strchr("[,", *at) && at[0] && at[1] >= '0' && at[1] <= '9';) {
        long first = strtol(at + 1, &at, 10), last = *at == '-' ? strtol(at + 1, &at, 10) : first;
        long step = *at == ':' ? strtol(at + 1, &at, 10) : 1;
        if (last > 4000000 || step < 1 || step > 4000000)
            return import_fail(&dump->import, "expected array tasks below 4,000,001, got \"%s\"",
                               escaped(id).text);
        for (long task = first; task <= last; task += step) {
            char name[64];
            snprintf(name, sizeof name, "%.*s%ld", (int)(bracket - id), id, task);
            if (!add_job(dump, name, entry))
                return false;
        }
    }
    return true;
}
