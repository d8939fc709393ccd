#include "dispatch/intake.h"

#include <stdlib.h>

/* A job with steps of a model that has no rate yet can still run: its length is unknown. */
static bool bind_jobs(struct binding *binding, const struct site_terms *terms, struct diag *diag)
{
    struct workload *workload = &binding->workload;
    struct jobs *jobs = &binding->jobs;
    if (!workload_bind(workload, jobs, terms->cluster, &binding->throughputs, &terms->options,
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
    again =
        workload_bind(workload, jobs, terms->cluster, &binding->throughputs, &terms->options, diag);
    diag->warn = loud.warn;
    return again;
}

static bool bind_with_rates(struct binding *binding, const struct ledger *ledger,
                            const struct site_terms *terms, bool estimates_serve, struct diag *diag)
{
    struct jobs *jobs = &binding->jobs;
    struct measured_rate *rates =
        arena_array(&jobs->arena, struct measured_rate, ledger->rate_count);
    size_t count = 0;
    if (!rates)
        return fail_memory(diag);
    for (size_t i = 0; i < ledger->rate_count; i++)
        if (ledger->rates[i].of_model)
            rates[count++] = ledger->rates[i].rate;
    for (size_t j = 0; estimates_serve && j < jobs->count; j++)
        if (jobs->specs[j].duration == TIME_NONE)
            jobs->specs[j].duration = jobs->specs[j].estimate;
    return throughputs_corrected(&binding->throughputs, terms->throughputs, rates, count,
                                 terms->cluster, diag) &&
           bind_jobs(binding, terms, diag);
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

static void write_row(struct writer *out, const struct ledger *ledger, const struct entry *entry,
                      const char *const *hidden)
{
    write_text(out, entry ? entry->id : "job_id");
    if (entry)
        write_time(out, entry->submit_time);
    else
        write_text(out, "submit_time");
    for (uint32_t id = 0; id < ledger->columns.count; id++) {
        const char *column = interned_text(&ledger->columns, id);
        const char *cell = entry ? entry_cell(ledger, entry, column) : column;
        if (!is_hidden(column, hidden))
            write_text(out, !*cell && !strcmp(column, "num_gpus") ? "1" : cell);
    }
    write_end_row(out);
}

/* Through a table, so that one reader serves all. */
static bool read_selection(struct binding *binding, const struct ledger *ledger,
                           struct selection selection, struct diag *diag)
{
    struct table_source source = {.path = ledger->journal.name.text};
    char *text = NULL;
    struct intern_table earlier = {0};
    struct writer *out = writer_open_memory(&text, &source.text_bytes, diag);
    if (!out)
        return false;
    size_t count = 0;
    bool ok = true;
    write_row(out, ledger, NULL, selection.hidden_columns);
    for (uint32_t job = 0; job < ledger->count; job++) {
        const struct entry *entry = &ledger->entries[job];
        if (selection.left_out && selection.left_out[job]) {
            ok &= intern(&earlier, entry->id, strlen(entry->id)) != NO_NAME;
            continue;
        }
        binding->ledger_jobs[count++] = job;
        write_row(out, ledger, entry, selection.hidden_columns);
    }
    ok = writer_close(out) && (ok || fail_memory(diag));
    source.text = text;
    ok = ok && (!count || jobs_read_commands(&binding->jobs, source,
                                             &(struct jobs_sequel){&earlier, "", 1, 0}, diag));
    free(text);
    intern_table_free(&earlier);
    return ok;
}

bool binding_make(struct binding *binding, const struct ledger *ledger,
                  const struct site_terms *terms, struct selection selection, struct diag *diag)
{
    struct diag quiet = {0}; /* intake_admit has warned */
    *binding = (struct binding){.ledger_jobs = calloc(ledger->count + 1, sizeof(uint32_t))};
    if (!binding->ledger_jobs)
        return fail_memory(diag);
    if (read_selection(binding, ledger, selection, &quiet) &&
        (!binding->jobs.count ||
         (bind_with_rates(binding, ledger, terms, selection.estimates_serve, &quiet) &&
          (!selection.estimates_serve || check_lengths(binding, terms->policy, &quiet)))))
        return true;
    diag_record(diag, quiet.failure, "%s", quiet.error);
    return false;
}

void binding_free(struct binding *binding)
{
    workload_free(&binding->workload);
    jobs_free(&binding->jobs);
    throughputs_free(&binding->throughputs);
    free(binding->ledger_jobs);
}

static bool is_recorded(const char *column)
{
    return strcmp(column, "job_id") != 0 && strcmp(column, "submit_time") != 0;
}

static const char *ledger_spelling(const struct ledger *ledger, const char *column)
{
    for (uint32_t id = 0; id < ledger->columns.count; id++)
        if (column_names_match(interned_text(&ledger->columns, id), column))
            return interned_text(&ledger->columns, id);
    return column;
}

static uint32_t find_job(const struct ledger *ledger, const struct job_spec *spec)
{
    return intern_find(&ledger->ids, job_id(spec), strlen(job_id(spec)));
}

/* Sets cells[j] for each job that is new. */
static bool find_new(const struct ledger *ledger, struct jobs *jobs, bool may_repeat,
                     const char ***cells, size_t *count, struct diag *diag)
{
    int command = 0;
    while (strcmp(jobs->columns[command], "command") != 0)
        command++;
    for (size_t j = 0; j < jobs->count; j++) {
        const struct job_spec *spec = &jobs->specs[j];
        const char **row = arena_array(&jobs->arena, const char *, (size_t)jobs->column_count);
        uint32_t known = find_job(ledger, spec);
        if (!row || !job_cells(jobs, spec, &jobs->arena, row))
            return fail_memory(diag);
        if (known != NO_NAME &&
            (!may_repeat ||
             strcmp(row[command], entry_cell(ledger, &ledger->entries[known], "command")) != 0))
            return fail(diag, "%s:%u: job_id: the state folder has a job \"%s\" already%s",
                        jobs->source, spec->line, escaped(job_id(spec)).text,
                        may_repeat ? ", with another command" : "");
        if (known == NO_NAME && ledger->count &&
            llabs(usec_max(spec->submit_time, ledger_now(ledger)) - ledger->entries->submit_time) >
                MAX_SPAN / 2)
            return fail(diag, "%s:%u: submit_time: it is over 50 years from the first job's",
                        jobs->source, spec->line);
        cells[j] = known == NO_NAME ? row : NULL;
        *count += known == NO_NAME;
    }
    return true;
}

static bool record_jobs(struct ledger *ledger, const struct jobs *jobs, const char ***cells,
                        const struct intake *intake)
{
    usec now = ledger_now(ledger);
    struct journal *journal = ledger_begin(ledger, "jobs", now);
    journal_text(journal, intake->request);
    journal_text(journal, intake->directory);
    journal_integer(journal, jobs->column_count - jobs_have_column(jobs, "job_id") -
                                 jobs_have_column(jobs, "submit_time"));
    for (int i = 0; i < jobs->column_count; i++)
        if (is_recorded(jobs->columns[i]))
            journal_text(journal, ledger_spelling(ledger, jobs->columns[i]));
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

static size_t next_number(const struct ledger *ledger)
{
    size_t next = ledger->count + 1;
    for (size_t job = 0; job < ledger->count; job++) {
        char *end;
        unsigned long long number = strtoull(ledger->entries[job].id, &end, 10);
        next = !*end && number >= next && number < UINT32_MAX ? number + 1 : next;
    }
    return next;
}

static bool check_size(const struct ledger *ledger, const struct jobs *jobs, size_t new_jobs,
                       struct diag *diag)
{
    size_t columns = ledger->columns.count + 2;
    for (int i = 0; i < jobs->column_count; i++)
        columns += is_recorded(jobs->columns[i]) &&
                   ledger_spelling(ledger, jobs->columns[i]) == jobs->columns[i];
    return (columns <= MAX_COLUMNS && ledger->count + new_jobs <= MAX_JOBS) ||
           fail(diag, "%s: a state folder's limit is 20,000,000 jobs and 4,096 columns",
                jobs->source);
}

static bool admit(struct ledger *ledger, const struct intake *intake, struct binding *binding,
                  const struct site_terms *terms, struct diag *diag)
{
    struct jobs *jobs = &binding->jobs;
    const char ***cells = arena_array(&jobs->arena, const char **, jobs->count);
    size_t count = 0;
    if (!cells)
        return fail_memory(diag);
    if (!find_new(ledger, jobs, intake->may_repeat, cells, &count, diag) ||
        !check_size(ledger, jobs, count, diag))
        return false;
    if (!count)
        return true;
    if (terms && !(sched_check_columns(terms->policy, jobs, diag) &&
                   bind_with_rates(binding, ledger, terms, true, diag) &&
                   check_lengths(binding, terms->policy, diag)))
        return false;
    if (terms)
        workload_warn_rejected(&binding->workload, diag);
    return record_jobs(ledger, jobs, cells, intake);
}

bool intake_admit(struct ledger *ledger, const struct intake *intake,
                  const struct site_terms *terms, struct diag *diag)
{
    struct binding binding = {0};
    struct jobs_sequel sequel = {&ledger->ids, "",
                                 intake->numbered_from_1 ? 1 : next_number(ledger), 0};
    bool admitted = jobs_read_commands(&binding.jobs, intake->source, &sequel, diag) &&
                    admit(ledger, intake, &binding, terms, diag);
    binding_free(&binding);
    return admitted;
}
