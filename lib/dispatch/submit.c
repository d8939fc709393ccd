#include "dispatch/submit.h"

#include <stdlib.h>

/* A job with steps of a model that has no rate yet can still run: its length is unknown. */
static bool bind_jobs(struct binding *binding, const struct bind_settings *settings,
                      struct diag *diag)
{
    struct workload *workload = &binding->workload;
    struct jobs *jobs = &binding->jobs;
    if (!workload_bind(workload, jobs, settings->cluster, &binding->throughputs, &settings->options,
                       diag))
        return false;
    bool again = false;
    for (size_t id = 0; id < jobs->request_count; id++)
        if (workload->profiles[id].reject_reason == REJECT_NO_RATE &&
            jobs->requests[id].has_steps) {
            jobs->requests[id].has_steps = false;
            again = true;
        }
    if (!again)
        return true;
    workload_free(workload);
    struct diag loud = *diag;
    diag->warn = NULL;
    again = workload_bind(workload, jobs, settings->cluster, &binding->throughputs,
                          &settings->options, diag);
    diag->warn = loud.warn;
    return again;
}

static bool bind_with_rates(struct binding *binding, const struct job_store *store,
                            const struct bind_settings *settings, bool estimates_serve,
                            struct diag *diag)
{
    struct jobs *jobs = &binding->jobs;
    struct measured_rate *rates =
        arena_array(&jobs->arena, struct measured_rate, store->rate_count);
    size_t count = 0;
    if (!rates)
        return fail_memory(diag);
    for (size_t i = 0; i < store->rate_count; i++)
        if (store->rates[i].of_model)
            rates[count++] = store->rates[i].rate;
    for (size_t j = 0; estimates_serve && j < jobs->count; j++)
        if (jobs->specs[j].duration == TIME_NONE)
            jobs->specs[j].duration = jobs->specs[j].estimate;
    return throughputs_corrected(&binding->throughputs, settings->throughputs, rates, count,
                                 settings->cluster, diag) &&
           bind_jobs(binding, settings, diag);
}

static bool check_lengths(const struct binding *binding, const struct policy *policy,
                          struct diag *diag)
{
    const struct jobs *jobs = &binding->jobs;
    for (const struct job_spec *spec = jobs->specs; spec < jobs->specs + jobs->count; spec++)
        if (policy->needs & NEEDS_RUN_TIME && isinf(workload_work(&binding->workload, spec)) &&
            workload_profile(&binding->workload, spec)->reject_reason == REJECT_NONE)
            return fail(diag,
                        "%s:%u: policy %s reads run times, so job \"%s\" needs a duration, an "
                        "estimate, or steps of a model whose rate is known",
                        jobs->source, spec->line, policy->name, escaped(job_id(spec)).text);
    return true;
}

static bool is_hidden(const char *column, const char *const *hidden)
{
    while (hidden && *hidden && strcmp(*hidden, column) != 0)
        hidden++;
    return hidden && *hidden;
}

static void write_row(struct writer *out, const struct job_store *store,
                      const struct job_record *entry, const char *const *hidden)
{
    write_text(out, entry ? entry->id : "job_id");
    if (entry)
        write_time(out, entry->submit_time);
    else
        write_text(out, "submit_time");
    for (uint32_t id = 0; id < store->columns.count; id++) {
        const char *column = interned_text(&store->columns, id);
        const char *cell = entry ? job_record_cell(store, entry, column) : column;
        if (!is_hidden(column, hidden))
            write_text(out, !*cell && !strcmp(column, "num_gpus") ? "1" : cell);
    }
    write_end_row(out);
}

/* Through a table, so that one reader serves all. */
static bool read_selection(struct binding *binding, const struct job_store *store,
                           struct selection selection, struct diag *diag)
{
    struct table_source source = {.path = store->journal.name.text};
    char *text = NULL;
    struct intern_table earlier = {0};
    struct writer *out = writer_open_memory(&text, &source.text_bytes, diag);
    if (!out)
        return false;
    size_t count = 0;
    bool ok = true;
    write_row(out, store, NULL, selection.hidden_columns);
    for (uint32_t job = 0; job < store->count; job++) {
        const struct job_record *entry = &store->jobs[job];
        if (selection.left_out && selection.left_out[job]) {
            ok &= intern(&earlier, entry->id, strlen(entry->id)) != NO_NAME;
            continue;
        }
        binding->store_jobs[count++] = job;
        write_row(out, store, entry, selection.hidden_columns);
    }
    ok = writer_close(out) && (ok || fail_memory(diag));
    source.text = text;
    ok = ok && (!count || jobs_read_commands(&binding->jobs, source,
                                             &(struct jobs_sequel){&earlier, "", 1, 0}, diag));
    free(text);
    intern_table_free(&earlier);
    return ok;
}

bool binding_make(struct binding *binding, const struct job_store *store,
                  const struct bind_settings *settings, struct selection selection,
                  struct diag *diag)
{
    struct diag quiet = {0}; /* submit_to_store has warned */
    *binding = (struct binding){.store_jobs = calloc(store->count + 1, sizeof(uint32_t))};
    if (!binding->store_jobs)
        return fail_memory(diag);
    if (read_selection(binding, store, selection, &quiet) &&
        (!binding->jobs.count ||
         (bind_with_rates(binding, store, settings, selection.estimates_serve, &quiet) &&
          (!selection.estimates_serve || check_lengths(binding, settings->policy, &quiet)))))
        return true;
    diag_record(diag, quiet.failure, "%s", quiet.error);
    return false;
}

void binding_free(struct binding *binding)
{
    workload_free(&binding->workload);
    jobs_free(&binding->jobs);
    throughputs_free(&binding->throughputs);
    free(binding->store_jobs);
}

static bool is_recorded(const char *column)
{
    return strcmp(column, "job_id") != 0 && strcmp(column, "submit_time") != 0;
}

static const char *job_store_spelling(const struct job_store *store, const char *column)
{
    for (uint32_t id = 0; id < store->columns.count; id++)
        if (column_names_match(interned_text(&store->columns, id), column))
            return interned_text(&store->columns, id);
    return column;
}

static uint32_t find_job(const struct job_store *store, const struct job_spec *spec)
{
    return intern_find(&store->ids, job_id(spec), strlen(job_id(spec)));
}

/* Sets cells[j] for each job that is new. */
static bool find_new(const struct job_store *store, struct jobs *jobs, bool may_repeat,
                     const char ***cells, size_t *count, struct diag *diag)
{
    int command = 0;
    while (strcmp(jobs->columns[command], "command") != 0)
        command++;
    for (size_t j = 0; j < jobs->count; j++) {
        const struct job_spec *spec = &jobs->specs[j];
        const char **row = arena_array(&jobs->arena, const char *, (size_t)jobs->column_count);
        uint32_t known = find_job(store, spec);
        if (!row || !job_cells(jobs, spec, &jobs->arena, row))
            return fail_memory(diag);
        if (known != NO_NAME &&
            (!may_repeat ||
             strcmp(row[command], job_record_cell(store, &store->jobs[known], "command")) != 0))
            return fail(diag, "%s:%u: job_id: the state folder has a job \"%s\" already%s",
                        jobs->source, spec->line, escaped(job_id(spec)).text,
                        may_repeat ? ", with another command" : "");
        if (known == NO_NAME && store->count &&
            llabs(usec_max(spec->submit_time, job_store_now(store)) - store->jobs->submit_time) >
                MAX_SPAN / 2)
            return fail(diag, "%s:%u: submit_time: it is over 50 years from the first job's",
                        jobs->source, spec->line);
        cells[j] = known == NO_NAME ? row : NULL;
        *count += known == NO_NAME;
    }
    return true;
}

static bool record_jobs(struct job_store *store, const struct jobs *jobs, const char ***cells,
                        const struct submission *submission)
{
    usec now = job_store_now(store);
    struct journal *journal = job_store_begin(store, "jobs", now);
    journal_text(journal, submission->request);
    journal_text(journal, submission->directory);
    journal_integer(journal, jobs->column_count - jobs_have_column(jobs, "job_id") -
                                 jobs_have_column(jobs, "submit_time"));
    for (int i = 0; i < jobs->column_count; i++)
        if (is_recorded(jobs->columns[i]))
            journal_text(journal, job_store_spelling(store, jobs->columns[i]));
    for (size_t j = 0; j < jobs->count; j++) {
        if (!cells[j])
            continue;
        journal_text(journal, job_id(&jobs->specs[j]));
        journal_integer(journal, usec_max(now, jobs->specs[j].submit_time));
        for (int i = 0; i < jobs->column_count; i++)
            if (is_recorded(jobs->columns[i]))
                journal_text(journal, cells[j][i]);
    }
    return journal_end(journal);
}

static size_t next_number(const struct job_store *store)
{
    size_t next = store->count + 1;
    for (size_t job = 0; job < store->count; job++) {
        char *end;
        unsigned long long number = strtoull(store->jobs[job].id, &end, 10);
        next = !*end && number >= next && number < UINT32_MAX ? number + 1 : next;
    }
    return next;
}

static bool check_size(const struct job_store *store, const struct jobs *jobs, size_t new_jobs,
                       struct diag *diag)
{
    size_t columns = store->columns.count + 2;
    for (int i = 0; i < jobs->column_count; i++)
        columns += is_recorded(jobs->columns[i]) &&
                   job_store_spelling(store, jobs->columns[i]) == jobs->columns[i];
    return (columns <= MAX_COLUMNS && store->count + new_jobs <= MAX_JOBS) ||
           fail(diag, "%s: a state folder's limit is 20,000,000 jobs and 4,096 columns",
                jobs->source);
}

static bool admit(struct job_store *store, const struct submission *submission,
                  struct binding *binding, const struct bind_settings *settings, struct diag *diag)
{
    struct jobs *jobs = &binding->jobs;
    const char ***cells = arena_array(&jobs->arena, const char **, jobs->count);
    size_t count = 0;
    if (!cells)
        return fail_memory(diag);
    if (!find_new(store, jobs, submission->may_repeat, cells, &count, diag) ||
        !check_size(store, jobs, count, diag))
        return false;
    if (!count)
        return true;
    if (settings && !(sched_check_columns(settings->policy, jobs, diag) &&
                      bind_with_rates(binding, store, settings, true, diag) &&
                      check_lengths(binding, settings->policy, diag)))
        return false;
    if (settings)
        workload_warn_rejected(&binding->workload, diag);
    return record_jobs(store, jobs, cells, submission);
}

bool submit_to_store(struct job_store *store, const struct submission *submission,
                     const struct bind_settings *settings, struct diag *diag)
{
    struct binding binding = {0};
    struct jobs_sequel sequel = {&store->ids, "",
                                 submission->numbered_from_1 ? 1 : next_number(store), 0};
    bool admitted = jobs_read_commands(&binding.jobs, submission->source, &sequel, diag) &&
                    admit(store, submission, &binding, settings, diag);
    binding_free(&binding);
    return admitted;
}
