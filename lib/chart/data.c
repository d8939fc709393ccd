#include "chart/data.h"

#include "base/intern_table.h"
#include "base/parse.h"
#include "report/groups.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool source_has_column(struct table_source source, const char *name)
{
    struct diag ignored = {0};
    struct table_schema schema = {.what = "results", .required = (const char *[]){name, NULL}};
    struct table *table = table_open(source, &schema, &ignored);
    table_close(table);
    return !ignored.failure;
}

bool data_read(struct chart_data *data, struct table_source source, const char *what,
               const char *const *required, struct diag *diag)
{
    *data = (struct chart_data){.source = source, .diag = diag};
    data->schema = (struct table_schema){.what = what, .required = required};
    return text_table_read(&data->text_table, source, &data->schema, diag) &&
           (data->text_table.rows || fail(diag, "%s: the table has no rows", source.path));
}

bool compute_metrics(struct table_source *source, const struct grouping *grouping, char **text,
                     struct diag *diag)
{
    struct groups groups;
    size_t bytes = 0;
    struct writer *writer = NULL;
    if (groups_read(&groups, *source, grouping, diag))
        writer = writer_open_memory(text, &bytes, diag);
    if (writer)
        groups_write(&groups, writer);
    groups_free(&groups);
    if (!writer || !writer_close(writer))
        return false;
    source->text = *text;
    source->text_bytes = bytes;
    return true;
}

static bool is_listed(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names;
}

/* Of a table of metrics, a sweep or a series. */
static bool is_figure(const char *name)
{
    static const char *const others[] = {"speedup",        "offered_load",  "servers",
                                         "predicted_wait", "queue_length",  "running",
                                         "gpus_in_use",    "fragmentation", NULL};
    return metric_named(name) != METRIC_COUNT || is_listed(name, others) || strstr(name, "_ci95") ||
           strstr(name, "_ratio");
}

static bool rows_are_distinct(struct chart_data *data)
{
    struct text_table *text_table = &data->text_table;
    struct intern_table seen = {0};
    for (size_t row = 0; row < text_table->rows && seen.count == row; row++) {
        uint64_t key[2] = {0};
        for (int column = 0; column < data->labels; column++) {
            const char *cell = text_table_cell(text_table, row, column);
            key[1] = hash_bytes(cell, strlen(cell));
            key[0] = hash_bytes(key, sizeof key);
        }
        text_table->arena.failed |= intern(&seen, key, sizeof key) == NO_NAME;
    }
    bool distinct = seen.count == text_table->rows;
    intern_table_free(&seen);
    return distinct;
}

/* Brings the columns that name the rows to the front: those before the first figure, the settings
 * of a sweep wherever they stand, and as many others as it takes to tell the rows apart. */
static void gather_labels(struct chart_data *data)
{
    static const char *const settings[] = {"policy",       "placer", "cluster", "rate",  "load",
                                           "cluster_gpus", "seed",   "seeds",   "scale", NULL};
    struct text_table *text_table = &data->text_table;
    bool leading = true;
    for (int column = 0; column < text_table->columns; column++) {
        const char *name = text_table_name(text_table, column);
        leading &= !is_figure(name);
        if (is_listed(name, settings) || (leading && strcmp(name, "error") != 0))
            text_table_move(text_table, column, data->labels++);
    }
    for (int column = data->labels; column < text_table->columns; column++) {
        const char *name = text_table_name(text_table, column);
        if (!is_figure(name) && strcmp(name, "error") != 0 && !rows_are_distinct(data))
            text_table_move(text_table, column, data->labels++);
    }
    /* A row is called by its first label, which among a sweep's settings is the policy. */
    if (data->labels && is_listed(text_table_name(text_table, 0), settings))
        for (int i = 0, place = 0; settings[i]; i++)
            if (text_table_column(text_table, settings[i]) != NO_COLUMN)
                text_table_move(text_table, text_table_column(text_table, settings[i]), place++);
}

static bool has_figures(const struct text_table *text_table)
{
    for (int column = 0; column < text_table->columns; column++)
        if (is_figure(text_table_name(text_table, column)))
            return true;
    return false;
}

bool data_read_metrics(struct chart_data *data, struct table_source source, struct diag *diag)
{
    /* Not required, but where it is there it tells the header from a title. */
    static const char *const by_policy[] = {"policy", NULL};
    char *computed = NULL;
    *data = (struct chart_data){0};
    bool read =
        (!source_has_column(source, "jct") ||
         compute_metrics(&source, &(struct grouping){.window = WHOLE_WINDOW}, &computed, diag)) &&
        data_read(data, source, "metrics",
                  source_has_column(source, "policy") ? by_policy : by_policy + 1, diag);
    data->computed = computed;
    if (!read)
        return false;
    if (!has_figures(&data->text_table))
        return fail(diag,
                    "%s: expected the output of simulate, metrics or sweep, but there "
                    "is no column such as jct or avg_jct",
                    source.path);
    gather_labels(data);
    return !data->text_table.arena.failed || fail_memory(diag);
}

void data_free(struct chart_data *data)
{
    text_table_free(&data->text_table);
    free(data->computed);
}

/* Whether 86.400 has a decimal point may show only in the other figures, so the reader must know
 * which columns those are. */
static bool next_row(struct table *table, size_t row)
{
    if (!table_next(table))
        return false;
    double ignored;
    for (int column = 0; !row && column < table_column_count(table); column++)
        if (is_figure(table_column_name(table, column)) &&
            !table_try_number(table, column, &ignored) && table_failed(table))
            return false;
    return true;
}

bool data_has_time_units(const struct chart_data *data, const char *name)
{
    int column = text_table_column(&data->text_table, name);
    for (size_t row = 0; column != NO_COLUMN && row < data->text_table.rows; row++) {
        const char *cell = text_table_cell(&data->text_table, row, column);
        usec time;
        if (*cell && islower((unsigned char)cell[strlen(cell) - 1]) && parse_duration(cell, &time))
            return true;
    }
    return false;
}

static bool read_seconds(struct table *table, int column, double *seconds)
{
    usec time = TIME_NONE;
    bool read = table_duration(table, column, NON_NEGATIVE, &time);
    *seconds = time == TIME_NONE ? NAN : to_seconds(time);
    return read;
}

double *data_numbers(struct chart_data *data, const char *name)
{
    bool are_times = data_has_time_units(data, name);
    double *numbers = arena_array(&data->text_table.arena, double, data->text_table.rows);
    struct table *table = table_open(data->source, &data->schema, data->diag);
    int column;
    bool read = (numbers || fail_memory(data->diag)) && table &&
                find_column(table, name, &column, data->diag);
    for (size_t row = 0; read && row < data->text_table.rows; row++) {
        numbers[row] = NAN;
        read = next_row(table, row) &&
               (are_times ? read_seconds(table, column, &numbers[row])
                          : table_number(table, column, NON_NEGATIVE, &numbers[row])) &&
               (!(numbers[row] > MAX_CHARTED) || table_fail(table, column, "too large to draw"));
    }
    table_close(table);
    return read ? numbers : NULL;
}

const char *data_text(const struct chart_data *data, size_t row, const char *name)
{
    int column = text_table_column(&data->text_table, name);
    return column == NO_COLUMN ? "" : text_table_cell(&data->text_table, row, column);
}

bool data_varies(const struct chart_data *data, int column)
{
    for (size_t row = 1; column != NO_COLUMN && row < data->text_table.rows; row++)
        if (strcmp(text_table_cell(&data->text_table, row, column),
                   text_table_cell(&data->text_table, 0, column)) != 0)
            return true;
    return false;
}

const char **data_row_names(const struct chart_data *data, const char *const *ignored,
                            struct figure *figure)
{
    /* A bare number would not say what it is. */
    static const char *const numeric[] = {"rate",         "load",  "seed", "seeds",
                                          "cluster_gpus", "scale", NULL};
    const struct text_table *text_table = &data->text_table;
    const char **names = arena_array(&figure->arena, const char *, text_table->rows);
    for (size_t row = 0; names && row < text_table->rows; row++)
        names[row] = data->labels ? figure_text(figure, "%s", text_table_cell(text_table, row, 0))
                                  : "all jobs";
    for (int column = 1; names && column < data->labels; column++) {
        const char *title = text_table_name(text_table, column);
        if (is_listed(title, ignored) || !data_varies(data, column))
            continue;
        bool titled = is_listed(title, numeric);
        for (size_t row = 0; row < text_table->rows; row++)
            names[row] = figure_text(figure, "%s, %s%s%s", names[row], titled ? title : "",
                                     titled ? " " : "", text_table_cell(text_table, row, column));
    }
    if (!names)
        diag_record(data->diag, FAILURE_INPUT, "out of memory");
    return names;
}

const char *cluster_shape(struct figure *figure, const char *cluster)
{
    char *shape = arena_text(&figure->arena, cluster, strlen(cluster)), *out = shape;
    for (const char *at = cluster; shape && *at;) {
        size_t digits = at == cluster || at[-1] == ':' ? strspn(at, "0123456789") : 0;
        bool is_count = digits && strchr("xX@,", at[digits]);
        *out++ = is_count ? (char)'N' : *at;
        at += is_count ? digits : 1;
    }
    if (out)
        *out = '\0';
    return shape ? shape : "";
}

bool is_rate_or_load(const char *column)
{
    return !strcmp(column, "rate") || !strcmp(column, "load");
}

const char *swept_column(const struct chart_data *data, const char *metric)
{
    /* At one load, the rate only follows the cluster. */
    const char *level = *data_text(data, 0, "scale")  ? "scale"
                        : *data_text(data, 0, "load") ? "load"
                                                      : "rate";
    if (!is_rate_or_load(metric) && data_varies(data, text_table_column(&data->text_table, level)))
        return level;
    bool by_size = strcmp(metric, "cluster_gpus") != 0 &&
                   data_varies(data, text_table_column(&data->text_table, "cluster_gpus"));
    return by_size ? "cluster_gpus" : NULL;
}

struct axis axis_of_column(const char *name)
{
    static const struct metric_info others[] = {
        {"jct", "job completion time", true},
        {"wait_time", "time waiting", true},
        {"ideal_time", "run time alone", true},
        {"duration", "duration", true},
        {"predicted_wait", "predicted wait", true},
        {"ftf", "finish-time fairness (ratio)", false},
        {"gpu_seconds", "GPU-seconds", false},
        {"speedup", "speedup (times the baseline)", false},
        {"rate", "arrival rate (jobs per hour)", false},
        {"load", "offered load (share of capacity)", false},
        {"scale", "demand (times the log's)", false},
        {"cluster_gpus", "cluster size (GPUs)", false},
        {"queue_length", "waiting (jobs)", false},
        {"running", "running (jobs)", false},
        {"gpus_in_use", "in use (GPUs)", false},
        {"reward", "reward", false},
        {"reward_error", "error of predicted speeds (share)", false},
        {"fragmentation", "fragmentation (share of free GPUs)", false},
    };
    for (size_t i = 0; i < METRIC_COUNT + COUNT_OF(others); i++) {
        const struct metric_info *info =
            i < METRIC_COUNT ? &metric_infos[i] : &others[i - METRIC_COUNT];
        if (column_names_match(name, info->name))
            return (struct axis){info->title, info->is_time, false};
    }
    return (struct axis){.title = name};
}

const char *column_subject(struct figure *figure, const char *name, bool starts_heading)
{
    const char *title = axis_of_column(name).title, *unit = strstr(title, " (");
    if (title == name)
        return name;
    int length = unit ? (int)(unit - title) : (int)strlen(title);
    return figure_text(figure, "%c%.*s", starts_heading ? toupper((unsigned char)*title) : *title,
                       length - 1, title + 1);
}

bool request_shows(const struct chart_request *request, const char *policy)
{
    return !request->policy || !strcmp(request->policy, policy);
}

bool nothing_to_draw(const struct chart_request *request, const char *column, struct diag *diag)
{
    if (request->policy)
        return fail(diag, "%s: nothing to draw: no row of the policy \"%s\" has a %s",
                    request->source.path, escaped(request->policy).text, escaped(column).text);
    return fail(diag, "%s: nothing to draw: no row has a %s", request->source.path,
                escaped(column).text);
}

int curve_style(struct figure *figure, const char *name, struct diag *diag)
{
    for (int style = 0; style < MAX_CURVES; style++) {
        if (!figure->legend[style])
            figure->legend[style] = figure_text(figure, "%s", name);
        if (!strcmp(figure->legend[style], name))
            return style;
    }
    diag_record(diag, FAILURE_INPUT,
                "more than %d entries in the legend could not be told apart; "
                "chart fewer at a time",
                MAX_CURVES);
    return -1;
}
