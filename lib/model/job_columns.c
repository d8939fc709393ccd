#include "model/job_columns.h"

#include "base/parse.h"
#include "model/fields.h"

#include <stdio.h>

enum { ROWS_PER_ARENA = 1024 };

struct column_walk {
    const struct jobs *jobs;
    int column;
    void *values;
    struct diag *diag;
};

/* The walk's column is the count of columns if there is none such. */
static struct column_walk walk_of(const struct jobs *jobs, const char *name, struct diag *diag)
{
    int column = 0;
    while (column < jobs->column_count && !column_names_match(jobs->columns[column], name))
        column++;
    return (struct column_walk){jobs, column, NULL, diag};
}

static bool walk_cells(const struct column_walk *walk,
                       bool (*read)(const struct column_walk *walk, size_t job, const char *cell))
{
    const struct jobs *jobs = walk->jobs;
    struct arena scratch = {0};
    bool ok = walk->values || fail_memory(walk->diag);
    for (size_t j = 0; ok && j < jobs->count; j++) {
        if (j % ROWS_PER_ARENA == 0)
            arena_free(&scratch);
        const char **cells = arena_array(&scratch, const char *, (size_t)jobs->column_count);
        ok = cells && job_cells(jobs, &jobs->specs[j], &scratch, cells)
                 ? read(walk, j, cells[walk->column])
                 : fail_memory(walk->diag);
    }
    arena_free(&scratch);
    return ok;
}

static bool parse_cell(const struct column_walk *walk, size_t job, const char *cell, double *number)
{
    const struct jobs *jobs = walk->jobs;
    *number = NAN;
    return !*cell || (parse_number(cell, number) && *number >= 0) ||
           fail(walk->diag, "%s:%u: %s: expected a number of at least 0, got \"%s\"", jobs->source,
                jobs->specs[job].line, escaped(jobs->columns[walk->column]).text,
                escaped(cell).text);
}

static bool read_number(const struct column_walk *walk, size_t job, const char *cell)
{
    return parse_cell(walk, job, cell, (double *)walk->values + job);
}

bool job_number(const struct jobs *jobs, const struct job_spec *spec, const char *name,
                double *number, struct diag *diag)
{
    struct column_walk walk = walk_of(jobs, name, diag);
    *number = NAN;
    if (walk.column == jobs->column_count)
        return true;
    char *row = mem_alloc(job_cell_bytes(spec));
    bool ok = row ? parse_cell(&walk, spec->index, job_cell(jobs, spec, walk.column, row), number)
                  : fail_memory(diag);
    mem_free(row);
    return ok;
}

bool jobs_number_column(const struct jobs *jobs, const char *name, struct arena *arena,
                        const double **numbers, struct diag *diag)
{
    struct column_walk walk = walk_of(jobs, name, diag);
    *numbers = NULL;
    if (walk.column == jobs->column_count)
        return true;
    *numbers = walk.values = arena_array(arena, double, jobs->count);
    return walk_cells(&walk, read_number);
}

/* The cell was checked at loading. A single time serves all of the job's links. */
static bool read_delays(const struct column_walk *walk, size_t job, const char *cell)
{
    usec *delays = walk->values, delay = 0;
    const char *item;
    size_t length;
    for (uint32_t link = walk->jobs->after_start[job]; link < walk->jobs->after_start[job + 1];
         link++) {
        char text[64];
        if (next_item(&cell, &item, &length)) {
            snprintf(text, sizeof text, "%.*s", (int)length, item);
            delay = parse_duration(text, &delay) ? delay : 0;
        }
        delays[link] = delay;
    }
    return true;
}

bool jobs_after_delays(const struct jobs *jobs, struct arena *arena, const usec **delays,
                       struct diag *diag)
{
    struct column_walk walk = walk_of(jobs, "after_delay", diag);
    *delays = NULL;
    if (!jobs->after || walk.column == jobs->column_count)
        return true;
    *delays = walk.values = arena_array(arena, usec, jobs->after_start[jobs->count]);
    return walk_cells(&walk, read_delays);
}
