/* chart: one of our tables in, a picture or a web page out. */
#include "cli/display.h"

#include "base/parse.h"
#include "base/suggest.h"
#include "chart/html_report.h"
#include "report/metrics.h"
#include "table/slurp.h"

#include <ctype.h>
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
    {"accuracy", "results or metrics --accuracy: simulated beside recorded waits", chart_accuracy,
     " metric policy "},
    {"gantt", "a timeline: which job held which GPU", chart_gantt, " policy "},
    {"series", "metrics --series: queue and GPUs over time", chart_series, " metric policy log "},
    {"sweep", "a sweep: one metric against load, rate or GPUs", chart_sweep,
     " metric x policy log "},
    {"allocation", "an allocation: each job's time on each GPU type", chart_allocation, ""},
    {"learning", "the curve of train-placer: reward and error by step", chart_learning,
     " metric log "},
    {"report", "results, metrics or a sweep: a web page; for a log, one fit for a director", NULL,
     " timeline log reasons options policy from until "},
};

static const struct flag choosing_flags[] = {
    {"metric", "COLUMN", .help = "what to draw, for cdf, bars, accuracy, series and sweep"},
    {"x", "COLUMN", .help = "the x axis of a sweep (default: what varies)"},
    {"policy", "P", .help = "draw only this policy"},
    {"log", .help = "a logarithmic axis, for cdf, series and sweep"},
    {"timeline", "FILE", .help = "for report: add the series and the Gantt chart"},
    {"reasons", "FILE", .help = "for report: say why jobs waited, from simulate --reasons"},
    {"options", "FILE", .help = "for report: the changes to compare, from sweep"},
    {"from", "TIME", .help = "for report: count the jobs and the GPU time from then on"},
    {"until", "TIME", .help = "for report: and only those before then"},
    {0},
};

/* These are not for the report, and the first three not for text. */
enum { PICTURE_FLAGS = 3 };
static const struct flag look_flags[] = {
    {"size", "WxH", .help = "the picture's size in inches, or as 8.5x6cm, 85x60mm, 240x170pt"},
    {"font", "NAME", .help = "the family of the picture's font"},
    {"font-size", "POINTS", .help = "the size of the picture's font (default with --size: 9)"},
    {"x-label", "TEXT", .help = "the title of the x axis; a unit of time is added"},
    {"y-label", "TEXT", .help = "the title of the y axis; a unit of time is added"},
    {"x-range", "LOW:HIGH", .help = "the ends of the x axis, such as 0.5:1 or :12h"},
    {"y-range", "LOW:HIGH", .help = "the ends of the y axis"},
    {0},
};

static const struct flag flags[] = {
    {"output", "FILE", .output = true,
     .help = "a .svg, .png, .pdf or .txt; for report .html (default: text on stdout)"},
    {"title", "TEXT", .help = "the heading; '' for none"},
    {.group = choosing_flags},
    {.group = look_flags},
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

/* Splits a flag's value at the first `separator`. Returns the part before it, or NULL. */
static char *split_value(struct cli *cli, const char *name, char separator, char **rest)
{
    char *text = arena_text(&cli->arena, cli_text(cli, name), strlen(cli_text(cli, name)));
    cli_check(cli, text);
    *rest = strchr(text, separator);
    if (!*rest)
        return NULL;
    *(*rest)++ = '\0';
    return text;
}

/* Cuts a unit of length off the text. Returns its points, or `otherwise` if there is none. */
static double take_unit(char *text, double otherwise)
{
    static const struct {
        const char *name;
        double points;
    } units[] = {{"in", 72}, {"cm", 72 / 2.54}, {"mm", 72 / 25.4}, {"pt", 1}};
    char *end = text + strspn(text, "0123456789. ");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (!strcmp(end, units[i].name)) {
            *end = '\0';
            return units[i].points;
        }
    return otherwise;
}

static void choose_size(struct cli *cli, struct canvas *canvas)
{
    const double most_points = 30 * 72;
    char *height, *width = split_value(cli, "size", 'x', &height);
    double height_unit = width ? take_unit(height, 72) : 0;
    double width_unit = width ? take_unit(width, height_unit) : 0;
    if (!width || !parse_number(width, &canvas->width) || !parse_number(height, &canvas->height) ||
        fmin(canvas->width *= width_unit, canvas->height *= height_unit) <= 0 ||
        fmax(canvas->width, canvas->height) > most_points)
        cli_usage_error(
            cli, "--size: expected such as 3.3x2.5 or 8.5x6cm, of 30 inches at most, got \"%s\"",
            escaped(cli_text(cli, "size")).text);
}

static bool read_end(const char *text, bool *given, double *value)
{
    usec time;
    *given = *text;
    if (!*given || parse_number(text, value))
        return fabs(*value) <= 1e18;
    bool is_time = parse_duration(text, &time);
    *value = is_time ? to_seconds(time) : 0;
    return is_time;
}

static struct axis_choice choose_axis(struct cli *cli, const char *label, const char *range)
{
    struct axis_choice axis = {.label = cli_text(cli, label)};
    if (!cli_given(cli, range))
        return axis;
    char *high, *low = split_value(cli, range, ':', &high);
    if (!low || strchr(high, ':') || !read_end(low, &axis.has_low, &axis.low) ||
        !read_end(high, &axis.has_high, &axis.high) ||
        (axis.has_low && axis.has_high && axis.low >= axis.high))
        cli_usage_error(cli, "--%s: expected LOW:HIGH, rising, such as 0.5:1 or :12h, got \"%s\"",
                        range, escaped(cli_text(cli, range)).text);
    return axis;
}

static void choose_font(struct cli *cli, struct canvas *canvas)
{
    canvas->font = cli_text(cli, "font");
    for (const char *at = canvas->font; at && *at; at++)
        if (!isalnum((unsigned char)*at) && *at != ' ' && *at != '-')
            cli_usage_error(cli, "--font: expected a name such as \"Times New Roman\", got \"%s\"",
                            escaped(canvas->font).text);
    if (!cli_given(cli, "font-size"))
        return;
    canvas->font_size = cli_positive(cli, "font-size");
    if (canvas->font_size < 3 || canvas->font_size > 48)
        cli_usage_error(cli, "--font-size: expected 3 to 48 points");
}

static struct canvas choose_canvas(struct cli *cli, const struct kind *kind, const char *output)
{
    struct canvas canvas = {choose_medium(cli, kind, output),
                            .columns =
                                (int)fmin(fmax(display_width(), FEWEST_COLUMNS), MOST_COLUMNS)};
    for (const struct flag *flag = look_flags; flag->name; flag++) {
        if (cli_given(cli, flag->name) && !kind->build)
            cli_usage_error(cli, "%s does not take --%s", kind->name, flag->name);
        if (cli_given(cli, flag->name) && canvas.format == PICTURE_TEXT &&
            flag < look_flags + PICTURE_FLAGS)
            cli_usage_error(cli, "--%s needs an --output of .svg, .png or .pdf", flag->name);
    }
    if (cli_given(cli, "size"))
        choose_size(cli, &canvas);
    choose_font(cli, &canvas);
    canvas.x = choose_axis(cli, "x-label", "x-range");
    canvas.y = choose_axis(cli, "y-label", "y-range");
    return canvas;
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
        .canvas = choose_canvas(&cli, kind, output),
    };
    cli_check(&cli, slurp(&request.source, cli_input(&cli, 1), &cli.arena, &cli.diag));
    struct html_report_request page = {request, title, cli_text(&cli, "timeline"),
                                       .reasons = cli_text(&cli, "reasons")};
    cli_check(&cli, period_parse(&page.period, cli_text(&cli, "from"), cli_text(&cli, "until"),
                                 &cli.diag));
    const char *options = cli_text(&cli, "options");
    cli_check(&cli, !options || slurp(&page.options, options, &cli.arena, &cli.diag));
    struct writer *writer = writer_open(output, &cli.diag);
    if (!writer || !(kind->build ? draw(kind, &request, title, writer, &cli.diag)
                                 : html_report_write(&page, writer, &cli.diag))) {
        writer_abandon(writer);
        cli_die(&cli);
    }
    cli_check(&cli, writer_close(writer));
    return cli_end(&cli);
}
