/* Adds the jobs of one table to another, whose columns and names may differ. */
#include "model/jobs_append.h"

#include "base/texts.h"
#include "model/fields.h"
#include "table/quoting.h"

#include <string.h>

/* The request's number, which is new if no equal request came since the last renewal. */
static uint32_t number_request(struct growing_jobs *growing, const struct job_request *request)
{
    char key[sizeof *request + sizeof growing->renewals];
    memcpy(mempcpy(key, request, sizeof *request), &growing->renewals, sizeof growing->renewals);
    return intern(&growing->requests, key, sizeof key);
}

bool growing_jobs_start(struct growing_jobs *growing, struct jobs *jobs)
{
    const struct jobs base = *jobs;
    *growing = (struct growing_jobs){
        .jobs = jobs,
        .spec_capacity = base.count,
        .request_capacity = base.request_count,
        .column_capacity = (size_t)base.column_count,
        .start_capacity = base.after ? base.count + 1 : 0,
        .link_capacity = base.after ? base.after_start[base.count] : 0,
    };
    jobs->arena = (struct arena){0};
    bool ok = intern_table_copy(&jobs->models, &base.models);
    ok &= intern_table_copy(&jobs->type_names, &base.type_names);
    ok &= intern_table_copy(&jobs->partitions, &base.partitions);
    ok &= intern_table_copy(&jobs->users, &base.users);
    ok &= intern_table_copy(&jobs->entities, &base.entities);
    ok &= intern_table_copy(&jobs->classes, &base.classes);
    for (const struct job_spec *spec = base.specs; ok && spec < base.specs + base.count; spec++)
        ok = intern(&growing->ids, job_id(spec), strlen(job_id(spec))) != NO_NAME;
    for (size_t id = 0; ok && id < base.request_count; id++)
        ok = number_request(growing, &base.requests[id]) != NO_NAME;
    return ok;
}

void growing_jobs_free(struct growing_jobs *growing)
{
    if (!growing->jobs)
        return;
    growing->jobs->specs = NULL; /* borrowed, or in the arena */
    growing->jobs->requests = NULL;
    jobs_free(growing->jobs);
    intern_table_free(&growing->ids);
    intern_table_free(&growing->requests);
}

bool jobs_check_append(const struct growing_jobs *growing, const struct jobs *more,
                       struct diag *diag)
{
    const struct jobs *jobs = growing->jobs;
    int columns = jobs->column_count;
    for (int i = 0; i < more->column_count; i++)
        columns += !jobs_have_column(jobs, more->columns[i]);
    if (jobs->count + more->count > MAX_JOBS || columns > MAX_COLUMNS)
        return fail(diag, "%s: the limit is 20,000,000 jobs and 4,096 columns in all",
                    more->source);
    for (const struct job_spec *spec = more->specs; spec < more->specs + more->count; spec++)
        if (intern_find(&growing->ids, job_id(spec), strlen(job_id(spec))) != NO_NAME)
            return fail(diag, "%s:%u: job_id: there is a job \"%s\" already", more->source,
                        spec->line, escaped(job_id(spec)).text);
    return true;
}

/* Gives every job `added` more cells, all empty. */
static bool pad_rows(struct jobs *jobs, int added)
{
    size_t commas = (size_t)added - !jobs->other_count;
    for (struct job_spec *spec = jobs->specs; commas && spec < jobs->specs + jobs->count; spec++) {
        const char *cells = next_text(spec->row);
        size_t used = (size_t)(cells - spec->row) + strlen(cells);
        char *row = arena_alloc(&jobs->arena, 1, used + commas + 1);
        if (!row)
            return false;
        memset(mempcpy(row, spec->row, used), ',', commas);
        spec->row = row;
    }
    jobs->other_count += added;
    return true;
}

static bool add_columns(struct growing_jobs *growing, const struct jobs *more)
{
    struct jobs *jobs = growing->jobs;
    int added = 0;
    for (int i = 0; i < more->column_count; i++) {
        const char *name = more->columns[i];
        if (jobs_have_column(jobs, name))
            continue;
        if (!arena_reserve(&jobs->arena, jobs->columns, growing->column_capacity,
                           jobs->column_count + 1) ||
            !(name = arena_text(&jobs->arena, name, strlen(name))))
            return false;
        jobs->columns[jobs->column_count++] = name;
        added += job_column_passes_through(name);
    }
    return !added || pad_rows(jobs, added);
}

/* The row of a job with these cells, in the order of the columns of `jobs`. `source` gives, for
 * each of those, the position of its cell or NO_COLUMN. */
static const char *join_row(struct jobs *jobs, const char *id, const char *const *cells,
                            const int *source, struct arena *scratch)
{
    size_t bytes = strlen(id) + 1;
    for (int i = 0; i < jobs->column_count; i++)
        bytes += 1 + (source[i] == NO_COLUMN ? 0 : quoted_bytes(strlen(cells[source[i]])));
    char *row = arena_alloc(scratch, 1, bytes);
    if (!row)
        return NULL;
    char *out = stpcpy(row, id) + 1;
    for (int i = 0, written = 0; i < jobs->column_count; i++) {
        if (!job_column_passes_through(jobs->columns[i]))
            continue;
        if (written++)
            *out++ = ',';
        if (source[i] != NO_COLUMN)
            out = quote_cell(out, cells[source[i]], strlen(cells[source[i]]));
    }
    return arena_text(&jobs->arena, row, (size_t)(out - row));
}

/* Turns the number of a name in `from` into its number in `to`. */
static bool renumber(uint32_t *id, const struct intern_table *from, struct intern_table *to)
{
    return *id == NO_NAME ||
           (*id = intern(to, from->items[*id].text, from->items[*id].length)) != NO_NAME;
}

static bool store_request(struct growing_jobs *growing, struct job_request request, uint32_t *id)
{
    struct jobs *jobs = growing->jobs;
    if ((*id = number_request(growing, &request)) == NO_NAME ||
        !arena_reserve(&jobs->arena, jobs->requests, growing->request_capacity, *id + 1))
        return false;
    if (*id == jobs->request_count)
        jobs->requests[jobs->request_count++] = request;
    return true;
}

static bool add_request(struct growing_jobs *growing, const struct jobs *more, uint32_t *id)
{
    struct jobs *jobs = growing->jobs;
    struct job_request request = more->requests[*id];
    return renumber(&request.model, &more->models, &jobs->models) &&
           renumber(&request.gpu_types, &more->type_names, &jobs->type_names) &&
           renumber(&request.ran_on, &more->type_names, &jobs->type_names) &&
           renumber(&request.partition, &more->partitions, &jobs->partitions) &&
           store_request(growing, request, id);
}

bool jobs_renew_requests(struct growing_jobs *growing)
{
    struct jobs *jobs = growing->jobs;
    growing->renewals++;
    /* Room for one more copies the specs if they are still borrowed. */
    bool ok = arena_reserve(&jobs->arena, jobs->specs, growing->spec_capacity, jobs->count + 1);
    for (struct job_spec *spec = jobs->specs; ok && spec < jobs->specs + jobs->count; spec++)
        ok = store_request(growing, jobs->requests[spec->request], &spec->request);
    return ok;
}

static bool add_job(struct growing_jobs *growing, const struct jobs *more, struct job_spec spec,
                    const int *source, struct arena *scratch)
{
    struct jobs *jobs = growing->jobs;
    const char **cells = arena_array(scratch, const char *, (size_t)more->column_count);
    if (!cells || !job_cells(more, &spec, scratch, cells) ||
        !(spec.row = join_row(jobs, job_id(&spec), cells, source, scratch)) ||
        !renumber(&spec.user, &more->users, &jobs->users) ||
        !renumber(&spec.entity, &more->entities, &jobs->entities) ||
        !renumber(&spec.class_name, &more->classes, &jobs->classes) ||
        !add_request(growing, more, &spec.request) ||
        (spec.index = intern(&growing->ids, job_id(&spec), strlen(job_id(&spec)))) == NO_NAME)
        return false;
    jobs->specs[jobs->count++] = spec;
    return true;
}

/* Reading the table has checked that `after` names only its own jobs and earlier ones. */
static bool add_links(struct growing_jobs *growing, size_t first, struct arena *scratch)
{
    struct jobs *jobs = growing->jobs;
    int column = jobs_column(jobs, "after");
    uint32_t used = jobs->after ? jobs->after_start[first] : 0;
    for (size_t job = first; column != NO_COLUMN && job < jobs->count; job++) {
        char *buffer = arena_alloc(scratch, 1, job_cell_bytes(&jobs->specs[job]));
        if (!buffer)
            return false;
        const char *list = job_cell(jobs, &jobs->specs[job], column, buffer), *id;
        for (size_t length; next_item(&list, &id, &length);) {
            if (!arena_reserve(&jobs->arena, jobs->after, growing->link_capacity,
                               (size_t)used + 1) ||
                !jobs->after)
                return false;
            jobs->after[used++] = intern_find(&growing->ids, id, length);
        }
        if (!jobs->after)
            continue;
        if (!arena_reserve(&jobs->arena, jobs->after_start, growing->start_capacity, job + 2))
            return false;
        jobs->after_start[job + 1] = used;
    }
    return true;
}

bool jobs_append(struct growing_jobs *growing, const struct jobs *more)
{
    struct jobs *jobs = growing->jobs;
    size_t first = jobs->count;
    struct arena scratch = {0};
    /* The first reservation copies the borrowed specs, which add_columns may change. */
    bool ok =
        arena_reserve(&jobs->arena, jobs->specs, growing->spec_capacity, first + more->count) &&
        add_columns(growing, more);
    int *source = ok ? arena_array(&scratch, int, (size_t)jobs->column_count) : NULL;
    ok = source;
    for (int i = 0; ok && i < jobs->column_count; i++)
        source[i] = jobs_column(more, jobs->columns[i]);
    for (size_t j = 0; ok && j < more->count; j++)
        ok = add_job(growing, more, more->specs[j], source, &scratch);
    ok = ok && add_links(growing, first, &scratch);
    arena_free(&scratch);
    return ok;
}
