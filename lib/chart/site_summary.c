#include "chart/site_summary.h"

#include "base/texts.h"
#include "model/site.h"
#include "report/confidence_interval.h"
#include "report/reason_sums.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 120, MOST_OPTIONS = 200 };

const char *summary_label(const struct site_summary *summary, const struct groups *groups,
                          uint32_t id)
{
    const char *key = interned_text(&groups->keys, id);
    return strcmp(key, summary->policy) ? NULL : next_text(key);
}

static bool read_by(struct site_summary *summary, struct groups *groups, struct table_source source,
                    const char *column, struct grouping grouping, struct diag *diag)
{
    const char **by = arena_array(&summary->texts.arena, const char *, 2);
    if (!by)
        return fail_memory(diag);
    by[0] = "policy";
    by[1] = column;
    grouping.by = by;
    grouping.by_count = column ? 2 : 1;
    grouping.window = summary->window;
    /* The first reading has given the warnings. */
    struct diag quiet = {0};
    return groups_read(groups, source, &grouping, column ? &quiet : diag) ||
           (column && fail(diag, "%s", quiet.error));
}

/* Starts the window at the log's first end, if only a few jobs of the time before are known. */
static bool skip_early_jobs(struct site_summary *summary, struct table_source source,
                            struct diag *diag)
{
    static const char *const required[] = {"submit_time", "recorded_end", NULL};
    struct diag quiet = {0}; /* the next reading gives the warnings */
    struct table *table =
        table_open(source, &(struct table_schema){.what = "results", .required = required}, &quiet);
    usec first_submit = TIME_NEVER, first_end = TIME_NEVER, last_submit = 0, last_end = 0;
    int submits = table ? table_column(table, required[0]) : NO_COLUMN,
        ends = table ? table_column(table, required[1]) : NO_COLUMN;
    for (bool read = table; read && table_next(table);) {
        usec submit = TIME_NONE, end = TIME_NONE;
        read = table_time(table, submits, ANY_SIGN, &submit) &&
               table_time(table, ends, ANY_SIGN, &end);
        first_submit = submit == TIME_NONE ? first_submit : usec_min(first_submit, submit);
        first_end = end == TIME_NONE ? first_end : usec_min(first_end, end);
        last_submit = usec_max(last_submit, submit);
        last_end = usec_max(last_end, end);
    }
    table_close(table);
    summary->skips_early_jobs =
        first_end <= last_submit && first_end < summary->window.period.until &&
        site_log_opens_late(first_submit, first_end, usec_max(last_submit, last_end));
    if (summary->skips_early_jobs)
        summary->window.period.from = first_end;
    return !quiet.failure || fail(diag, "%s", quiet.error);
}

/* Today is the policy asked for, or else the first that is not a replay of the log. */
static bool choose_today(struct site_summary *summary, const char *asked, struct diag *diag)
{
    const struct groups *whole = &summary->whole;
    for (uint32_t id = (uint32_t)whole->keys.count; id--;) {
        const char *policy = interned_text(&whole->keys, id);
        if (asked ? !strcmp(policy, asked) : strcmp(policy, "replay") != 0 || !summary->today) {
            summary->policy = policy;
            summary->today = &whole->items[id];
        }
    }
    if (!summary->today)
        return fail(diag, "--policy: the results have no policy \"%s\"",
                    escaped(asked ? asked : "").text);
    return (summary->today->sums.done && summary->today->use.offered > 0 &&
            !isnan(summary->today->values[METRIC_AVG_WAIT])) ||
           fail(diag,
                "a report on a cluster needs the results of simulate, with a job that is done");
}

static void measure_weekly_error(struct site_summary *summary)
{
    double error = 0, recorded = 0;
    for (uint32_t id = 0; id < summary->weeks.keys.count; id++) {
        const struct accuracy *week = &summary->weeks.items[id].accuracy;
        if (week->jobs > 0 && summary_label(summary, &summary->weeks, id)) {
            error += week->jobs * fabs(week->avg_wait - week->recorded_avg_wait);
            recorded += week->jobs * week->recorded_avg_wait;
        }
    }
    summary->weekly_error = recorded > 0 ? error / recorded : 0;
}

static bool read_reasons(struct site_summary *summary, const char *path, struct diag *diag)
{
    static const char *const required[] = {"reason", NULL};
    char *text = NULL;
    size_t bytes = 0;
    struct writer *writer = writer_open_memory(&text, &bytes, diag);
    if (!writer || !reason_sums_write(summary->who ? &summary->people : &summary->whole,
                                      (struct table_source){.path = path}, writer, diag)) {
        writer_abandon(writer);
        return false;
    }
    bool read =
        writer_close(writer) &&
        text_table_read(&summary->reasons, (struct table_source){path, text, bytes},
                        &(struct table_schema){.what = "reasons", .required = required}, diag);
    free(text);
    return read;
}

/* What sets a row of a sweep apart from the others, in words. */
static const char *option_name(struct site_summary *summary, const struct chart_data *data,
                               size_t row)
{
    static const struct {
        const char *column, *before, *after; /* `before` is NULL for a column that is left out */
    } words[] = {{"seed", NULL, NULL},
                 {"seeds", NULL, NULL},
                 {"cluster_gpus", NULL, NULL},
                 {"nodes", "", " nodes"},
                 {"scale", "", " times the demand"},
                 {"policy", "policy ", ""},
                 {"cluster", "cluster ", ""}};
    const char *name = "";
    for (int column = 0; column < data->labels; column++) {
        const char *title = text_table_name(&data->text_table, column);
        const char *before = figure_text(&summary->texts, "%s = ", title), *after = "";
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (!strcmp(words[i].column, title))
                before = words[i].before, after = words[i].after;
        if (before && data_varies(data, column))
            name = figure_text(&summary->texts, "%s%s%s%s%s", name, *name ? ", " : "", before,
                               text_table_cell(&data->text_table, row, column), after);
    }
    return *name ? name : "as it is";
}

static const double *optional_numbers(struct chart_data *data, const char *name)
{
    return text_table_column(&data->text_table, name) == NO_COLUMN ? NULL
                                                                   : data_numbers(data, name);
}

/* Consecutive rows that differ only in their seed make one option. */
static bool add_options(struct site_summary *summary, struct chart_data *data)
{
    size_t rows = data->text_table.rows;
    const double *waits = data_numbers(data, "avg_wait"),
                 *spreads = optional_numbers(data, "avg_wait_ci95");
    const double *costs = optional_numbers(data, "owned_cost"),
                 *undone = optional_numbers(data, "not_done");
    summary->options = arena_array(&summary->texts.arena, struct site_option, rows);
    if (!waits || !summary->options || data->diag->failure)
        return false;
    const char *scale = data_text(data, 0, "scale");
    bool scaled = *scale && strcmp(scale, "1") != 0 &&
                  !data_varies(data, text_table_column(&data->text_table, "scale"));
    summary->demand = scaled ? figure_text(&summary->texts, " at %s times the demand", scale) : "";
    for (size_t first = 0, end; first < rows; first = end) {
        const char *name = option_name(summary, data, first);
        struct samples wait = {0}, cost = {0}, lost = {0};
        for (end = first; end < rows && !strcmp(name, option_name(summary, data, end)); end++) {
            samples_add(&wait, waits[end]);
            samples_add(&cost, costs ? costs[end] : NAN);
            samples_add(&lost, undone ? undone[end] : 0);
        }
        if (wait.count && strcmp(data_text(data, first, "policy"), "replay") != 0)
            summary->options[summary->option_count++] = (struct site_option){
                name, samples_mean(&wait), fmax(0, spreads ? spreads[first] : samples_ci95(&wait)),
                samples_mean(&cost), fmax(0, samples_mean(&lost))};
    }
    return summary->option_count <= MOST_OPTIONS ||
           fail(data->diag, "%s: more than %d options could not be read; keep the best",
                data->source.path, MOST_OPTIONS);
}

static bool read_options(struct site_summary *summary, struct table_source source,
                         struct diag *diag)
{
    struct chart_data data = {0};
    struct diag quiet = {0};
    char *computed = NULL;
    bool read = (!source_has_column(source, "jct") ||
                 compute_metrics(&source, &(struct grouping){.window = summary->window}, &computed,
                                 &quiet)) &&
                data_read_metrics(&data, source, &quiet) && add_options(summary, &data);
    data_free(&data);
    free(computed);
    return read || (quiet.failure ? fail(diag, "%s", quiet.error) : fail_memory(diag));
}

/* The policies of the results are compared with today's, wherever that stands among them. */
static void put_today_first(struct site_summary *summary)
{
    const char *name = figure_text(&summary->texts, "policy %s", summary->policy);
    for (size_t i = 1; i < summary->option_count; i++) {
        struct site_option option = summary->options[i];
        if (strcmp(option.name, name) != 0)
            continue;
        memmove(summary->options + 1, summary->options, i * sizeof option);
        summary->options[0] = option;
    }
}

bool site_summary_read(struct site_summary *summary, const struct html_report_request *request,
                       struct diag *diag)
{
    struct table_source source = request->chart.source;
    bool recorded =
        source_has_column(source, "recorded_start") || source_has_column(source, "recorded_wait");
    *summary = (struct site_summary){.who = source_has_column(source, "user")     ? "user"
                                            : source_has_column(source, "entity") ? "entity"
                                                                                  : NULL};
    summary->window = WHOLE_WINDOW;
    summary->window.period = request->period;
    if (request->period.from == -TIME_NEVER && source_has_column(source, "recorded_end") &&
        source_has_column(source, "submit_time") && !skip_early_jobs(summary, source, diag))
        return false;
    struct grouping plain = {.extras = true, .keep_jobs = request->reasons}, checking = plain;
    checking.accuracy = recorded;
    if (!read_by(summary, &summary->whole, source, NULL, checking, diag) ||
        !choose_today(summary, request->chart.policy, diag))
        return false;
    const struct run_summary *run = &summary->whole.runs[summary->today->run];
    summary->period = window_period(summary->window, &run->span, &run->counted);
    summary->checked = summary->today->accuracy.jobs > 0 && strcmp(summary->policy, "replay") != 0;
    double days = summary->today->use.seconds / to_seconds(DAY);
    const char *unit = days <= MOST_COLUMNS        ? "day"
                       : days <= 7 * MOST_COLUMNS  ? "week"
                       : days <= 30 * MOST_COLUMNS ? "month"
                                                   : "year";
    summary->unit = calendar_unit_named(unit);
    if (!read_by(summary, &summary->calendar, source, unit, (struct grouping){0}, diag) ||
        (summary->checked && !read_by(summary, &summary->weeks, source, "week",
                                      (struct grouping){.accuracy = true}, diag)) ||
        (summary->who && !read_by(summary, &summary->people, source, summary->who, plain, diag)))
        return false;
    measure_weekly_error(summary);
    if ((request->reasons && !read_reasons(summary, request->reasons, diag)) ||
        !read_options(summary, request->options.text ? request->options : source, diag))
        return false;
    if (!request->options.text)
        put_today_first(summary);
    return true;
}

void site_summary_free(struct site_summary *summary)
{
    groups_free(&summary->whole);
    groups_free(&summary->calendar);
    groups_free(&summary->weeks);
    groups_free(&summary->people);
    text_table_free(&summary->reasons);
    figure_free(&summary->texts);
}
