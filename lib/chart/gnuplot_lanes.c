/* Bars in lanes. In text a lane is a line, and a bar is a character for each column it covers. */
#include "chart/gnuplot_script.h"

#include <math.h>

enum { TOP_ROWS = 2, AXIS_ROWS = 4, ROOMY_LANES = 64, TEXT_AFTER = 12 };

#define BAR_HALF 0.43 /* of a lane */

struct layout {
    int name_width, width, height; /* in cells */
    double unit, end;              /* the x axis runs from 0 to `end` units */
};

static double cell_of(const struct layout *layout, double x)
{
    return x / layout->unit / layout->end * layout->width;
}

static void write_text_at(const struct script *script, const char *text, int most,
                          const char *frame, double x, double lane, const char *how)
{
    fputs("set label ", script->out);
    script_string(script, text, most);
    fprintf(script->out, " at %s %.9g, first %.9g front %s\n", frame, x, lane, how);
}

static void write_texts(const struct script *script, const struct layout *layout)
{
    const struct figure *figure = script->figure;
    for (size_t i = 0; i < figure->lane_name_count; i++)
        write_text_at(script, figure->lane_names[i].text, layout->name_width, "graph", 0,
                      figure->lane_names[i].lane, "right offset -1,0");
    for (const struct chart_bar *bar = figure->bars; bar < figure->bars + figure->bar_count;
         bar++) {
        if (!bar->text)
            continue;
        int width = shown_width(bar->text, script->columns);
        double lines = (1 - bar->above - bar->below) * layout->height / figure->lanes;
        if (!figure->text_inside || bar->to == 0)
            write_text_at(script, bar->text, width, "first", bar->to / layout->unit, bar->lane,
                          is_text(script) ? "left offset 2,0" : "left offset 0.6,0");
        else if (lines >= 0.7 && width + 1 <= cell_of(layout, bar->to - bar->from))
            write_text_at(
                script, bar->text, width, "first", (bar->from + bar->to) / 2 / layout->unit,
                bar->lane + (is_text(script) ? 0 : (bar->above - bar->below) * BAR_HALF), "center");
    }
}

static void write_bar(const struct script *script, const struct layout *layout,
                      const struct chart_bar *bar)
{
    if (!is_text(script)) {
        double half = script->figure->palette == PALETTE_RISING ? 0.5 : BAR_HALF;
        fprintf(script->out, "%.7g %.7g %.7g %.7g\n", bar->from / layout->unit,
                bar->to / layout->unit, bar->lane - half * (1 - 2 * bar->above),
                bar->lane + half * (1 - 2 * bar->below));
        return;
    }
    for (long cell = lrint(cell_of(layout, bar->from)); cell < lrint(cell_of(layout, bar->to));
         cell++)
        fprintf(script->out, "%.7g %.7g\n", ((double)cell + 0.99) / layout->width * layout->end,
                bar->lane);
}

static void write_plot(const struct script *script, const struct layout *layout)
{
    const struct figure *figure = script->figure;
    FILE *out = script->out;
    bool used[MAX_CURVES] = {false};
    for (size_t i = 0; i < figure->bar_count; i++)
        used[figure->bars[i].style] = true;
    fputs("plot NaN", out);
    for (int style = 0; style < MAX_CURVES; style++) {
        if (!used[style])
            continue;
        fputs(is_text(script) ? ", '-' using 1:2 with points"
                              : ", '-' using 1:3:1:2:3:4 with boxxyerror lw 0.4",
              out);
        script_style(script, style);
    }
    fputc('\n', out);
    for (int style = 0; style < MAX_CURVES; style++) {
        for (size_t i = 0; used[style] && i < figure->bar_count; i++)
            if (figure->bars[i].style == style)
                write_bar(script, layout, &figure->bars[i]);
        /* A point off the plot, since gnuplot will not have a set without any. */
        fputs(used[style] ? "-1 -9 -9 -9\ne\n" : "", out);
    }
}

void script_lanes(struct script *script)
{
    const struct figure *figure = script->figure;
    struct layout layout = {.height = (int)figure->lanes + 1};
    if (!is_text(script))
        layout.height =
            (int)fmin(fmax(figure->lanes, fmin(2 * figure->lanes, 16)), ROOMY_LANES) + 1;
    script_begin(script, TOP_ROWS + layout.height + AXIS_ROWS);

    for (size_t i = 0; i < figure->lane_name_count; i++) {
        int width = shown_width(figure->lane_names[i].text, script->columns * 3 / 5);
        layout.name_width = width > layout.name_width ? width : layout.name_width;
    }
    int left = layout.name_width + 3, right = 4;
    layout.width = script->columns - 1 - left - right;
    double largest = figure_longest_bar(figure);
    char title[256];
    layout.unit = axis_title(&figure->x, largest, title);
    layout.end = largest > 0 ? largest / layout.unit : 1;
    if (!figure->text_inside)
        layout.end *= layout.width / fmax(layout.width - TEXT_AFTER + right, 1);

    script_frame(script, left, right, TOP_ROWS, layout.height);
    /* In text, a quarter of a line keeps each lane clear of the rounding between two lines. */
    double shift = is_text(script) ? 0.25 : 0;
    fprintf(script->out, "set xrange [0:%.9g]\nset yrange [%g:%g]\nunset ytics\n", layout.end,
            figure->lanes + shift, -1 + shift);
    fprintf(script->out, "set style fill solid %s\nset xlabel ",
            figure->palette == PALETTE_LIGHT && !is_text(script) ? "border rgb '#666666'"
                                                                 : "noborder");
    script_string(script, title, script->columns - 4);
    fputc('\n', script->out);
    script_captions(script);
    write_texts(script, &layout);
    write_plot(script, &layout);
}
