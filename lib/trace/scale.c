/* The jobs are sorted by the size of their work, then by user and by time, and copies are dealt out
 * along that order at even steps from a random start (systematic sampling). Every job then has
 * `scale` copies on average, and each kind of job has very nearly `scale` times its number. */
#include "trace/scale.h"

#include "base/order.h"
#include "base/random.h"
#include "model/fields.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCALE_STREAM 0x7363616c65

struct job_order {
    int work_class; /* the power of two of its GPU time, or of its steps */
    uint32_t user;
    usec submit_time;
    uint32_t index;
};

struct scaling {
    const struct jobs *log;
    uint32_t *copies;        /* by job: how many rows it gets */
    struct intern_table ids; /* numbered as the jobs; filled only if some job names another */
    uint32_t last_number;    /* the highest N of an id ID~N in the log, and at least 1 */
    struct writer *writer;
    struct arena scratch; /* for one job's cells */
};

static int by_kind(const void *left, const void *right)
{
    const struct job_order *a = left, *b = right;
    int order = COMPARE(a->work_class, b->work_class);
    order = order ? order : COMPARE(a->user, b->user);
    order = order ? order : COMPARE(a->submit_time, b->submit_time);
    return order ? order : COMPARE(a->index, b->index);
}

static bool deal_copies(struct scaling *scaling, double scale, uint64_t seed, struct diag *diag)
{
    const struct jobs *log = scaling->log;
    if (scale * (double)log->count > MAX_JOBS)
        return fail(diag, "--scale %g would pass the limit of %d jobs", scale, MAX_JOBS);
    struct job_order *order = mem_calloc(log->count, sizeof *order);
    if (!order)
        return fail_memory(diag);
    for (uint32_t j = 0; j < log->count; j++) {
        const struct job_spec *spec = &log->specs[j];
        double work = spec->duration == TIME_NONE ? spec->steps : to_seconds(spec->duration);
        order[j] = (struct job_order){
            ilogb(1 + fmax(0, work) * request_gpus(&log->requests[spec->request])), spec->user,
            spec->submit_time, j};
    }
    qsort(order, log->count, sizeof *order, by_kind);
    struct rng rng = rng_seeded(seed, SCALE_STREAM);
    double start = rng_uniform(&rng);
    uint32_t dealt = 0;
    for (size_t i = 0; i < log->count; i++) {
        uint32_t due = (uint32_t)(start + scale * (double)(i + 1));
        scaling->copies[order[i].index] = due - dealt;
        dealt = due;
    }
    mem_free(order);
    return true;
}

static bool check_any_left(const struct scaling *scaling, double scale, struct diag *diag)
{
    for (size_t j = 0; j < scaling->log->count; j++)
        if (scaling->copies[j])
            return true;
    return fail(diag, "--scale %g leaves none of the %zu jobs", scale, scaling->log->count);
}

/* The parts of a heterogeneous job run together, so all get as many copies as the first. */
static bool match_het_jobs(struct scaling *scaling)
{
    const struct jobs *log = scaling->log;
    struct intern_table names = {0};
    int column = jobs_column(log, "het_job");
    uint32_t *copies = NULL; /* by name */
    char *cell = NULL;
    size_t capacity = 0, cell_capacity = 0;
    bool ok = true;
    for (size_t j = 0; column != NO_COLUMN && j < log->count; j++) {
        size_t known = names.count;
        if (!(ok = array_reserve(cell, cell_capacity, job_cell_bytes(&log->specs[j])) &&
                   array_reserve(copies, capacity, known + 1)))
            break;
        const char *name = job_cell(log, &log->specs[j], column, cell);
        if (!*name)
            continue;
        uint32_t id = intern(&names, name, strlen(name));
        if (!(ok = id != NO_NAME))
            break;
        if (id == known)
            copies[id] = scaling->copies[j];
        scaling->copies[j] = copies[id];
    }
    intern_table_free(&names);
    mem_free(copies);
    mem_free(cell);
    return ok;
}

static uint32_t last_number_in(const struct jobs *log)
{
    unsigned long last = 1;
    for (size_t j = 0; j < log->count; j++) {
        const char *mark = strrchr(job_id(&log->specs[j]), '~');
        unsigned long number = mark ? strtoul(mark + 1, NULL, 10) : 0;
        last = number > last && number <= INT32_MAX ? number : last;
    }
    return (uint32_t)last;
}

/* A job's first row has its id, and the others ID~2, ID~3 and so on. In a log that was scaled
 * before, the numbers go on from its highest. */
static char *append_name(const struct scaling *scaling, char *out, const char *name, size_t length,
                         uint32_t copy)
{
    out = mempcpy(out, name, length);
    *out = '\0';
    return copy ? out + snprintf(out, 16, "~%u", scaling->last_number + copy) : out;
}

static const char *copy_name(struct scaling *scaling, const char *name, uint32_t copy)
{
    char *text = arena_array(&scaling->scratch, char, strlen(name) + 16);
    if (text)
        append_name(scaling, text, name, strlen(name), *name ? copy : 0);
    return text ? text : "";
}

/* A copy follows the same copy of each job in `after`, or else its last one. A link to a job that
 * was dropped goes, and so does its entry in `delays`. */
static void relink(struct scaling *scaling, const char **after, const char **delays, uint32_t copy)
{
    const char *list = *after, *times = *delays, *id, *time = "";
    bool has_times = strchr(times, '|');
    char *ids = arena_array(&scaling->scratch, char, 17 * strlen(list) + 1);
    char *kept = arena_array(&scaling->scratch, char, strlen(times) + strlen(list) + 2);
    if (!ids || !kept)
        return;
    char *id_end = ids, *kept_end = kept;
    for (size_t length, time_length = 0; next_item(&list, &id, &length);) {
        if (!next_item(&times, &time, &time_length))
            time_length = 0;
        uint32_t parent = intern_find(&scaling->ids, id, length);
        uint32_t copies = parent == NO_NAME ? 0 : scaling->copies[parent];
        if (!copies)
            continue;
        if (id_end > ids)
            *id_end++ = *kept_end++ = '|';
        id_end = append_name(scaling, id_end, id, length, copy < copies ? copy : copies - 1);
        kept_end = mempcpy(kept_end, time, time_length);
    }
    *after = ids;
    *delays = has_times || id_end == ids ? kept : *delays;
}

/* The job whose links a job takes: its own, unless all the jobs that it follows were dropped. It
 * then takes the place of the last of those, so that a chain stays a chain. */
static uint32_t job_with_links(const struct scaling *scaling, uint32_t job)
{
    const struct jobs *log = scaling->log;
    while (log->after_start[job] < log->after_start[job + 1]) {
        for (uint32_t link = log->after_start[job]; link < log->after_start[job + 1]; link++)
            if (scaling->copies[log->after[link]])
                return job;
        job = log->after[log->after_start[job + 1] - 1];
    }
    return job;
}

/* What a log recorded of the outcome does not hold at another demand. */
static bool is_kept(const char *column)
{
    return strncmp(column, "recorded_", strlen("recorded_")) != 0;
}

static void write_copy(struct scaling *scaling, const struct job_spec *spec, uint32_t copy)
{
    const struct jobs *log = scaling->log;
    const char *cells[MAX_COLUMNS], *no_delays = "";
    if (!job_cells(log, spec, &scaling->scratch, cells)) {
        scaling->scratch.failed = true;
        return;
    }
    int after = jobs_column(log, "after"), delays = jobs_column(log, "after_delay");
    if (log->after && after != NO_COLUMN) {
        const struct job_spec *linked = &log->specs[job_with_links(scaling, spec->index)];
        char *buffers = arena_array(&scaling->scratch, char, 2 * job_cell_bytes(linked));
        if (!buffers)
            return;
        cells[after] = job_cell(log, linked, after, buffers);
        if (delays != NO_COLUMN)
            cells[delays] = job_cell(log, linked, delays, buffers + job_cell_bytes(linked));
        relink(scaling, &cells[after], delays == NO_COLUMN ? &no_delays : &cells[delays], copy);
    }
    for (int column = 0; column < log->column_count; column++) {
        const char *name = log->columns[column];
        bool renamed = items_include("job_id|het_job|array", name);
        /* The live queue of a site has room for its running jobs only once. */
        bool emptied = copy && (!strcmp(name, "running_since") || !strcmp(name, "running_on"));
        if (is_kept(name))
            write_text(scaling->writer, renamed   ? copy_name(scaling, cells[column], copy)
                                        : emptied ? ""
                                                  : cells[column]);
    }
    write_end_row(scaling->writer);
}

static bool write_rows(struct scaling *scaling)
{
    const struct jobs *log = scaling->log;
    for (size_t j = 0; log->after && j < log->count; j++)
        if (intern(&scaling->ids, job_id(&log->specs[j]), strlen(job_id(&log->specs[j]))) ==
            NO_NAME)
            return false;
    for (int column = 0; column < log->column_count; column++)
        if (is_kept(log->columns[column]))
            write_text(scaling->writer, log->columns[column]);
    write_end_row(scaling->writer);
    for (size_t j = 0; j < log->count && !writer_failed(scaling->writer); j++)
        for (uint32_t copy = 0; copy < scaling->copies[j]; copy++) {
            write_copy(scaling, &log->specs[j], copy);
            if (scaling->scratch.failed)
                return false;
            arena_free(&scaling->scratch);
        }
    return true;
}

bool scale_write(const struct jobs *log, double scale, uint64_t seed, struct writer *writer,
                 struct diag *diag)
{
    struct scaling scaling = {log, mem_calloc(log->count, sizeof(uint32_t)),
                              .last_number = last_number_in(log), .writer = writer};
    bool written =
        (scaling.copies || fail_memory(diag)) && deal_copies(&scaling, scale, seed, diag) &&
        (match_het_jobs(&scaling) || fail_memory(diag)) && check_any_left(&scaling, scale, diag) &&
        (write_rows(&scaling) || fail_memory(diag));
    mem_free(scaling.copies);
    intern_table_free(&scaling.ids);
    arena_free(&scaling.scratch);
    return written;
}

bool scale_jobs(const struct jobs *log, double scale, uint64_t seed, struct jobs *jobs,
                struct diag *diag)
{
    char *text = NULL;
    size_t bytes = 0;
    struct writer *writer = writer_open_memory(&text, &bytes, diag);
    if (!writer || !scale_write(log, scale, seed, writer, diag)) {
        writer_abandon(writer);
        return false;
    }
    bool read = writer_close(writer) &&
                jobs_read(jobs, (struct table_source){"scaled jobs", text, bytes}, 0, diag);
    mem_free(text);
    return read;
}
