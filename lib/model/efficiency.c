#include "model/efficiency.h"

#include "base/order.h"
#include "model/fields.h"
#include "model/throughput_row.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_PHASES = 1000, MOST_BATCH_SIZES = 256 };

struct gain_row {
    uint32_t model, line;
    int32_t batch_size;
    double progress, gain;
};

static bool read_row(struct efficiency *efficiency, struct table *table, struct gain_row *row)
{
    int model = table_column(table, "model"), batch = table_column(table, "batch_size");
    int progress = table_column(table, "progress"), gain = table_column(table, "gain");
    int64_t batch_size = 0;
    *row = (struct gain_row){.line = (uint32_t)table_line(table)};
    if (!field_required(table, model) ||
        !field_name(table, model, &efficiency->models, &row->model) ||
        !table_integer(table, batch, POSITIVE | REQUIRED, &batch_size) ||
        !table_number(table, progress, NON_NEGATIVE, &row->progress) ||
        !table_number(table, gain, POSITIVE | REQUIRED, &row->gain))
        return false;
    if (batch_size > INT32_MAX)
        return table_fail(table, batch, "past the limit of 2^31 - 1");
    row->batch_size = (int32_t)batch_size;
    if (row->progress >= 1)
        return table_fail(table, progress, "expected a fraction below 1, got \"%s\"",
                          escaped(table_text(table, progress)).text);
    return (row->gain >= 1e-9 && row->gain <= 1e9) ||
           table_fail(table, gain, "expected a number from 1e-9 to 1e9, got \"%s\"",
                      escaped(table_text(table, gain)).text);
}

static int by_key(const void *left, const void *right)
{
    const struct gain_row *a = left, *b = right;
    return a->model != b->model             ? COMPARE(a->model, b->model)
           : a->batch_size != b->batch_size ? COMPARE(a->batch_size, b->batch_size)
           : a->progress != b->progress     ? COMPARE(a->progress, b->progress)
                                            : COMPARE(a->line, b->line);
}

static void list_axes(struct gains *gains, const struct gain_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        gains->phase_starts[i + 1] = rows[i].progress;
        if (!i || rows[i].batch_size != rows[i - 1].batch_size)
            gains->batch_sizes[gains->batch_count++] = rows[i].batch_size;
    }
    qsort(gains->phase_starts, count + 1, sizeof(double), compare_numbers);
    for (size_t i = 0; i <= count; i++)
        if (!i || gains->phase_starts[i] != gains->phase_starts[gains->phase_count - 1])
            gains->phase_starts[gains->phase_count++] = gains->phase_starts[i];
}

/* From the sorted rows of one model. A batch size's first row also holds before its progress. */
static bool tabulate(struct gains *gains, const struct gain_row *rows, size_t count,
                     const char *source, struct arena *arena, struct diag *diag)
{
    gains->batch_sizes = arena_array(arena, int32_t, count);
    gains->phase_starts = arena_array(arena, double, count + 1);
    if (arena->failed)
        return fail_memory(diag);
    for (size_t i = 1; i < count; i++)
        if (rows[i].batch_size == rows[i - 1].batch_size &&
            rows[i].progress == rows[i - 1].progress && rows[i].gain != rows[i - 1].gain)
            return fail(diag, "%s:%u: duplicate row: line %u gives another gain", source,
                        rows[i].line, rows[i - 1].line);
    list_axes(gains, rows, count);
    if (gains->phase_count > MOST_PHASES || gains->batch_count > MOST_BATCH_SIZES)
        return fail(diag,
                    "%s:%u: past the limit of %d values of progress and %d batch sizes a model",
                    source, rows->line, MOST_PHASES, MOST_BATCH_SIZES);
    double *value = gains->values =
        arena_array(arena, double, (size_t)gains->batch_count *(size_t)gains->phase_count);
    if (!value)
        return fail_memory(diag);
    for (size_t i = 0; i < count; i++)
        for (int phase = 0; phase < gains->phase_count; phase++) {
            while (i + 1 < count && rows[i + 1].batch_size == rows[i].batch_size &&
                   rows[i + 1].progress <= gains->phase_starts[phase])
                i++;
            *value++ = rows[i].gain;
        }
    return true;
}

static bool tabulate_all(struct efficiency *efficiency, struct gain_row *rows, size_t count,
                         const char *source, struct arena *arena, struct diag *diag)
{
    if (!count)
        return fail(diag, "%s: no gains below the header", source);
    qsort(rows, count, sizeof *rows, by_key);
    if (!(efficiency->gains = arena_array(arena, struct gains, efficiency->models.count)))
        return fail_memory(diag);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && rows[end].model == rows[first].model)
            end++;
        if (!tabulate(&efficiency->gains[rows[first].model], rows + first, end - first, source,
                      arena, diag))
            return false;
    }
    return true;
}

bool efficiency_read(struct efficiency *efficiency, struct table_source source, struct arena *arena,
                     struct diag *diag)
{
    static const char *const required[] = {"model", "batch_size", "gain", NULL};
    static const char *const optional[] = {"progress", NULL};
    static const struct table_schema schema = {"efficiency", required, 100000,
                                               .optional = optional};
    *efficiency = (struct efficiency){0};
    struct table *table = table_open(source, &schema, diag);
    if (!table)
        return false;
    struct gain_row *rows = NULL;
    size_t count = 0, capacity = 0;
    bool ok = true;
    while (ok && table_next(table))
        ok = (array_reserve(rows, capacity, count + 1) || fail_memory(diag)) &&
             read_row(efficiency, table, &rows[count++]);
    ok = ok && !table_failed(table) &&
         tabulate_all(efficiency, rows, count, table_name(table), arena, diag);
    mem_free(rows);
    table_close(table);
    return ok;
}

const struct gains *efficiency_find(const struct efficiency *efficiency, const char *model)
{
    uint32_t found = intern_find(&efficiency->models, model, strlen(model));
    for (uint32_t id = 0; found == NO_NAME && id < efficiency->models.count; id++)
        if (!strcasecmp(interned_text(&efficiency->models, id), model))
            found = id;
    return found == NO_NAME ? NULL : &efficiency->gains[found];
}

double gain_at(const struct gains *gains, int32_t batch_size, int phase)
{
    const int32_t *sizes = gains->batch_sizes;
    int above = 0;
    while (above + 1 < gains->batch_count && sizes[above] < batch_size)
        above++;
    double gain = gains->values[above * gains->phase_count + phase];
    if (!batch_size || sizes[above] <= batch_size)
        return gain;
    double below = above ? gains->values[(above - 1) * gains->phase_count + phase] : 0;
    int32_t from = above ? sizes[above - 1] : 0;
    return below + (gain - below) * (batch_size - from) / (sizes[above] - from);
}
