#include "model/job_columns.h"

#include "base/parse.h"
#include "model/fields.h"

#include <stdio.h>

static bool read_number(const struct jobs *jobs, const struct job_spec *spec, int column,
                        double *number, struct diag *diag)
{
    char *buffer = mem_alloc(job_cell_bytes(spec));
    if (!buffer)
        return fail_memory(diag);
    const char *cell = job_cell(jobs, spec, column, buffer);
    *number = NAN;
    bool ok = !*cell || (parse_number(cell, number) && *number >= 0) ||
              fail(diag, "%s:%u: %s: expected a number of at least 0, got \"%s\"", jobs->source,
                   spec->line, escaped(jobs->columns[column]).text, escaped(cell).text);
    mem_free(buffer);
    return ok;
}

bool job_number(const struct jobs *jobs, const struct job_spec *spec, const char *name,
                double *number, struct diag *diag)
{
    int column = jobs_column(jobs, name);
    *number = NAN;
    return column == NO_COLUMN || read_number(jobs, spec, column, number, diag);
}

bool jobs_number_column(const struct jobs *jobs, const char *name, struct arena *arena,
                        const double **numbers, struct diag *diag)
{
    int column = jobs_column(jobs, name);
    *numbers = NULL;
    if (column == NO_COLUMN)
        return true;
    double *values = arena_array(arena, double, jobs->count);
    bool ok = (*numbers = values) || fail_memory(diag);
    for (size_t j = 0; ok && j < jobs->count; j++)
        ok = read_number(jobs, &jobs->specs[j], column, &values[j], diag);
    return ok;
}

/* The cell was checked at loading. A single time serves all of the job's links. */
static void read_delays(const char *cell, usec *delays, size_t count)
{
    usec delay = 0;
    const char *item;
    for (size_t i = 0, length; i < count; i++) {
        char text[64];
        if (next_item(&cell, &item, &length)) {
            snprintf(text, sizeof text, "%.*s", (int)length, item);
            delay = parse_duration(text, &delay) ? delay : 0;
        }
        delays[i] = delay;
    }
}

bool jobs_after_delays(const struct jobs *jobs, size_t first, struct arena *arena, usec **delays,
                       size_t *capacity)
{
    int column = jobs_column(jobs, "after_delay");
    if (!jobs->after || column == NO_COLUMN)
        return true;
    if (!arena_reserve(arena, *delays, *capacity, jobs->after_start[jobs->count]))
        return false;
    for (size_t j = first; j < jobs->count; j++) {
        const uint32_t *links = &jobs->after_start[j];
        if (links[0] == links[1])
            continue;
        char *buffer = mem_alloc(job_cell_bytes(&jobs->specs[j]));
        if (!buffer)
            return false;
        read_delays(job_cell(jobs, &jobs->specs[j], column, buffer), *delays + links[0],
                    links[1] - links[0]);
        mem_free(buffer);
    }
    return true;
}
