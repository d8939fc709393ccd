/* chart: one of our tables in, a picture or a web page out. */
#include "cli/display.h"

#include "base/suggest.h"
#include "chart/html_report.h"
#include "report/metrics.h"
#include "table/slurp.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { FEWEST_COLUMNS = 60, MOST_COLUMNS = 160 };

static const struct kind {
    const char *name, *summary;
    chart_builder *build; /* NULL for the report */
    const char *flags;    /* those of `choosing_flags` that it takes, each between blanks */
} kinds[] = {
    {"jct", "results or metrics: average and percentiles of completion time", chart_jct,
     " policy "},
    {"cdf", "results: the distribution of jct, by policy", chart_cdf, " metric policy log "},
    {"bars", "results or metrics: one metric, by default avg_jct", chart_bars, " metric policy "},
    {"gantt", "a timeline: which job held which GPU", chart_gantt, " policy "},
    {"series", "metrics --series: queue and GPUs over time", chart_series, " metric policy log "},
    {"sweep", "a sweep: one metric against load, rate or GPUs", chart_sweep,
     " metric x policy log "},
    {"allocation", "an allocation: each job's time on each GPU type", chart_allocation, ""},
    {"learning", "the curve of train-placer: reward and error by step", chart_learning,
     " metric log "},
    {"report", "results, metrics or a sweep: a web page of table and charts", NULL,
     " timeline log "},
};

static const struct flag choosing_flags[] = {
    {"metric", "COLUMN", .help = "what to draw, for cdf, bars, series and sweep"},
    {"x", "COLUMN", .help = "the x axis of a sweep (default: what varies)"},
    {"policy", "P", .help = "draw only this policy"},
    {"log", .help = "a logarithmic axis, for cdf, series and sweep"},
    {"timeline", "FILE", .help = "for report: add the series and the Gantt chart"},
    {0},
};

static const struct flag flags[] = {
    {"output", "FILE", .output = true,
     .help = "a .svg, .png, .pdf or .txt; for report .html (default: text on stdout)"},
    {"title", "TEXT", .help = "the heading"},
    {.group = choosing_flags},
    {0},
};

static void print_kinds(void)
{
    puts("\nKinds, with the table that each reads:");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        printf("  %-16s%s\n", kinds[i].name, kinds[i].summary);
}

static const char *words(const char *flag, size_t position)
{
    if (!strcmp(flag, "metric"))
        return position < METRIC_COUNT ? metric_infos[position].name : NULL;
    return !*flag && position < COUNT_OF(kinds) ? kinds[position].name : NULL;
}

static const struct command command = {
    .name = "chart",
    .usage = "KIND [OPTION]... [TABLE]",
    .summary = "Draw a table through gnuplot, as a picture or as text.",
    .example = "trace-gen --rate 3 | simulate --cluster 48 --policy fifo,las | chart cdf --output "
               "jct.svg",
    .flags = flags,
    .max_operands = 2,
    .more_help = print_kinds,
    .words = words,
};

static const struct kind *choose_kind(struct cli *cli)
{
    if (!cli->operand_count)
        cli_usage_error(cli, "name a kind of chart, such as jct, cdf or sweep");
    struct suggestion suggestion = {.typed = cli->operands[0]};
    const struct kind *kind = kinds;
    for (; kind < kinds + COUNT_OF(kinds) && strcmp(kind->name, suggestion.typed) != 0; kind++)
        suggestion_offer(&suggestion, kind->name);
    if (kind == kinds + COUNT_OF(kinds))
        cli_usage_error(cli, "unknown kind \"%s\"; did you mean \"%s\"?",
                        escaped(suggestion.typed).text, suggestion.nearest);
    for (const struct flag *flag = choosing_flags; flag->name; flag++) {
        char word[32];
        snprintf(word, sizeof word, " %s ", flag->name);
        if (cli_given(cli, flag->name) && !strstr(kind->flags, word))
            cli_usage_error(cli, "%s does not take --%s", kind->name, flag->name);
    }
    return kind;
}

static enum picture_format choose_medium(struct cli *cli, const struct kind *kind,
                                         const char *output)
{
    static const char *const extensions[] = {[PICTURE_TEXT] = ".txt",
                                             [PICTURE_SVG] = ".svg",
                                             [PICTURE_PNG] = ".png",
                                             [PICTURE_PDF] = ".pdf"};
    if (!kind->build && !output && isatty(STDOUT_FILENO))
        cli_usage_error(cli, "report needs --output FILE.html");
    if (!output || !strcmp(output, "-"))
        return PICTURE_TEXT;
    const char *extension = strrchr(output, '.');
    unsigned format = 0;
    while (format < COUNT_OF(extensions) &&
           !(extension && !strcasecmp(extension, extensions[format])))
        format++;
    if (!kind->build && format < COUNT_OF(extensions))
        cli_usage_error(cli, "--output: a report is a .html file, not \"%s\"",
                        escaped(output).text);
    if (kind->build && format == COUNT_OF(extensions))
        cli_usage_error(cli, "--output: expected a .svg, .png, .pdf or .txt file, got \"%s\"",
                        escaped(output).text);
    return kind->build ? (enum picture_format)format : PICTURE_SVG;
}

static bool draw(const struct kind *kind, const struct chart_request *request, const char *title,
                 struct writer *writer, struct diag *diag)
{
    struct figure figure = {0};
    struct table_source picture;
    bool drawn = kind->build(&figure, request, diag);
    figure.title = title ? title : figure.title;
    drawn = drawn && figure_draw(&figure, request->canvas, &picture, diag);
    if (drawn)
        write_raw(writer, picture.text, picture.text_bytes);
    figure_free(&figure);
    return drawn;
}

int main(int argc, char **argv)
{
    struct cli cli;
    cli_start(&cli, &command, argc, argv);
    const struct kind *kind = choose_kind(&cli);
    const char *output = cli_text(&cli, "output"), *title = cli_text(&cli, "title");
    struct chart_request request = {
        .metric = cli_text(&cli, "metric"),
        .x = cli_text(&cli, "x"),
        .policy = cli_text(&cli, "policy"),
        .log_scale = cli_given(&cli, "log"),
        .canvas = {choose_medium(&cli, kind, output),
                   (int)fmin(fmax(display_width(), FEWEST_COLUMNS), MOST_COLUMNS)},
    };
    cli_check(&cli, slurp(&request.source, cli_input(&cli, 1), &cli.arena, &cli.diag));
    struct html_report_request page = {request, title ? title : "GPU scheduling policies compared",
                                       cli_text(&cli, "timeline")};
    struct writer *writer = writer_open(output, &cli.diag);
    if (!writer || !(kind->build ? draw(kind, &request, title, writer, &cli.diag)
                                 : html_report_write(&page, writer, &cli.diag))) {
        writer_abandon(writer);
        cli_die(&cli);
    }
    cli_check(&cli, writer_close(writer));
    return cli_end(&cli);
}
