#include "chart/html_report.h"

#include "base/parse.h"
#include "chart/data.h"
#include "chart/html_text.h"
#include "report/metrics.h"
#include "report/series.h"
#include "table/slurp.h"

#include <stdlib.h>
#include <string.h>

enum { SERIES_STEPS = 200, MOST_ROWS_ON_TOP = 30, MOST_TABLE_ROWS = 2000 };

static const char head[] = HTML_PROLOGUE
    "<style>\n"
    "body { font: 15px/1.45 sans-serif; color: #111; background: #fff; max-width: 76em;\n"
    "       margin: 2em auto; padding: 0 1em }\n"
    "div { overflow-x: auto }\n"
    "table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }\n"
    "th, td { padding: .3em .55em; border-bottom: 1px solid #ddd; text-align: right }\n"
    "td { white-space: nowrap }\n"
    "thead th { border-color: #555; vertical-align: bottom }\n"
    ".name { text-align: left; white-space: pre }\n"
    "img { display: block; max-width: 100%; margin: 2.5em 0 }\n"
    "p { color: #444 }\n"
    "</style>\n";

static const char glossary[] =
    "<p>JCT is job completion time, from submit to end. Slowdown is JCT over the run time alone.\n"
    "Jain's index is 1 when all jobs are slowed alike. A finish-time fairness above 1 means that\n"
    "a job did worse than on an equal private share of the cluster. Where a figure has a "
    "&plusmn;,\n"
    "that is its 95% interval over seeds.</p>\n";

struct page {
    FILE *out;
    struct chart_request request;
    struct figure texts; /* only for figure_amount */
    struct diag *diag;
};

static bool is_interval(const struct text_table *text_table, int column)
{
    return column > 0 && column < text_table->columns &&
           strstr(text_table_name(text_table, column), "_ci95");
}

static int interval_of(struct page *page, const struct text_table *text_table, int column)
{
    return text_table_column(
        text_table, figure_text(&page->texts, "%s_ci95", text_table_name(text_table, column)));
}

/* One unit serves a column, and none is above hours, so that columns compare at a glance. */
static double time_scale(const struct text_table *text_table, int column)
{
    double largest = 0, number;
    for (size_t row = 0; row < text_table->rows; row++)
        if (parse_number(text_table_cell(text_table, row, column), &number))
            largest = fmax(largest, number);
    return fmin(largest, to_seconds(DAY));
}

static void write_cell(struct page *page, const struct chart_data *data, size_t row, int column,
                       double scale)
{
    const struct text_table *text_table = &data->text_table;
    const char *text = text_table_cell(text_table, row, column);
    bool is_time = axis_of_column(text_table_name(text_table, column)).is_time;
    int interval = interval_of(page, text_table, column);
    double number, error;
    if ((column < data->labels && interval == NO_COLUMN) || !parse_number(text, &number)) {
        write_element(page->out, "td", " class=\"name\"", text);
        return;
    }
    text = figure_amount(&page->texts, number, is_time, scale);
    if (interval != NO_COLUMN && parse_number(text_table_cell(text_table, row, interval), &error) &&
        error > 0)
        text = figure_text(&page->texts, "%s \xc2\xb1 %s", text,
                           figure_amount(&page->texts, error, is_time, scale));
    write_element(page->out, "td", "", text);
}

/* A setting that all rows share, such as a sweep's one cluster, is said once and not in each. */
static bool is_common_setting(struct page *page, const struct chart_data *data, int column)
{
    return column > 0 && column < data->labels && !data_varies(data, column) &&
           !is_interval(&data->text_table, column) &&
           *text_table_cell(&data->text_table, 0, column) &&
           interval_of(page, &data->text_table, column) == NO_COLUMN;
}

static void write_settings(struct page *page, const struct chart_data *data)
{
    const char *text = "";
    for (int column = 0; column < data->labels; column++)
        if (is_common_setting(page, data, column))
            text = figure_text(&page->texts, "%s%s%s = %s", text, *text ? "; " : "",
                               text_table_name(&data->text_table, column),
                               text_table_cell(&data->text_table, 0, column));
    if (*text)
        write_element(page->out, "p", "", text);
}

static void write_table(struct page *page, const struct chart_data *data)
{
    const struct text_table *text_table = &data->text_table;
    bool is_shown[MAX_COLUMNS] = {false};
    double scales[MAX_COLUMNS] = {0};
    fputs("<div><table>\n<thead><tr>", page->out);
    for (int column = 0; column < text_table->columns; column++) {
        is_shown[column] = !text_table_column_is_empty(text_table, column) &&
                           !is_interval(text_table, column) &&
                           !is_common_setting(page, data, column);
        scales[column] = time_scale(text_table, column);
        if (is_shown[column])
            write_element(page->out, "th", column < data->labels ? " class=\"name\"" : "",
                          text_table_name(text_table, column));
    }
    fputs("</tr></thead>\n", page->out);
    for (size_t row = 0; row < text_table->rows && row < MOST_TABLE_ROWS; row++) {
        fputs("<tr>", page->out);
        for (int column = 0; column < text_table->columns; column++)
            if (is_shown[column])
                write_cell(page, data, row, column, scales[column]);
        fputs("</tr>\n", page->out);
    }
    fputs("</table></div>\n", page->out);
    if (text_table->rows > MOST_TABLE_ROWS)
        fprintf(page->out, "<p>These are the first %d of %zu rows.</p>\n", MOST_TABLE_ROWS,
                text_table->rows);
    fputs(glossary, page->out);
}

/* As an image, an SVG can neither run a script nor clash with the others' ids. */
static void write_image(FILE *out, const char *title, struct table_source svg)
{
    fputs("<img alt=\"", out);
    write_escaped(out, title);
    fputs("\" src=\"data:image/svg+xml,", out);
    for (size_t i = 0; i < svg.text_bytes; i++) {
        unsigned char byte = (unsigned char)svg.text[i];
        if (byte < ' ' || byte > '~' || strchr("\"%#&<>", byte))
            fprintf(out, "%%%02X", byte);
        else
            fputc(byte, out);
    }
    fputs("\">\n", out);
}

/* A chart that the data does not allow gives way to a line that says why. */
static bool add_chart(struct page *page, chart_builder *build, struct table_source source,
                      const char *metric)
{
    struct chart_request request = page->request;
    request.source = source;
    request.metric = metric;
    struct figure figure = {0};
    struct table_source svg;
    struct diag refusal = {0};
    bool built = build(&figure, &request, &refusal);
    bool drawn = built && figure_draw(&figure, request.canvas, &svg, page->diag);
    if (drawn)
        write_image(page->out, figure.title, svg);
    if (!built) {
        diag_warn(page->diag, "a chart is left out: %s", refusal.error);
        write_element(page->out, "p", "",
                      figure_text(&page->texts, "A chart is left out: %s", refusal.error));
    }
    figure_free(&figure);
    return drawn || !built;
}

static bool add_timeline(struct page *page, struct chart_data *data, const char *path)
{
    const double *makespans = data_numbers(data, "makespan");
    struct table_source timeline;
    if (!makespans || !slurp(&timeline, path, &page->texts.arena, page->diag))
        return false;
    double longest = 0;
    for (size_t row = 0; row < data->text_table.rows; row++)
        longest = fmax(longest, makespans[row]);
    struct series_request request = {.results = page->request.source,
                                     .timeline = timeline,
                                     .step = from_seconds(longest / SERIES_STEPS) + 1};
    char *text = NULL;
    size_t bytes = 0;
    struct writer *writer = writer_open_memory(&text, &bytes, page->diag);
    if (!writer || !series_write(&request, writer, page->diag)) {
        writer_abandon(writer);
        return false;
    }
    bool added =
        writer_close(writer) &&
        add_chart(page, chart_series, (struct table_source){"series", text, bytes}, NULL) &&
        add_chart(page, chart_gantt, timeline, NULL);
    free(text);
    return added;
}

static bool add_charts(struct page *page, struct chart_data *data, const char *timeline)
{
    static const char *const metrics[] = {"avg_jct", "p95_jct", "avg_wait", "utilization"};
    bool is_sweep = swept_column(data, metrics[0]), has_jobs = data->computed;
    if (timeline && !has_jobs)
        return fail_usage(page->diag, "--timeline needs the results themselves, not their metrics");
    bool added = (is_sweep || add_chart(page, chart_jct, data->source, NULL)) &&
                 (!has_jobs || add_chart(page, chart_cdf, page->request.source, NULL));
    for (size_t i = is_sweep ? 0 : 2; added && i < COUNT_OF(metrics); i++) {
        int column = text_table_column(&data->text_table, metrics[i]);
        if (column != NO_COLUMN && !text_table_column_is_empty(&data->text_table, column))
            added = add_chart(page, is_sweep ? chart_sweep : chart_bars, data->source, metrics[i]);
    }
    return added && (!timeline || add_timeline(page, data, timeline));
}

static bool check_figures(struct chart_data *data)
{
    for (int column = data->labels; column < data->text_table.columns; column++) {
        const char *name = text_table_name(&data->text_table, column);
        if (metric_named(name) != METRIC_COUNT && !data_numbers(data, name))
            return false;
    }
    return true;
}

static bool comparison_write(const struct html_report_request *request, struct writer *writer,
                             struct diag *diag)
{
    char *text = NULL;
    size_t bytes = 0;
    struct page page = {open_memstream(&text, &bytes), request->chart, .diag = diag};
    if (!page.out)
        return fail_memory(diag);
    page.request.canvas.format = PICTURE_SVG;
    struct chart_data data;
    bool written = data_read_metrics(&data, request->chart.source, diag) && check_figures(&data);
    if (written) {
        const char *title = request->title ? request->title : "GPU scheduling policies compared";
        fputs(head, page.out);
        write_element(page.out, "title", "", title);
        write_element(page.out, "h1", "", title);
        write_settings(&page, &data);
        bool table_first = data.text_table.rows <= MOST_ROWS_ON_TOP;
        if (table_first)
            write_table(&page, &data);
        written = add_charts(&page, &data, request->timeline);
        if (!table_first)
            write_table(&page, &data);
        fputs("<p>Made by gpusched " GPUSCHED_VERSION ".</p>\n</html>\n", page.out);
    }
    if (fclose(page.out) || page.texts.arena.failed)
        written = fail_memory(diag);
    if (written)
        write_raw(writer, text, bytes);
    free(text);
    data_free(&data);
    figure_free(&page.texts);
    return written;
}

bool html_report_write(const struct html_report_request *request, struct writer *writer,
                       struct diag *diag)
{
    struct table_source source = request->chart.source;
    bool asked = request->reasons || request->options.text || request->chart.policy ||
                 period_is_bounded(request->period);
    if (asked && (request->timeline || request->chart.log_scale))
        return fail_usage(diag, "--timeline and --log do not go with --from, --until, --reasons, "
                                "--options or --policy");
    bool of_log =
        !request->timeline && !request->chart.log_scale && source_has_column(source, "jct") &&
        source_has_column(source, "cluster_gpus") &&
        (source_has_column(source, "recorded_start") || source_has_column(source, "recorded_wait"));
    return asked || of_log ? site_report_write(request, writer, diag)
                           : comparison_write(request, writer, diag);
}
