/* The report on a real cluster, for a reader who does not run it: the answer and the model's error
 * in words, then use, people, reasons and options. Its bars are plain HTML, so they fit any screen.
 */
#include "chart/html_text.h"
#include "chart/site_summary.h"

#include "base/parse.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char head[] = HTML_PROLOGUE
    "<style>\n"
    "body { font: 16px/1.5 sans-serif; color: #111; background: #fff; max-width: 50em;\n"
    "       margin: 1.5em auto; padding: 0 1em; overflow-wrap: anywhere }\n"
    "h1 { font-size: 1.6em; line-height: 1.2 } h2 { font-size: 1.2em; margin: 2em 0 .4em }\n"
    ".answer { background: #eef4fa; border-left: 4px solid #0072b2; padding: .1em 1em }\n"
    ".note, .axis { color: #555; font-size: .875em }\n"
    ".plot { display: flex; align-items: flex-end; height: 11em; background: #f3f3f3;\n"
    "        border-top: 2px solid #555; print-color-adjust: exact }\n"
    ".plot div { flex: 1; background: #0072b2; box-shadow: inset -1px 0 #fff5 }\n"
    ".axis { display: flex; justify-content: space-between }\n"
    "table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }\n"
    "th, td { padding: .35em .5em; border-bottom: 1px solid #ddd; text-align: right;\n"
    "         overflow-wrap: normal }\n"
    "th { border-color: #555; vertical-align: bottom }\n"
    ".name { text-align: left } td:first-child { overflow-wrap: anywhere; min-width: 4.5em }\n"
    "td + .name, th + .name { padding-left: 1.5em }\n"
    "@media (max-width: 34em) { table { font-size: .8em } th, td { padding: .3em .35em } }\n"
    "</style>\n";

/* Two runs of a real Slurm on the same jobs differ by about this share, so no range is narrower. */
#define LEAST_ERROR 0.1

struct report {
    FILE *out;
    struct site_summary summary;
};

#define say(report, ...) figure_text(&(report)->summary.texts, __VA_ARGS__)

/* A number cannot be parted from its unit by a line break. */
static const char *duration_words(struct report *report, double seconds)
{
    struct time_unit unit = time_unit_for(fmax(1, fmin(seconds, to_seconds(DAY))));
    double amount = seconds / unit.seconds;
    return isnan(seconds)
               ? ""
               : say(report, "%.*f\xc2\xa0%s", amount < 9.95 && seconds >= 60, amount, unit.symbol);
}

static const char *number_words(struct report *report, double number)
{
    if (number < 9.95 && number != rint(number))
        return say(report, "%.1f", number);
    const char *rest = "";
    for (number = rint(number); number >= 1000 && number < MAX_CHARTED;
         number = floor(number / 1000))
        rest = say(report, ",%03.0f%s", fmod(number, 1000), rest);
    return say(report, "%.0f%s", number, rest);
}

static const char *date_words(struct report *report, usec time)
{
    char month[32];
    struct tm date;
    time_t seconds = time / SECOND;
    if (time_is_date(time) && gmtime_r(&seconds, &date) &&
        strftime(month, sizeof month, "%b %Y", &date))
        return say(report, "%d %s", date.tm_mday, month);
    return say(report, "day %.0f", floor((double)time / DAY) + 1);
}

static const char *error_words(struct report *report, double error)
{
    return isnan(error)          ? "above the log's, which is 0"
           : fabs(error) < 0.005 ? "the same as the log's"
                                 : say(report, "%.0f%% %s the log's", 100 * fabs(error),
                                       error > 0 ? "above" : "below");
}

static const char *reason_words(const char *reason)
{
    static const char *const words[][2] = {
        {"resources", "not enough free GPUs"},
        {"priority", "other jobs were ahead"},
        {"limit", "a limit on the user or group"},
        {"dependency", "an earlier job had to end"},
        {"reservation", "machines were set aside"},
        {"node_down", "machines were out of service"},
        {"power", "the limit on power"},
        {"scheduler", "the scheduler was busy"},
        {"policy", "the scheduler held it back"},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!strcmp(words[i][0], reason))
            return words[i][1];
    return reason;
}

/* The range of an option's wait, from the model's error and the spread over seeds. */
static const char *range_words(struct report *report, const struct site_option *option)
{
    double factor =
        1 + (report->summary.checked ? fmax(LEAST_ERROR, report->summary.weekly_error) : 0);
    return say(report, "%s to %s",
               duration_words(report, fmax(0, option->wait - option->spread) / factor),
               duration_words(report, (option->wait + option->spread) * factor));
}

static bool has_ranges(const struct site_summary *summary)
{
    bool has = summary->checked;
    for (size_t i = 0; i < summary->option_count; i++)
        has |= summary->options[i].spread > 0;
    return has;
}

static void write_best_option(struct report *report)
{
    const struct site_summary *summary = &report->summary;
    const struct site_option *first = summary->options, *best = first;
    if (summary->option_count < 2)
        return;
    double shortest = first->wait;
    for (const struct site_option *option = first; option < first + summary->option_count;
         option++) {
        best = option->wait < best->wait && option->undone <= first->undone ? option : best;
        shortest = fmin(shortest, option->wait);
    }
    const char *proviso = shortest < best->wait ? " without more unfinished jobs" : "";
    if (best == first) {
        write_element(report->out, "p", "",
                      say(report,
                          "None of the other options gives a shorter average wait than %s%s.",
                          first->name, proviso));
        return;
    }
    double extra = best->cost - first->cost;
    write_element(
        report->out, "p", "",
        say(report,
            "Of the %zu options tried%s, the shortest wait%s comes with %s: %s on average%s, "
            "against "
            "%s with %s.%s",
            summary->option_count, summary->demand, proviso, best->name,
            duration_words(report, best->wait),
            has_ranges(summary) ? say(report, " (likely %s)", range_words(report, best)) : "",
            duration_words(report, first->wait), first->name,
            fabs(extra) >= 0.005 * first->cost && first->cost > 0
                ? say(report, " It costs %.0f%% %s.", 100 * fabs(extra) / first->cost,
                      extra > 0 ? "more" : "less")
                : ""));
}

static void write_trust(struct report *report)
{
    const struct site_summary *summary = &report->summary;
    const struct accuracy *score = &summary->today->accuracy;
    if (!summary->checked) {
        write_element(report->out, "p", "",
                      strcmp(summary->policy, "replay")
                          ? "These figures are simulated, and were not checked against real waits."
                          : "These waits are the recorded ones.");
        return;
    }
    double rank = score->rank_correlation;
    bool far = !(fabs(score->avg_wait_error) <= 0.25) || summary->weekly_error > 0.5;
    write_element(report->out, "p", "",
                  say(report,
                      "These figures come from a model. The log's own average wait was %s. The "
                      "model's is %s, its long waits are %s, and in a "
                      "typical week it is off by %.0f%%.%s%s",
                      duration_words(report, score->recorded_avg_wait),
                      error_words(report, score->avg_wait_error),
                      error_words(report, score->p95_wait_error), 100 * summary->weekly_error,
                      isnan(rank)   ? ""
                      : rank >= 0.8 ? " It tells well which jobs wait longest."
                      : rank >= 0.5 ? " It tells only roughly which jobs wait longest."
                                    : " It does not tell which jobs wait longest.",
                      far ? " That is too far off to base a decision on." : ""));
}

static void write_answer(struct report *report)
{
    const struct group *today = report->summary.today;
    const double *values = today->values;
    fputs("<div class=\"answer\">\n", report->out);
    write_element(report->out, "p", "",
                  say(report,
                      "From %s to %s, %s jobs used %.0f%% of the time of %s GPUs. A job waited %s "
                      "on average, and one in twenty waited %s or more.%s",
                      date_words(report, report->summary.period.from),
                      date_words(report, report->summary.period.until),
                      number_words(report, values[METRIC_JOBS]), 100 * values[METRIC_UTILIZATION],
                      number_words(report, today->use.offered / today->use.seconds),
                      duration_words(report, values[METRIC_AVG_WAIT]),
                      duration_words(report, values[METRIC_P95_WAIT]),
                      values[METRIC_NOT_DONE] > 0
                          ? say(report, " Another %s did not finish.",
                                number_words(report, values[METRIC_NOT_DONE]))
                          : ""));
    if (report->summary.skips_early_jobs)
        write_element(
            report->out, "p", "",
            "The time before that is left out, since the log has only a few of its jobs.");
    write_best_option(report);
    write_trust(report);
    fputs("</div>\n", report->out);
}

static void write_use(struct report *report)
{
    const struct site_summary *summary = &report->summary;
    const struct groups *calendar = &summary->calendar;
    struct period period = summary->period;
    if (period.until - period.from < 2 * DAY)
        return;
    fprintf(report->out,
            "<h2>Use against capacity</h2>\n<p class=\"note\">Each bar is a %s. The line at the "
            "top is all %s GPUs, in service or not.</p>\n<div class=\"plot\" role=\"img\" "
            "aria-label=\"GPUs in use over time\">",
            calendar->grouping.by[1],
            number_words(report, summary->today->use.offered / summary->today->use.seconds));
    size_t next = 0;
    for (usec time = period.from; time < period.until;
         time = calendar_period(summary->unit, time).until) {
        double share = 0;
        for (; next < calendar->order_count; next++) {
            const struct group *group = &calendar->items[calendar->order[next]];
            if (!summary_label(summary, calendar, calendar->order[next]))
                continue;
            if (group->period.from > time)
                break;
            share = fmax(0, group->values[METRIC_UTILIZATION]);
        }
        fprintf(report->out, "<div style=\"height:%.1f%%\" title=\"%s: %.0f%%\"></div>\n",
                100 * fmin(1, share), date_words(report, time), 100 * share);
    }
    fputs("</div>\n<div class=\"axis\">", report->out);
    for (int i = 0; i <= 2; i++)
        write_element(report->out, "span", "",
                      date_words(report, period.from + (period.until - period.from) / 2 * i));
    fputs("</div>\n", report->out);
    double idle = 100 * summary->today->use.idle / summary->today->use.offered;
    if (idle >= 0.5)
        fprintf(report->out,
                "<p>%.0f%% of the GPUs' time was idle or out of service while jobs waited.</p>\n",
                idle);
}

/* A NULL cell is left out. The first holds a name, and so does the one at `words`. */
static void write_row(struct report *report, const char *tag, const char *const *cells,
                      size_t count, size_t words)
{
    fputs("<tr>", report->out);
    for (size_t i = 0; i < count; i++)
        if (cells[i])
            write_element(report->out, tag, !i || i == words ? " class=\"name\"" : "", cells[i]);
    fputs("</tr>\n", report->out);
}

static const char *reason_cell(const struct site_summary *summary, size_t row, const char *column)
{
    return text_table_cell(&summary->reasons, row, text_table_column(&summary->reasons, column));
}

/* A group's rows come longest first. */
static const char *main_reason(const struct site_summary *summary, const char *name)
{
    for (size_t row = 0; row < summary->reasons.rows; row++)
        if (!strcmp(reason_cell(summary, row, "policy"), summary->policy) &&
            !strcmp(reason_cell(summary, row, summary->who), name))
            return reason_words(reason_cell(summary, row, "reason"));
    return "";
}

static double measure_of(const struct group *group, bool by_wait)
{
    return by_wait ? group->sums.wait.total : group->values[METRIC_GPU_HOURS];
}

static void write_people(struct report *report, bool by_wait)
{
    struct site_summary *summary = &report->summary;
    const struct groups *people = &summary->people;
    double total = measure_of(summary->today, by_wait);
    bool *listed = arena_array(&summary->texts.arena, bool, people->keys.count);
    if (!summary->who || !listed || !(total > 0))
        return;
    bool why = by_wait && summary->reasons.rows;
    const char *titles[] = {strcmp(summary->who, "user") ? "Account" : "User",
                            by_wait ? NULL : "Jobs",
                            by_wait ? NULL : "GPU-hours",
                            by_wait ? "Share of all waiting" : "Share of all use",
                            by_wait ? "Average wait" : NULL,
                            why ? "Mostly because" : NULL};
    fprintf(report->out, "<h2>Who %s most</h2>\n<table>\n", by_wait ? "waited" : "used");
    write_row(report, "th", titles, COUNT_OF(titles), 5);
    for (int place = 0; place < LISTED_GROUPS; place++) {
        uint32_t top = NO_NAME;
        for (uint32_t id = 0; id < people->keys.count; id++)
            if (!listed[id] && summary_label(summary, people, id) &&
                measure_of(&people->items[id], by_wait) >
                    (top == NO_NAME ? 0 : measure_of(&people->items[top], by_wait)))
                top = id;
        if (top == NO_NAME)
            break;
        listed[top] = true;
        const struct group *group = &people->items[top];
        const char *name = summary_label(summary, people, top);
        const char *cells[] = {*name ? name : "(not named)",
                               number_words(report, group->values[METRIC_JOBS]),
                               number_words(report, group->values[METRIC_GPU_HOURS]),
                               say(report, "%.0f%%", 100 * measure_of(group, by_wait) / total),
                               duration_words(report, group->values[METRIC_AVG_WAIT]),
                               why ? main_reason(summary, name) : NULL};
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            cells[i] = titles[i] ? cells[i] : NULL;
        write_row(report, "td", cells, COUNT_OF(cells), 5);
    }
    fputs("</table>\n", report->out);
}

static void write_reasons(struct report *report)
{
    enum { MOST_REASONS = 32 };
    const struct site_summary *summary = &report->summary;
    const char *names[MOST_REASONS];
    double sums[MOST_REASONS] = {0}, total = 0, seconds;
    size_t count = 0;
    for (size_t row = 0; row < summary->reasons.rows; row++) {
        if (strcmp(reason_cell(summary, row, "policy"), summary->policy) != 0 ||
            !parse_number(reason_cell(summary, row, "wait_time"), &seconds))
            continue;
        size_t at = 0;
        while (at < count && strcmp(names[at], reason_cell(summary, row, "reason")) != 0)
            at++;
        total += seconds;
        if (at == count && count < MOST_REASONS)
            names[count++] = reason_cell(summary, row, "reason");
        if (at < count)
            sums[at] += seconds;
    }
    if (total == 0)
        return;
    fputs("<h2>Why jobs waited</h2>\n<table>\n", report->out);
    write_row(report, "th", (const char *[]){"Reason", "Share of all waiting"}, 2, 0);
    for (size_t place = 0; place < count; place++) {
        size_t top = 0;
        for (size_t i = 0; i < count; i++)
            top = sums[i] > sums[top] ? i : top;
        if (sums[top] >= 0.005 * total)
            write_row(report, "td",
                      (const char *[]){reason_words(names[top]),
                                       say(report, "%.0f%%", 100 * sums[top] / total)},
                      2, 0);
        sums[top] = -1;
    }
    fputs("</table>\n", report->out);
}

static void write_options(struct report *report)
{
    const struct site_summary *summary = &report->summary;
    const struct site_option *first = summary->options, *end = first + summary->option_count;
    if (summary->option_count < 2)
        return;
    bool ranges = has_ranges(summary), costs = !isnan(first->cost), losses = false;
    for (const struct site_option *option = first; option < end; option++)
        losses |= option->undone != first->undone;
    write_element(report->out, "h2", "", say(report, "The options%s", summary->demand));
    fputs("\n<table>\n", report->out);
    const char *titles[] = {"Option", "Average wait", ranges ? "Likely range" : NULL,
                            costs ? "Cost of the period" : NULL,
                            losses ? "Jobs not finished" : NULL};
    write_row(report, "th", titles, COUNT_OF(titles), 0);
    for (const struct site_option *option = first; option < end; option++) {
        const char *cells[] = {option->name, duration_words(report, option->wait),
                               ranges ? range_words(report, option) : NULL,
                               !costs                ? NULL
                               : isnan(option->cost) ? ""
                                                     : number_words(report, option->cost),
                               losses ? number_words(report, option->undone) : NULL};
        write_row(report, "td", cells, COUNT_OF(cells), 0);
    }
    fprintf(
        report->out,
        "</table>\n<p class=\"note\">%s%sPeople submit more when queues are short, which the model "
        "does not know.</p>\n",
        !ranges ? ""
        : summary->checked
            ? "The range allows for the model's error in a typical week, and for chance. "
            : "The range allows only for chance. ",
        costs
            ? "The cost is that of all GPUs, busy or not, in the currency of the cluster's prices. "
            : "");
}

bool site_report_write(const struct html_report_request *request, struct writer *writer,
                       struct diag *diag)
{
    char *text = NULL;
    size_t bytes = 0;
    struct report report = {.out = open_memstream(&text, &bytes)};
    if (!report.out)
        return fail_memory(diag);
    bool written = site_summary_read(&report.summary, request, diag);
    if (written) {
        const char *title = request->title ? request->title : "Use and waiting on the GPU cluster";
        fputs(head, report.out);
        write_element(report.out, "title", "", title);
        write_element(report.out, "h1", "", title);
        write_answer(&report);
        write_use(&report);
        write_people(&report, false);
        write_people(&report, true);
        write_reasons(&report);
        write_options(&report);
        fputs("<p class=\"note\">Made by gpusched " GPUSCHED_VERSION ".</p>\n</html>\n",
              report.out);
    }
    if (fclose(report.out) || report.summary.texts.arena.failed)
        written = fail_memory(diag);
    if (written)
        write_raw(writer, text, bytes);
    free(text);
    site_summary_free(&report.summary);
    return written;
}
