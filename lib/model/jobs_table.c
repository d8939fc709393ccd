/* Jobs from their table. */
#include "model/jobs.h"

#include "base/format.h"
#include "base/parse.h"
#include "model/cluster.h"
#include "model/fields.h"
#include "model/job_clock.h"
#include "model/job_links.h"
#include "model/layout_columns.h"
#include "model/lenient_columns.h"
#include "model/request_index.h"
#include "table/quoting.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The start of the year 10000. Times beyond it are most likely in milliseconds. */
#define LATEST_TIME (253402300800 * SECOND)

enum field {
    ID,
    GPUS,
    SUBMIT,
    DURATION,
    MODEL,
    STEPS,
    USER,
    ENTITY,
    WEIGHT,
    DEADLINE,
    ESTIMATE,
    GPU_TYPES,
    RAN_ON,
    CPUS,
    MEMORY,
    MIN_GPUS,
    MAX_GPUS_FIELD,
    BATCH_SIZE,
    AFTER,
    AFTER_DELAY,
    PARTITION,
    PRIORITY,
    CLASS,
    VALUE,
    NUM_PS,
    RECORDED_START,
    REQUIRED_RATE,
    COMMAND,
    GPUS_PER_NODE, /* the first of model/lenient_columns.h */
    SPAN_TYPES,
    SUSPENDED_TIME,
    CANCEL_TIME,
    OTHER,
};

/* By field. The names from OTHER on are read elsewhere, and are here so that a slip is noticed. */
static const char *const field_names[] = {"job_id",
                                          "num_gpus",
                                          "submit_time",
                                          "duration",
                                          "model",
                                          "steps",
                                          "user",
                                          "entity",
                                          "weight",
                                          "deadline",
                                          "estimate",
                                          "gpu_types",
                                          "ran_on",
                                          "cpus",
                                          "memory_gb",
                                          "min_gpus",
                                          "max_gpus",
                                          "batch_size",
                                          "after",
                                          "after_delay",
                                          "partition",
                                          "priority",
                                          "class",
                                          "value",
                                          "num_ps",
                                          "recorded_start",
                                          "required_rate",
                                          "command",
                                          "gpus_per_node",
                                          "span_types",
                                          "suspended_time",
                                          "cancel_time",
                                          "nodes",
                                          "reservation",
                                          "precision",
                                          "exclusive",
                                          NULL};

/* One job while its row is read. */
struct job_row {
    struct job_spec spec;
    struct job_request request;
    int64_t min_gpus, max_gpus;
    size_t after_count, delay_count;
    usec suspended, cancel_time;
    /* The value of the cell just read, if it is a number or a time. */
    double number;
    usec time;
};

struct loader {
    struct jobs *jobs;
    struct table *table;
    unsigned flags;
    const struct jobs_sequel *sequel; /* NULL for a first table */
    bool commands;                    /* every job needs one */
    struct source_column {
        enum field field;
        bool passes_through, keeps_missing_words;
    } * columns;
    int id_column;
    struct job_row blank; /* what each row starts from */
    struct lenient_columns lenient;
    struct layout_columns layout;
    size_t spec_capacity;
    struct request_index requests;
    char *row;
    size_t row_capacity;
    struct after_cell *afters;
    size_t after_count, after_capacity;
    usec first_submit, last_submit;
    size_t blank_submit_line;
    struct arena scratch;
};

static bool out_of_memory(struct loader *loader)
{
    return table_fail(loader->table, NO_COLUMN, "out of memory");
}

static bool read_gpus(struct table *table, int column, struct job_request *request)
{
    double gpus = -1;
    if (!table_try_number(table, column, &gpus) || gpus < 0)
        return table_fail(table, column, "expected a positive number, got \"%s\"",
                          escaped(table_text(table, column)).text);
    if (gpus > MAX_GPUS)
        return table_fail(table, column, "\"%s\" is past the limit of 10,000,000 GPUs",
                          escaped(table_text(table, column)).text);
    bool fraction = gpus > 0 && gpus < 1;
    request->gpus = fraction ? 1 : (int32_t)gpus;
    request->share = fraction ? (int32_t)fmax(1, rint(gpus * WHOLE_GPU)) : WHOLE_GPU;
    return fraction || request->gpus == gpus ||
           table_fail(table, column, "expected a whole number or a fraction below 1, got \"%s\"",
                      escaped(table_text(table, column)).text);
}

static bool read_number(struct table *table, int column, unsigned rule, struct job_row *job,
                        double *number)
{
    bool read = table_number(table, column, rule, &job->number);
    *number = job->number;
    return read;
}

static bool read_count(struct table *table, int column, struct job_row *job, int64_t *count)
{
    if (!table_integer(table, column, NON_NEGATIVE, count))
        return false;
    job->number = (double)*count;
    return *count <= INT32_MAX || table_fail(table, column, "\"%s\" is past the limit of 2^31 - 1",
                                             escaped(table_text(table, column)).text);
}

static bool read_duration(struct table *table, int column, struct job_row *job, usec *duration)
{
    bool read = table_duration(table, column, NON_NEGATIVE, &job->time);
    *duration = job->time;
    return read;
}

static bool read_time(struct table *table, int column, struct job_row *job, usec *time)
{
    if (!table_time(table, column, NON_NEGATIVE, &job->time))
        return false;
    *time = job->time;
    return *time < LATEST_TIME ||
           table_fail(table, column,
                      "\"%s\" is past the limit of a 100-year span, and as a date past the year "
                      "9999; times are in seconds",
                      escaped(table_text(table, column)).text);
}

static void blank_earlier_ids(char *ids, const struct intern_table *earlier)
{
    const char *item;
    size_t length;
    for (const char *list = ids; next_item(&list, &item, &length);)
        if (intern_find(earlier, item, length) != NO_NAME)
            memset(ids + (item - ids), ' ', length);
}

static bool read_after(struct loader *loader, int column, struct job_row *job)
{
    const char *cell = table_text(loader->table, column), *item;
    size_t length;
    for (const char *list = cell; next_item(&list, &item, &length);)
        job->after_count++;
    if (!job->after_count)
        return true;
    char *ids = arena_text(&loader->scratch, cell, strlen(cell));
    if (!ids || !array_reserve(loader->afters, loader->after_capacity, loader->after_count + 1))
        return out_of_memory(loader);
    if (loader->sequel)
        blank_earlier_ids(ids, loader->sequel->earlier);
    loader->afters[loader->after_count++] = (struct after_cell){(uint32_t)loader->jobs->count, ids};
    return true;
}

static bool read_delays(struct table *table, int column, struct job_row *job)
{
    const char *list = table_text(table, column), *item;
    usec delay;
    if (!strchr(list, '|')) {
        job->delay_count = 1;
        return read_duration(table, column, job, &delay);
    }
    for (size_t length; next_item(&list, &item, &length); job->delay_count++) {
        char text[64];
        if (snprintf(text, sizeof text, "%.*s", (int)length, item) >= (int)sizeof text ||
            !parse_duration(text, &delay))
            return table_fail(table, column, "expected times such as 90 or 2h, got \"%s\"",
                              escaped(text).text);
    }
    return true;
}

/* For a cell that is not empty. */
static bool read_cell(struct loader *loader, int column, enum field field, struct job_row *job)
{
    struct table *table = loader->table;
    struct jobs *jobs = loader->jobs;
    struct job_spec *spec = &job->spec;
    struct job_request *request = &job->request;
    int64_t count = 0;
    switch (field) {
    case SUBMIT:
        return read_time(table, column, job, &spec->submit_time);
    case DEADLINE:
        return read_time(table, column, job, &spec->deadline);
    case RECORDED_START:
        return read_time(table, column, job, &spec->recorded_start);
    case DURATION:
        return read_duration(table, column, job, &spec->duration);
    case ESTIMATE:
        return read_duration(table, column, job, &spec->estimate);
    case SUSPENDED_TIME:
        job->suspended = job->time = lenient_read_suspension(&loader->lenient);
        return !table_failed(table);
    case CANCEL_TIME:
        job->cancel_time = job->time = lenient_read_cancel_time(&loader->lenient);
        return !table_failed(table);
    case STEPS:
        request->has_steps = true;
        return read_number(table, column, NON_NEGATIVE, job, &spec->steps);
    case WEIGHT:
        return read_number(table, column, POSITIVE, job, &spec->weight);
    case REQUIRED_RATE:
        return read_number(table, column, POSITIVE, job, &request->required_rate);
    case PRIORITY:
        return read_number(table, column, ANY_SIGN, job, &spec->priority);
    case VALUE:
        return table_number(table, column, NON_NEGATIVE, &job->number);
    case CPUS:
        return field_amount(table, column, MILLI_PER_CPU, &job->number, &request->cpu_milli);
    case MEMORY:
        return field_amount(table, column, MB_PER_GB, &job->number, &request->memory_mb);
    case MIN_GPUS:
        return read_count(table, column, job, &job->min_gpus);
    case MAX_GPUS_FIELD:
        return read_count(table, column, job, &job->max_gpus);
    case NUM_PS:
        return read_count(table, column, job, &request->param_servers);
    case BATCH_SIZE:
        if (!read_count(table, column, job, &count))
            return false;
        request->batch_size = (int32_t)count;
        return true;
    case MODEL:
        return field_name(table, column, &jobs->models, &request->model);
    case GPU_TYPES:
        return field_name(table, column, &jobs->type_names, &request->gpu_types);
    case RAN_ON:
        return field_name(table, column, &jobs->type_names, &request->ran_on);
    case PARTITION:
        return field_name(table, column, &jobs->partitions, &request->partition);
    case USER:
        return field_name(table, column, &jobs->users, &spec->user);
    case ENTITY:
        return field_name(table, column, &jobs->entities, &spec->entity);
    case CLASS:
        return field_name(table, column, &jobs->classes, &spec->class_name);
    case AFTER:
        return read_after(loader, column, job);
    case AFTER_DELAY:
        return read_delays(table, column, job);
    default:
        return true;
    }
}

/* A user or a group may be called NA. In any other column that we read strictly, NA is an empty
 * cell. */
static bool keeps_missing_words(enum field field)
{
    return field >= GPUS_PER_NODE || field == USER || field == ENTITY || field == CLASS ||
           field == PARTITION || field == COMMAND || field == ID;
}

static size_t cell_length(struct loader *loader, int column, struct source_column source)
{
    if (source.keeps_missing_words || !table_is_missing(loader->table, column))
        return table_text_length(loader->table, column);
    if (source.field == SUBMIT && !loader->blank_submit_line)
        loader->blank_submit_line = table_line(loader->table);
    return 0;
}

/* Reads the cells into the job, and those that pass through into its row, in plain form. */
static bool read_cells(struct loader *loader, struct job_row *job)
{
    struct table *table = loader->table;
    const char *id = table_text(table, loader->id_column);
    size_t id_bytes = table_text_length(table, loader->id_column) + 1;
    char numbered[64];
    if (loader->id_column == NO_COLUMN && loader->sequel) {
        snprintf(numbered, sizeof numbered, "%s%zu", loader->sequel->id_prefix,
                 loader->sequel->first_id + loader->jobs->count);
        id_bytes = strlen(id = numbered) + 1;
    }
    size_t used = id_bytes;
    if (!array_reserve(loader->row, loader->row_capacity, used))
        return out_of_memory(loader);
    memcpy(loader->row, id, id_bytes);
    for (int column = 0, count = loader->jobs->column_count; column < count; column++) {
        struct source_column source = loader->columns[column];
        size_t length = cell_length(loader, column, source);
        job->number = NAN;
        job->time = TIME_NONE;
        if (source.field == GPUS ? !read_gpus(table, column, &job->request)
                                 : length && !read_cell(loader, column, source.field, job))
            return false;
        if (!source.passes_through)
            continue;
        if (!array_reserve(loader->row, loader->row_capacity,
                           used + quoted_bytes(length) + FORMAT_BYTES))
            return out_of_memory(loader);
        char *out = loader->row + used;
        out = job->time != TIME_NONE ? format_time(out, job->time)
              : !isnan(job->number)  ? format_exact(out, job->number)
                                     : quote_cell(out, table_text(table, column), length);
        *out++ = ',';
        used = (size_t)(out - loader->row);
    }
    job->spec.row = arena_text(&loader->jobs->arena, loader->row, used - (used > id_bytes));
    return job->spec.row || out_of_memory(loader);
}

static bool check_job(struct loader *loader, const struct job_row *job)
{
    struct table *table = loader->table;
    if (!job->request.has_duration && !job->request.has_steps &&
        !(loader->flags & JOBS_WITHOUT_WORK))
        return table_fail(table, NO_COLUMN, "a job needs a duration, or a model and steps");
    if (job->request.required_rate > 0 &&
        (job->request.model == NO_NAME || !job->request.has_duration))
        return table_fail(table, table_column(table, "required_rate"),
                          "an inference service needs a model and a duration");
    if (job->min_gpus > job->max_gpus)
        return table_fail(table, table_column(table, "min_gpus"), "it is above max_gpus");
    if (job->delay_count > 1 && job->delay_count != job->after_count)
        return table_fail(table, table_column(table, "after_delay"),
                          "expected one time, or one for each of the %zu jobs in after, got %zu",
                          job->after_count, job->delay_count);
    loader->first_submit = usec_min(loader->first_submit, job->spec.submit_time);
    loader->last_submit = usec_max(loader->last_submit, job->spec.submit_time);
    return loader->last_submit - loader->first_submit <= MAX_SPAN ||
           table_fail(table, table_column(table, "submit_time"),
                      "the submit times are past the limit of a 100-year span");
}

static bool add_job(struct loader *loader, struct job_row *job)
{
    struct jobs *jobs = loader->jobs;
    uint32_t request = request_index_number(&loader->requests, jobs, &job->request);
    if (request == NO_NAME ||
        !lenient_add_job(&loader->lenient, &job->spec, job->suspended, job->cancel_time) ||
        !array_reserve(jobs->specs, loader->spec_capacity, jobs->count + 1))
        return out_of_memory(loader);
    job->spec.request = request;
    job->spec.index = (uint32_t)jobs->count;
    jobs->specs[jobs->count++] = job->spec;
    return true;
}

static const struct job_row blank_job = {
    .spec = {.duration = TIME_NONE,
             .estimate = TIME_NONE,
             .deadline = TIME_NONE,
             .recorded_start = TIME_NONE,
             .weight = 1,
             .user = NO_NAME,
             .entity = NO_NAME,
             .class_name = NO_NAME},
    .request = {.gpus = 1,
                .share = WHOLE_GPU,
                .model = NO_NAME,
                .gpu_types = NO_NAME,
                .ran_on = NO_NAME,
                .partition = NO_NAME},
    .max_gpus = INT64_MAX,
    .cancel_time = TIME_NONE,
};

static bool read_row(struct loader *loader)
{
    struct job_row job = loader->blank;
    job.spec.line = (uint32_t)table_line(loader->table);
    if (loader->commands && !field_required(loader->table, table_column(loader->table, "command")))
        return false;
    if ((loader->id_column != NO_COLUMN && !field_required(loader->table, loader->id_column)) ||
        !read_cells(loader, &job) ||
        (loader->layout.any && !layout_read_request(&loader->layout, loader->table, &job.request)))
        return false;
    lenient_read_request(&loader->lenient, &job.request);
    job.request.min_gpus = (int32_t)job.min_gpus;
    job.request.max_gpus = job.max_gpus == INT64_MAX ? 0 : (int32_t)job.max_gpus;
    job.request.has_duration = job.spec.duration != TIME_NONE;
    job.request.has_steps &= job.request.model != NO_NAME;
    return check_job(loader, &job) && add_job(loader, &job);
}

static bool read_header(struct loader *loader)
{
    struct table *table = loader->table;
    struct jobs *jobs = loader->jobs;
    size_t count = (size_t)table_column_count(table);
    jobs->source = arena_text(&jobs->arena, table_name(table), strlen(table_name(table)));
    jobs->columns = arena_array(&jobs->arena, const char *, count);
    loader->columns = arena_array(&loader->scratch, struct source_column, count);
    if (!jobs->source || !jobs->columns || !loader->columns)
        return out_of_memory(loader);
    for (; (size_t)jobs->column_count < count; jobs->column_count++) {
        const char *name = table_column_name(table, jobs->column_count);
        struct source_column *column = &loader->columns[jobs->column_count];
        while (column->field < OTHER && strcmp(name, field_names[column->field]) != 0)
            column->field++;
        column->passes_through = job_column_passes_through(name);
        column->keeps_missing_words = keeps_missing_words(column->field);
        jobs->other_count += column->passes_through;
        jobs->columns[jobs->column_count] = arena_text(&jobs->arena, name, strlen(name));
    }
    if (jobs->arena.failed)
        return out_of_memory(loader);
    loader->id_column = table_column(table, "job_id");
    lenient_start(&loader->lenient, table);
    loader->layout = layout_columns_find(table);
    loader->layout.strict &= !(loader->sequel && loader->sequel->merged);
    return loader->flags & JOBS_WITHOUT_WORK || jobs_have_column(jobs, "duration") ||
           (jobs_have_column(jobs, "model") && jobs_have_column(jobs, "steps")) ||
           table_fail(table, NO_COLUMN, "missing column \"duration\", or \"model\" and \"steps\"");
}

static bool refuse_totals(const struct jobs *jobs, struct diag *diag)
{
    const struct job_spec *last = &jobs->specs[jobs->count - 1];
    if (jobs->count < 3 || !is_total_label(job_id(last)))
        return true;
    double gpus = 0;
    for (const struct job_spec *spec = jobs->specs; spec < last; spec++)
        gpus += request_gpus(&jobs->requests[spec->request]);
    return fabs(gpus - request_gpus(&jobs->requests[last->request])) > 1e-3 ||
           fail(diag, "%s:%u: job_id: this is a row of totals, not a job; remove it", jobs->source,
                last->line);
}

static bool read_rows(struct loader *loader, struct diag *diag)
{
    struct jobs *jobs = loader->jobs;
    while (table_next(loader->table))
        if (!read_row(loader))
            return false;
    if (table_failed(loader->table))
        return false;
    if (!jobs->count)
        return fail(diag, "%s: no jobs below the header", jobs->source);
    request_index_free(&loader->requests);
    /* A program that submits jobs can act on an error, and may not be listening for warnings. */
    bool strict = loader->sequel && !loader->commands;
    size_t blank_line = loader->flags & JOBS_UNDATED ? 0 : loader->blank_submit_line;
    return lenient_finish(&loader->lenient, jobs, strict, diag) &&
           (loader->sequel ||
            (refuse_totals(jobs, diag) && jobs_check_clock(jobs, blank_line, diag))) &&
           jobs_link(jobs, loader->afters, loader->after_count, diag);
}

static bool load(struct loader loader, struct table_source source,
                 const struct table_schema *schema, struct diag *diag)
{
    *loader.jobs = (struct jobs){0};
    loader.table = table_open(source, schema, diag);
    loader.first_submit = TIME_NEVER;
    loader.blank = blank_job;
    loader.blank.spec.submit_time = loader.sequel ? loader.sequel->now : 0;
    bool loaded = loader.table && read_header(&loader) && read_rows(&loader, diag);
    table_close(loader.table);
    request_index_free(&loader.requests);
    lenient_free(&loader.lenient);
    mem_free(loader.row);
    mem_free(loader.afters);
    arena_free(&loader.scratch);
    return loaded;
}

bool jobs_read(struct jobs *jobs, struct table_source source, unsigned flags, struct diag *diag)
{
    static const char *const required[] = {"job_id", "num_gpus", NULL};
    static const struct table_schema schema = {"jobs", required, MAX_JOBS,
                                               .optional = field_names + SUBMIT};
    return load((struct loader){.jobs = jobs, .flags = flags}, source, &schema, diag);
}

bool jobs_read_sequel(struct jobs *jobs, struct table_source source,
                      const struct jobs_sequel *sequel, struct diag *diag)
{
    static const char *const required[] = {"num_gpus", NULL};
    static const struct table_schema schema = {"jobs", required, MAX_JOBS, .optional = field_names};
    return load((struct loader){.jobs = jobs, .sequel = sequel}, source, &schema, diag);
}

bool jobs_read_commands(struct jobs *jobs, struct table_source source,
                        const struct jobs_sequel *sequel, struct diag *diag)
{
    static const char *const required[] = {"command", NULL};
    const char *optional[1 + COUNT_OF(field_names)] = {"time_limit"}; /* dispatch enforces it */
    memcpy(optional + 1, field_names, sizeof field_names);
    const struct table_schema schema = {"jobs", required, MAX_JOBS, .optional = optional};
    struct loader loader = {
        .jobs = jobs, .flags = JOBS_WITHOUT_WORK, .sequel = sequel, .commands = true};
    return load(loader, source, &schema, diag);
}
