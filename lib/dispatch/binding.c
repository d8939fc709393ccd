#include "dispatch/binding.h"

#include <stdlib.h>

/* Real jobs fetch their own inputs, so the scheduler is not told of after_delay. */
static bool is_hidden(const char *column, struct job_selection selection)
{
    return (selection.for_scheduling && !strcmp(column, "after_delay")) ||
           (selection.rigid && (!strcmp(column, "min_gpus") || !strcmp(column, "max_gpus")));
}

static bool write_unended_links(struct writer *out, const struct job_store *store,
                                const struct job_record *record, const bool *omitted)
{
    struct bytes ids = {0};
    for (size_t i = 0; i < record->after_count; i++) {
        const struct job_record *before = &store->jobs[record->after[i]];
        if (before->ended || (omitted && omitted[record->after[i]]))
            continue;
        bytes_add(&ids, "|", ids.length > 0);
        bytes_add(&ids, before->id, strlen(before->id));
    }
    bytes_add_text(&ids, "");
    write_text(out, ids.failed ? "" : ids.at);
    free(ids.at);
    return !ids.failed;
}

static void write_header(struct writer *out, const struct job_store *store,
                         struct job_selection selection)
{
    write_text(out, "job_id");
    write_text(out, "submit_time");
    for (uint32_t id = 0; id < store->columns.count; id++)
        if (!is_hidden(interned_text(&store->columns, id), selection))
            write_text(out, interned_text(&store->columns, id));
    write_end_row(out);
}

/* Whether the cell of a shape or a flag had no effect on the request. */
static bool was_ignored(const char *column, const struct job_request *request)
{
    return (!strcmp(column, "nodes") && !request->nodes) ||
           (!strcmp(column, "gpus_per_node") && !request->gpus_per_node) ||
           (!strcmp(column, "span_types") && !request->spans_types) ||
           (!strcmp(column, "exclusive") && !request->exclusive);
}

/* `own` is the job's request as its own table gave it, or NULL. False when out of memory. */
static bool write_job(struct writer *out, const struct job_store *store,
                      const struct job_record *record, const struct job_request *own,
                      struct job_selection selection)
{
    bool ok = true;
    write_text(out, record->id);
    write_time(out, record->submit_time);
    for (uint32_t id = 0; id < store->columns.count; id++) {
        const char *column = interned_text(&store->columns, id);
        const char *cell =
            own && was_ignored(column, own) ? "" : job_record_cell(store, record, column);
        if (selection.for_scheduling && !strcmp(column, "after"))
            ok &= write_unended_links(out, store, record, selection.omitted);
        else if (!is_hidden(column, selection))
            write_text(out, !*cell && !strcmp(column, "num_gpus") ? "1" : cell);
    }
    write_end_row(out);
    return ok;
}

/* A table in memory that is being written, so that one reader serves all. */
struct memory_table {
    struct writer *out;
    char *text;
    size_t bytes, rows;
    bool failed; /* memory ran out */
};

static bool memory_table_open(struct memory_table *table, const struct job_store *store,
                              struct job_selection selection, struct diag *diag)
{
    *table = (struct memory_table){0};
    if ((table->out = writer_open_memory(&table->text, &table->bytes, diag)))
        write_header(table->out, store, selection);
    return table->out;
}

/* Also frees the table. */
static bool memory_table_read(struct memory_table *table, struct jobs *jobs,
                              const struct job_store *store, const struct intern_table *earlier,
                              struct diag *diag)
{
    struct jobs_sequel sequel = {earlier, "", 1, .merged = true};
    bool ok = writer_close(table->out) && (!table->failed || fail_memory(diag));
    struct table_source source = {store->journal.name.text, table->text, table->bytes};
    ok = ok && (!table->rows || jobs_read_commands(jobs, source, &sequel, diag));
    free(table->text);
    return ok;
}

static bool has_shape_cells(const struct job_store *store, const struct job_record *record)
{
    return *job_record_cell(store, record, "nodes") ||
           *job_record_cell(store, record, "gpus_per_node") ||
           *job_record_cell(store, record, "span_types");
}

/* Reads the jobs of one submission, from its first job on. */
static bool read_submission(struct jobs *jobs, const struct job_store *store, uint32_t first,
                            struct diag *diag)
{
    struct memory_table table;
    if (!memory_table_open(&table, store, (struct job_selection){0}, diag))
        return false;
    for (size_t job = first; job < store->count && store->jobs[job].first_of_table == first;
         job++, table.rows++)
        table.failed |=
            !write_job(table.out, store, &store->jobs[job], NULL, (struct job_selection){0});
    return memory_table_read(&table, jobs, store, &store->ids, diag);
}

/* One bad cell of a shape or of span_types makes the reader ignore the whole column. That must not
 * reach the jobs of other submissions, so such cells are first read with their own. */
bool read_stored_jobs(struct jobs *jobs, const struct job_store *store,
                      struct job_selection selection, struct diag *diag)
{
    struct memory_table table;
    struct jobs submission = {0};
    uint32_t first = NO_NAME; /* of `submission` */
    *jobs = (struct jobs){.source = store->journal.name.text};
    if (!memory_table_open(&table, store, selection, diag))
        return false;
    for (size_t job = selection.first; job < store->count && !table.failed; job++) {
        const struct job_record *record = &store->jobs[job];
        if (selection.omitted && selection.omitted[job])
            continue;
        bool shaped = selection.for_scheduling && has_shape_cells(store, record);
        if (shaped && first != record->first_of_table) {
            jobs_free(&submission);
            first = record->first_of_table;
            if ((table.failed = !read_submission(&submission, store, first, diag)))
                break;
        }
        const struct job_request *own =
            shaped && submission.specs ? &submission.requests[submission.specs[job - first].request]
                                       : NULL;
        table.failed = !write_job(table.out, store, record, own, selection);
        table.rows++;
    }
    jobs_free(&submission);
    const struct intern_table none = {0};
    bool ok =
        memory_table_read(&table, jobs, store, selection.earlier ? selection.earlier : &none, diag);
    if (ok && selection.for_scheduling)
        estimates_as_durations(jobs);
    return ok;
}

void estimates_as_durations(struct jobs *jobs)
{
    for (size_t j = 0; j < jobs->count; j++)
        if (jobs->specs[j].duration == TIME_NONE)
            jobs->specs[j].duration = jobs->specs[j].estimate;
}

bool read_reported_rates(struct throughputs *table, const struct job_store *store,
                         const struct bind_settings *settings, struct diag *diag)
{
    struct measured_rate *rates = calloc(store->rate_count + 1, sizeof *rates);
    size_t count = 0;
    *table = (struct throughputs){0};
    if (!rates)
        return fail_memory(diag);
    for (size_t i = 0; i < store->rate_count; i++)
        if (store->rates[i].of_model)
            rates[count++] = store->rates[i].rate;
    bool ok =
        throughputs_corrected(table, settings->throughputs, rates, count, settings->cluster, diag);
    free(rates);
    return ok;
}

bool check_run_times_known(const struct workload *workload, size_t first,
                           const struct policy *policy, struct diag *diag)
{
    const struct jobs *jobs = workload->jobs;
    for (size_t j = first; policy->needs & NEEDS_RUN_TIME && j < jobs->count; j++) {
        const struct job_spec *spec = &jobs->specs[j];
        if (isinf(workload_work(workload, spec)) &&
            workload_profile(workload, spec)->reject_reason == REJECT_NONE)
            return fail(diag,
                        "%s:%u: policy %s reads run times, so job \"%s\" needs a duration, an "
                        "estimate, or steps of a model whose rate is known",
                        jobs->source, spec->line, policy->name, escaped(job_id(spec)).text);
    }
    return true;
}

void warn_if_priority_is_unread(const struct policy *policy, struct diag *diag)
{
    if (!policy->reads_priority)
        diag_warn(diag, "policy %s does not read priorities; see --policy priority", policy->name);
}

bool binding_bind(struct binding *binding, const struct job_store *store,
                  const struct bind_settings *settings, struct diag *diag)
{
    struct workload_options options = settings->options;
    options.run_unrated = true;
    return read_reported_rates(&binding->throughputs, store, settings, diag) &&
           workload_bind(&binding->workload, &binding->jobs, settings->cluster,
                         &binding->throughputs, &options, diag);
}

bool binding_check(struct binding *binding, const struct job_store *store,
                   const struct bind_settings *settings, struct diag *diag)
{
    return sched_check_columns(settings->policy, &binding->jobs, diag) &&
           binding_bind(binding, store, settings, diag) &&
           check_run_times_known(&binding->workload, 0, settings->policy, diag);
}

void binding_free(struct binding *binding)
{
    workload_free(&binding->workload);
    jobs_free(&binding->jobs);
    throughputs_free(&binding->throughputs);
    *binding = (struct binding){0};
}
