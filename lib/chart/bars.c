/* The kinds jct and bars: a group of bars for each row of a table of metrics. */
#include "chart/data.h"

#include <math.h>

enum { MAX_LANES = 64, MOST_IN_GROUP = 4 };

static void write_values(struct figure *figure)
{
    double longest = figure_longest_bar(figure);
    for (struct chart_bar *bar = figure->bars; bar < figure->bars + figure->bar_count; bar++)
        bar->text = figure_amount(figure, bar->to, figure->x.is_time, longest);
}

static bool add_groups(struct figure *figure, const struct chart_request *request,
                       struct chart_data *data, const char *const *metrics, int count)
{
    /* In a sweep, these follow from the cluster and the load. */
    bool has_loads = *data_text(data, 0, "load");
    const char *const ignored[] = {"cluster_gpus", has_loads ? "rate" : NULL, NULL};
    const char **names = data_row_names(data, ignored, figure);
    const double *values[MOST_IN_GROUP];
    for (int i = 0; i < count; i++)
        if (!names || !(values[i] = data_numbers(data, metrics[i])))
            return false;
    int gap = count > 1;
    for (size_t row = 0; row < data->text_table.rows && figure->lanes <= MAX_LANES; row++) {
        if (!request_shows(request, data_text(data, row, "policy")))
            continue;
        figure_name_lane(figure, figure->lanes + (count > 1), names[row]);
        for (int i = 0; i < count; i++) {
            double value = values[i][row];
            if (!isnan(value))
                figure_add_bar(figure, (struct chart_bar){figure->lanes + i, 0, value, .style = i});
        }
        figure->lanes += count + gap;
    }
    figure->lanes -= gap;
    write_values(figure);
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
