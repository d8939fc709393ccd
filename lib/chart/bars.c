/* The kinds jct, bars and accuracy: a group of bars for each row of a table of metrics. */
#include "chart/data.h"

#include "base/intern_table.h"
#include "report/confidence_interval.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LANES = 64, MOST_IN_GROUP = 4 };

static void write_values(struct figure *figure, bool is_text)
{
    double longest = figure_longest_bar(figure);
    for (struct chart_bar *bar = figure->bars; bar < figure->bars + figure->bar_count; bar++) {
        bar->text = figure_amount(figure, bar->to, figure->x.is_time, longest);
        if (bar->error > 0 && is_text)
            bar->text = figure_text(figure, "%s +-%s", bar->text,
                                    figure_amount(figure, bar->error, figure->x.is_time, longest));
    }
}

/* One metric of a table, by row. */
struct bar_values {
    const double *means;
    const double *errors; /* from its column NAME_ci95, or NULL */
};

static bool read_values(struct figure *figure, struct chart_data *data, const char *metric,
                        struct bar_values *values)
{
    const char *interval = figure_text(figure, "%s_ci95", metric);
    bool has_intervals = text_table_column(&data->text_table, interval) != NO_COLUMN;
    *values = (struct bar_values){data_numbers(data, metric),
                                  has_intervals ? data_numbers(data, interval) : NULL};
    return values->means && (values->errors || !has_intervals);
}

/* The rows that make one bar: `first`, and in a sweep the later ones that differ only in the seed.
 */
struct bar_rows {
    const char **names; /* by row; NULL once a row is in a bar */
    size_t first, end;
};

static bool is_in_bar(struct bar_rows rows, size_t row)
{
    return rows.names[row] && !strcmp(rows.names[row], rows.names[rows.first]);
}

static void add_bar(struct figure *figure, struct bar_rows rows, struct bar_values values,
                    int style)
{
    struct samples samples = {0};
    for (size_t row = rows.first; row < rows.end; row++)
        if (is_in_bar(rows, row))
            samples_add(&samples, values.means[row]);
    double error =
        values.errors && samples.count == 1 ? values.errors[rows.first] : samples_ci95(&samples);
    if (samples.count)
        figure_add_bar(figure,
                       (struct chart_bar){figure->lanes + style, 0, samples_mean(&samples),
                                          .style = style, .error = isnan(error) ? 0 : error});
}

/* How many of the names differ, alone or with their rows' seeds. */
static size_t count_names(struct figure *figure, const struct chart_data *data,
                          const char *const *names, bool with_seeds)
{
    struct intern_table seen = {0};
    for (size_t row = 0; row < data->text_table.rows; row++) {
        const char *key = figure_text(figure, "%s\n%s", names[row],
                                      with_seeds ? data_text(data, row, "seed") : "");
        figure->arena.failed |= intern(&seen, key, strlen(key)) == NO_NAME;
    }
    size_t count = seen.count;
    intern_table_free(&seen);
    return count;
}

/* Whether the shorter names join some rows, and only rows of different seeds. */
static bool joins_seeds(struct figure *figure, const struct chart_data *data,
                        const char *const *names, const char *const *shorter)
{
    return shorter &&
           count_names(figure, data, shorter, false) < count_names(figure, data, names, false) &&
           count_names(figure, data, shorter, true) == count_names(figure, data, names, true);
}

/* Names each row by its settings. A rate or a cluster's size that changes with the seed is no
 * setting, but the answer of a search. */
static const char **name_bars(struct figure *figure, struct chart_data *data)
{
    static const char *const with_level[] = {"seed", "cluster_gpus", "rate", "load", NULL};
    /* In a sweep, these follow from the cluster and the load. */
    bool has_loads = *data_text(data, 0, "load");
    const char *const ignored[] = {"seed", "cluster_gpus", has_loads ? "rate" : NULL, NULL};
    struct text_table *text_table = &data->text_table;
    const char **names = data_row_names(data, ignored, figure);
    if (!names || !data_varies(data, text_table_column(text_table, "seed")))
        return names;
    const char **shorter = data_row_names(data, with_level, figure);
    if (joins_seeds(figure, data, names, shorter))
        return shorter;
    int column = text_table_column(text_table, "cluster");
    for (size_t row = 0; column != NO_COLUMN && row < text_table->rows; row++)
        text_table_set(text_table, row, column,
                       cluster_shape(figure, text_table_cell(text_table, row, column)));
    shorter = data_row_names(data, ignored, figure);
    return joins_seeds(figure, data, names, shorter) ? shorter : names;
}

static bool add_groups(struct figure *figure, const struct chart_request *request,
                       struct chart_data *data, const char *const *metrics, int count)
{
    const char **names = name_bars(figure, data);
    struct bar_values values[MOST_IN_GROUP];
    for (int i = 0; i < count; i++)
        if (!names || !read_values(figure, data, metrics[i], &values[i]))
            return false;
    int gap = count > 1;
    bool has_seeds = text_table_column(&data->text_table, "seed") != NO_COLUMN;
    for (size_t row = 0; row < data->text_table.rows && figure->lanes <= MAX_LANES; row++) {
        if (!names[row] || !request_shows(request, data_text(data, row, "policy")))
            continue;
        figure_name_lane(figure, figure->lanes + (count > 1), names[row]);
        struct bar_rows rows = {names, row, has_seeds ? data->text_table.rows : row + 1};
        for (int i = 0; i < count; i++)
            add_bar(figure, rows, values[i], i);
        for (size_t later = row + 1; later < rows.end; later++)
            names[later] = is_in_bar(rows, later) ? NULL : names[later];
        figure->lanes += count + gap;
    }
    figure->lanes -= gap;
    write_values(figure, request->canvas.format == PICTURE_TEXT);
    if (figure->lanes > MAX_LANES)
        return fail(data->diag, "%s: more than %d bars could not be read; chart fewer rows",
                    request->source.path, MAX_LANES);
    return figure->bar_count || nothing_to_draw(request, metrics[0], data->diag);
}

bool chart_jct(struct figure *figure, const struct chart_request *request, struct diag *diag)
{
    static const char *const wanted[MOST_IN_GROUP] = {"avg_jct", "p50_jct", "p95_jct", "p99_jct"};
    struct chart_data data;
    bool built = data_read_metrics(&data, request->source, diag);
    const char *metrics[MOST_IN_GROUP] = {wanted[0]};
    int count = 1;
    /* With many rows, the percentiles give way. */
    for (int i = 1; built && i < MOST_IN_GROUP; i++)
        if (text_table_column(&data.text_table, wanted[i]) != NO_COLUMN &&
            data.text_table.rows * (size_t)(count + 2) <= MAX_LANES + 1)
            metrics[count++] = wanted[i];
    for (int i = 0; i < count; i++)
        figure->legend[i] = axis_of_column(metrics[i]).title;
    figure->title = "Job completion time (JCT)";
    figure->x = axis_of_column("jct");
    built = built && add_groups(figure, request, &data, metrics, count);
    data_free(&data);
    return built;
}

bool chart_bars(struct figure *figure, const struct chart_request *request, struct diag *diag)
{
    const char *metric = request->metric ? request->metric : "avg_jct";
    figure->title = column_subject(figure, metric, true);
    figure->x = axis_of_column(metric);
    struct chart_data data;
    bool built = data_read_metrics(&data, request->source, diag) &&
                 add_groups(figure, request, &data, &metric, 1);
    data_free(&data);
    return built;
}

/* Replaces results by their accuracy, in the shortest calendar unit whose bars can be read. */
static bool accuracy_by_calendar(struct table_source *source, const char *policy, char **text,
                                 struct diag *diag)
{
    static const char *const units[] = {"day", "week", "month", "year"};
    const char *by[] = {NULL, "policy"};
    struct grouping grouping = {by, source_has_column(*source, "policy") ? 2 : 1,
                                .window = WHOLE_WINDOW, .accuracy = true};
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units); unit++) {
        struct groups groups;
        struct diag quiet = {0};
        by[0] = units[unit];
        bool read = groups_read(&groups, *source, &grouping, &quiet);
        size_t rows = read ? groups.order_count / (policy ? groups.run_keys.count : 1) : 0;
        groups_free(&groups);
        if (3 * rows <= MAX_LANES)
            break;
    }
    by[0] = units[unit];
    return compute_metrics(source, &grouping, text, diag);
}

bool chart_accuracy(struct figure *figure, const struct chart_request *request, struct diag *diag)
{
    const char *metric = request->metric ? request->metric : "avg_wait";
    if (strcmp(metric, "avg_wait") != 0 && strcmp(metric, "p95_wait") != 0)
        return fail_usage(diag, "--metric: accuracy draws avg_wait or p95_wait");
    const char *const metrics[] = {figure_text(figure, "recorded_%s", metric), metric};
    figure->title = "Simulated beside recorded waits";
    figure->x = axis_of_column(metric);
    figure->legend[0] = "recorded";
    figure->legend[1] = "simulated";
    struct table_source source = request->source;
    struct chart_data data = {0};
    char *text = NULL;
    bool built = (!source_has_column(source, "jct") ||
                  accuracy_by_calendar(&source, request->policy, &text, diag)) &&
                 data_read_metrics(&data, source, diag) &&
                 add_groups(figure, request, &data, metrics, 2);
    data_free(&data);
    free(text);
    return built;
}
