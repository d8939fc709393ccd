/* The kind cdf: for each policy, the share of jobs up to each value of a column of results. */
#include "chart/data.h"

#include "base/order.h"
#include "report/result_reader.h"

#include <stdlib.h>

enum { MOST_STEPS = 400 };

struct values {
    double *items;
    size_t count, capacity;
};

static bool read_value(struct table *table, int column, bool is_time, double *value)
{
    usec time = TIME_NONE;
    *value = NAN;
    if (!is_time)
        return table_number(table, column, NON_NEGATIVE, value) &&
               (!(*value > MAX_CHARTED) || table_fail(table, column, "too large to draw"));
    if (!table_time(table, column, NON_NEGATIVE, &time))
        return false;
    *value = time == TIME_NONE ? NAN : to_seconds(time);
    return true;
}

static bool read_values(struct figure *figure, const struct chart_request *request,
                        const char *metric, struct values by_style[MAX_CURVES], struct diag *diag)
{
    struct result_reader reader;
    struct job_result result;
    int column;
    bool going = result_reader_open(&reader, request->source, diag) &&
                 find_column(reader.table, metric, &column, diag);
    while (going && result_reader_next(&reader, &result)) {
        const char *policy = table_text(reader.table, reader.policy);
        double value;
        going = read_value(reader.table, column, figure->x.is_time, &value);
        if (!going || !result.done || isnan(value) || !request_shows(request, policy))
            continue;
        int style = curve_style(figure, *policy ? policy : "all jobs", diag);
        struct values *values = &by_style[style < 0 ? 0 : style];
        going = style >= 0 && (array_reserve(values->items, values->capacity, values->count + 1) ||
                               fail_memory(diag));
        if (going)
            values->items[values->count++] = value;
    }
    result_reader_close(&reader);
    return !diag->failure;
}

/* A staircase, of which a long list keeps evenly spaced steps, and always its ends. */
static void add_curve(struct figure *figure, int style, struct values values)
{
    qsort(values.items, values.count, sizeof *values.items, compare_numbers);
    size_t steps = values.count < MOST_STEPS ? values.count : MOST_STEPS;
    for (size_t step = 0; step < steps; step++) {
        size_t rank = steps > 1 ? step * (values.count - 1) / (steps - 1) : 0;
        for (size_t below = rank + (steps < values.count); below <= rank + 1; below++)
            figure_add_vertex(figure, (struct vertex){values.items[rank],
                                                      100 * (double)below / (double)values.count,
                                                      NAN, 0, style});
    }
}

bool chart_cdf(struct figure *figure, const struct chart_request *request, struct diag *diag)
{
    const char *metric = request->metric ? request->metric : "jct";
    figure->title =
        figure_text(figure, "Distribution of %s", column_subject(figure, metric, false));
    figure->x = axis_of_column(metric);
    figure->y[0].title = "jobs at or below (%)";
    figure->panel_count = 1;
    struct values by_style[MAX_CURVES] = {{0}};
    bool read = read_values(figure, request, metric, by_style, diag);
    double least = INFINITY, most = 0;
    for (int style = 0; style < MAX_CURVES; style++) {
        if (read && by_style[style].count)
            add_curve(figure, style, by_style[style]);
        free(by_style[style].items);
    }
    for (size_t i = 0; i < figure->vertex_count; i++) {
        double x = figure->vertices[i].x;
        least = x > 0 ? fmin(least, x) : least;
        most = fmax(most, x);
    }
    figure->x.is_log = request->log_scale || most > 50 * least;
    return read && (figure->vertex_count || nothing_to_draw(request, metric, diag));
}
