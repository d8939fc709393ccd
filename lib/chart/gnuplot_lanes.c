/* Bars in lanes. In text a lane is a line, and a bar is a character for each column it covers. */
#include "chart/gnuplot_script.h"

#include <math.h>

enum { AXIS_ROWS = 4, ROOMY_LANES = 64, TEXT_AFTER = 12 };

#define BAR_HALF 0.43 /* of a lane */

struct layout {
    int name_width, width, height; /* in cells */
    double unit, end;              /* the x axis runs from 0 to `end` units */
    double cut; /* bars are drawn up to here, in units; the rest is room for their values */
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
        if (!bar->text ||
            (figure->text_inside && (bar->from + bar->to) / 2 > layout->cut * layout->unit))
            continue;
        int width = shown_width(bar->text, script->columns);
        double lines = (1 - bar->above - bar->below) * layout->height / figure->lanes;
        if (!figure->text_inside || bar->to == 0)
            write_text_at(
                script, bar->text, width, "first",
                fmin((bar->to + (is_text(script) ? 0 : bar->error)) / layout->unit, layout->cut),
                bar->lane, is_text(script) ? "left offset 2,0" : "left offset 0.6,0");
        else if (lines >= 0.7 && width + 1 <= cell_of(layout, bar->to - bar->from))
            write_text_at(
                script, bar->text, width, "first", (bar->from + bar->to) / 2 / layout->unit,
                bar->lane + (is_text(script) ? 0 : (bar->above - bar->below) * BAR_HALF), "center");
    }
}

static void write_intervals(const struct script *script, const struct layout *layout)
{
    const struct figure *figure = script->figure;
    for (const struct chart_bar *bar = figure->bars; bar < figure->bars + figure->bar_count;
         bar++) {
        double low = fmax(0, bar->to - bar->error) / layout->unit;
        if (bar->error > 0 && low < layout->cut && !is_text(script))
            fprintf(script->out,
                    "set arrow from %.7g,%.7g to %.7g,%.7g heads size character 0.4,90 front "
                    "lw 1.2 lc '#000000'\n",
                    low, bar->lane, fmin((bar->to + bar->error) / layout->unit, layout->cut),
                    bar->lane);
    }
}

static void write_bar(const struct script *script, const struct layout *layout,
                      const struct chart_bar *bar)
{
    double to = fmin(bar->to, layout->cut * layout->unit);
    if (bar->from > to)
        return;
    if (!is_text(script)) {
        double half = script->figure->palette == PALETTE_RISING ? 0.5 : BAR_HALF;
        fprintf(script->out, "%.7g %.7g %.7g %.7g\n", bar->from / layout->unit, to / layout->unit,
                bar->lane - half * (1 - 2 * bar->above), bar->lane + half * (1 - 2 * bar->below));
        return;
    }
    for (long cell = lrint(cell_of(layout, bar->from)); cell < lrint(cell_of(layout, to)); cell++)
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
    const struct axis_choice *x = &script->canvas.x, *y = &script->canvas.y;
    int top = script_top_rows(script), needed = (int)fmin(figure->lanes, ROOMY_LANES);
    int usual =
        is_text(script) ? (int)figure->lanes : (int)fmax(needed, fmin(2 * figure->lanes, 16));
    struct layout layout = {
        .height = script_rows_left(script, top + AXIS_ROWS, usual + 1, needed * 3 / 4 + 1)};
    script_begin(script, top + layout.height + AXIS_ROWS);
    if (y->label || y->has_low || y->has_high)
        script->fault = "bars have no y axis; their values are along x";
    if ((x->has_low && x->low != 0) || (x->has_high && x->high <= 0))
        script->fault = "the axis of bars starts at 0; give --x-range :HIGH";

    for (size_t i = 0; i < figure->lane_name_count; i++) {
        int width = shown_width(figure->lane_names[i].text, script->columns * 3 / 5);
        layout.name_width = width > layout.name_width ? width : layout.name_width;
    }
    int left = layout.name_width + 3, right = 4;
    layout.width = script->columns - 1 - left - right;
    double largest = x->has_high ? x->high : figure_longest_bar(figure);
    char title[256];
    layout.unit = axis_title(&figure->x, x->label, largest, title);
    layout.cut = layout.end = largest > 0 ? largest / layout.unit : 1;
    int after = TEXT_AFTER;
    for (size_t i = 0; is_text(script) && i < figure->bar_count; i++)
        after = figure->bars[i].error > 0 ? 2 * TEXT_AFTER : after;
    if (!figure->text_inside)
        layout.end *= layout.width / fmax(layout.width - after + right, 1);

    script_space_tics(script, 'x', layout.end, layout.width / TIC_CELLS);
    script_frame(script, left, right, top, layout.height);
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
    write_intervals(script, &layout);
    write_plot(script, &layout);
}
