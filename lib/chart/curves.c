/* The kinds series, learning and sweep: curves through the means of the rows that share an x. */
#include "chart/data.h"

#include "base/intern_table.h"
#include "report/confidence_interval.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SERIES_POINTS = 300 };

static int compare_vertices(const void *a, const void *b)
{
    const struct vertex *left = a, *right = b;
    if (left->panel != right->panel)
        return left->panel - right->panel;
    if (left->style != right->style)
        return left->style - right->style;
    return (left->x > right->x) - (left->x < right->x);
}

/* Orders the vertices into curves, and merges those at one x into their mean and its interval. */
static void merge_vertices(struct figure *figure)
{
    struct vertex *vertices = figure->vertices;
    size_t count = figure->vertex_count;
    if (count)
        qsort(vertices, count, sizeof *vertices, compare_vertices);
    figure->vertex_count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct samples samples = {0};
        for (; end < count && !compare_vertices(&vertices[first], &vertices[end]); end++)
            samples_add(&samples, vertices[end].y);
        struct vertex merged = vertices[first];
        merged.y = samples_mean(&samples);
        if (samples.count > 1)
            merged.error = figure->marked ? samples_ci95(&samples) : NAN;
        vertices[figure->vertex_count++] = merged;
    }
}

/* `names` gives each row's curve. `errors` may be NULL. */
static bool add_panel(struct figure *figure, const struct chart_request *request,
                      struct chart_data *data, const char *const *names, const double *xs,
                      const char *metric, const double *errors)
{
    const double *ys = data_numbers(data, metric);
    size_t before = figure->vertex_count;
    for (size_t row = 0; ys && row < data->text_table.rows; row++) {
        if (isnan(xs[row]) || isnan(ys[row]) ||
            !request_shows(request, data_text(data, row, "policy")))
            continue;
        int style = curve_style(figure, names[row], data->diag);
        if (style < 0)
            return false;
        figure_add_vertex(figure, (struct vertex){xs[row], ys[row], errors ? errors[row] : NAN,
                                                  figure->panel_count, style});
    }
    if (figure->vertex_count > before) {
        figure->y[figure->panel_count] = axis_of_column(metric);
        figure->y[figure->panel_count++].is_log = request->log_scale;
    }
    return ys;
}

/* Counts from the first, and rounds down so that a long series has few different times. */
static void coarsen_times(double *times, size_t count)
{
    double first = INFINITY, last = 0;
    for (size_t i = 0; i < count; i++) {
        first = fmin(first, times[i]);
        last = fmax(last, times[i]);
    }
    double step = count > 1 ? fabs(times[1] - times[0]) : 0;
    double merged = step > 0 ? step * ceil((last - first) / step / MOST_SERIES_POINTS) : 0;
    for (size_t i = 0; i < count; i++) {
        times[i] -= first;
        if (merged > step)
            times[i] = floor(times[i] / merged + 1e-9) * merged;
    }
}

static bool build_series(struct figure *figure, const struct chart_request *request,
                         struct chart_data *data)
{
    static const char *const usual[MAX_PANELS] = {"queue_length", "gpus_in_use", "fragmentation"};
    int policy = text_table_column(&data->text_table, "policy");
    if (policy != NO_COLUMN)
        text_table_move(&data->text_table, policy, data->labels++);
    const char **names = data_row_names(data, (const char *[]){NULL}, figure);
    double *times = data_numbers(data, "time");
    if (!names || !times)
        return false;
    coarsen_times(times, data->text_table.rows);
    for (int i = 0; i < (request->metric ? 1 : MAX_PANELS); i++) {
        const char *metric = request->metric ? request->metric : usual[i];
        if ((request->metric || text_table_column(&data->text_table, metric) != NO_COLUMN) &&
            !add_panel(figure, request, data, names, times, metric, NULL))
            return false;
    }
    merge_vertices(figure);
    return figure->vertex_count ||
           nothing_to_draw(request, request->metric ? request->metric : usual[0], data->diag);
}

bool chart_series(struct figure *figure, const struct chart_request *request, struct diag *diag)
{
    static const char *const required[] = {"time", NULL};
    figure->title = "The queue and the cluster over time";
    figure->x = (struct axis){"time since the first submit", true, false};
    struct chart_data data;
    bool built =
        data_read(&data, request->source, "series (from metrics --series)", required, diag) &&
        build_series(figure, request, &data);
    data_free(&data);
    return built;
}

static bool build_learning(struct figure *figure, const struct chart_request *request,
                           struct chart_data *data)
{
    static const char *const usual[] = {"reward", "reward_error"};
    const char **names = arena_array(&figure->arena, const char *, data->text_table.rows);
    const double *steps = data_numbers(data, "step");
    if (!names || !steps)
        return false;
    for (size_t row = 0; row < data->text_table.rows; row++)
        names[row] = "on held-out cases";
    for (size_t i = 0; i < (request->metric ? 1 : COUNT_OF(usual)); i++)
        if (!add_panel(figure, request, data, names, steps,
                       request->metric ? request->metric : usual[i], NULL))
            return false;
    merge_vertices(figure);
    return figure->vertex_count ||
           nothing_to_draw(request, request->metric ? request->metric : usual[0], data->diag);
}

bool chart_learning(struct figure *figure, const struct chart_request *request, struct diag *diag)
{
    static const char *const required[] = {"step", "reward", NULL};
    figure->title = "The learning curve";
    figure->x = (struct axis){"training steps", false, false};
    struct chart_data data;
    bool built =
        data_read(&data, request->source, "learning curve (from train-placer)", required, diag) &&
        build_learning(figure, request, &data);
    data_free(&data);
    return built;
}

static size_t count_distinct(struct figure *figure, const struct chart_data *data, const char *name)
{
    struct intern_table seen = {0};
    for (size_t row = 0; row < data->text_table.rows; row++) {
        const char *cell = data_text(data, row, name);
        figure->arena.failed |= intern(&seen, cell, strlen(cell)) == NO_NAME;
    }
    size_t count = seen.count;
    intern_table_free(&seen);
    return count;
}

/* Whether runs on different clusters would fall on one point, and be averaged like seeds.
 * `settings` and `shapes` give each row's curve. */
static bool clusters_collide(struct figure *figure, const struct chart_data *data, const char *x,
                             const char *const *settings, const char *const *shapes)
{
    struct intern_table points = {0}, runs = {0};
    for (size_t row = 0; row < data->text_table.rows; row++) {
        const char *point = figure_text(figure, "%s\n%s\n%s\n%s", settings[row], shapes[row],
                                        data_text(data, row, x), data_text(data, row, "seed"));
        const char *run = figure_text(figure, "%s\n%s", point, data_text(data, row, "cluster"));
        figure->arena.failed |= intern(&points, point, strlen(point)) == NO_NAME ||
                                intern(&runs, run, strlen(run)) == NO_NAME;
    }
    bool collide = runs.count > points.count;
    intern_table_free(&points);
    intern_table_free(&runs);
    return collide;
}

/* Where size is on an axis, shorthands of one shape make one curve. So do cluster tables, if each
 * has a size of its own. `settings` names each row by all but its cluster. */
static void merge_cluster_names(struct figure *figure, struct chart_data *data, const char *x,
                                const char *const *settings)
{
    struct text_table *text_table = &data->text_table;
    int column = text_table_column(text_table, "cluster");
    const char **shapes = arena_array(&figure->arena, const char *, text_table->rows);
    if (column == NO_COLUMN || !shapes || !settings)
        return;
    bool one_of_each_size =
        count_distinct(figure, data, "cluster") == count_distinct(figure, data, "cluster_gpus");
    for (size_t row = 0; row < text_table->rows; row++) {
        const char *cluster = text_table_cell(text_table, row, column),
                   *shape = cluster_shape(figure, cluster);
        shapes[row] = !strcmp(shape, cluster) && one_of_each_size ? "tables" : shape;
    }
    if (clusters_collide(figure, data, x, settings, shapes))
        return;
    for (size_t row = 0; row < text_table->rows; row++)
        text_table_set(text_table, row, column, shapes[row]);
}

/* By the settings that differ between rows, other than the seed and those on the axes. */
static const char **name_curves(struct figure *figure, struct chart_data *data, const char *x,
                                const char *metric)
{
    /* A rate and a load say the same, and so do nodes and GPUs. */
    bool has_level = is_rate_or_load(x) || is_rate_or_load(metric);
    const char *const ignored[] = {"cluster", /* only while the clusters' names are merged */
                                   x,
                                   metric,
                                   "seed",
                                   "seeds",
                                   "cluster_gpus",
                                   strcmp(x, "cluster_gpus") ? "" : "nodes",
                                   has_level || *data_text(data, 0, "load") ? "rate" : "",
                                   has_level ? "load" : "",
                                   NULL};
    if (!strcmp(x, "cluster_gpus") || !strcmp(metric, "cluster_gpus"))
        merge_cluster_names(figure, data, x, data_row_names(data, ignored, figure));
    return data_row_names(data, ignored + 1, figure);
}

static bool build_sweep(struct figure *figure, const struct chart_request *request,
                        struct chart_data *data)
{
    const char *metric = request->metric ? request->metric : "avg_jct";
    const char *x = request->x ? request->x : swept_column(data, metric);
    if (!x)
        return fail(data->diag,
                    "%s: neither load, rate nor cluster_gpus varies; name a column "
                    "with --x, or use chart bars",
                    request->source.path);
    const char **names = name_curves(figure, data, x, metric);
    const char *interval = figure_text(figure, "%s_ci95", metric);
    bool has_intervals = text_table_column(&data->text_table, interval) != NO_COLUMN;
    const double *xs = data_numbers(data, x);
    const double *errors = has_intervals ? data_numbers(data, interval) : NULL;
    if (data->diag->failure || !xs || !names ||
        !add_panel(figure, request, data, names, xs, metric, errors))
        return false;
    figure->x = axis_of_column(x);
    figure->x.is_time |= data_has_time_units(data, x);
    figure->marked = true;
    merge_vertices(figure);
    bool has_errors = false;
    for (size_t i = 0; i < figure->vertex_count; i++)
        has_errors |= figure->vertices[i].error > 0;
    figure->title =
        figure_text(figure, "%s against %s%s", column_subject(figure, metric, true),
                    column_subject(figure, x, false),
                    has_errors && request->canvas.format != PICTURE_TEXT && !request->canvas.width
                        ? ": mean over seeds, with its 95% interval"
                        : "");
    return figure->vertex_count || nothing_to_draw(request, metric, data->diag);
}

bool chart_sweep(struct figure *figure, const struct chart_request *request, struct diag *diag)
{
    struct chart_data data;
    bool built =
        data_read_metrics(&data, request->source, diag) && build_sweep(figure, request, &data);
    data_free(&data);
    return built;
}
