/* Curves in panels that share the x axis. In text a curve is a trail of its letter. */
#include "chart/gnuplot_script.h"

#include <math.h>

enum { LEFT_CELLS = 11, RIGHT_CELLS = 5, AXIS_ROWS = 3, PANEL_GAP = 4 };
enum { LOWEST_PANEL = 4, MOST_TRAIL_STEPS = 20000 };

/* Shares of the x axis: between two curves' intervals, and for those of all curves. */
#define INTERVAL_STEP 0.004
#define INTERVALS_WIDTH 0.04

/* From the bottom up; the first two in pictures, the others in text. */
enum layer { INTERVALS, LINES, TRAILS, TRAILS_AGAIN };

struct scale {
    double low, high, unit;
    double largest;    /* the value that chooses the unit */
    const char *label; /* the user's, or NULL */
    bool is_log;
    char title[256];
};

static void widen(struct scale *scale, double value)
{
    if (value > 0 || !scale->is_log) {
        scale->low = fmin(scale->low, value);
        scale->high = fmax(scale->high, value);
    }
}

/* Of x for a panel below 0, else of that panel's y, which starts from 0 unless it is logarithmic.
 */
static struct scale data_scale(const struct figure *figure, int panel)
{
    const struct axis *axis = panel < 0 ? &figure->x : &figure->y[panel];
    struct scale scale = {INFINITY, -INFINITY, .is_log = axis->is_log};
    for (size_t i = 0; i < figure->vertex_count; i++) {
        const struct vertex *vertex = &figure->vertices[i];
        if (panel < 0)
            widen(&scale, vertex->x);
        else if (vertex->panel == panel)
            widen(&scale, vertex->y), widen(&scale, vertex->y + vertex->error);
    }
    if (panel >= 0)
        widen(&scale, 0);
    if (scale.low > scale.high)
        scale.low = scale.high = 1;
    scale.largest = scale.high;
    if (scale.is_log) {
        scale.low /= 1.25;
        scale.high *= 1.25;
        return scale;
    }
    double margin = scale.high > scale.low ? (scale.high - scale.low) * 0.03
                    : scale.high != 0      ? fabs(scale.high) / 2
                                           : 1;
    scale.high += margin;
    scale.low -= scale.low == 0 && !(panel < 0 && figure->marked) ? 0 : margin;
    return scale;
}

/* The scale of the data, with what the user has chosen. */
static struct scale scale_of(struct script *script, int panel)
{
    const struct figure *figure = script->figure;
    const struct axis_choice *choice = panel < 0 ? &script->canvas.x : &script->canvas.y;
    struct scale scale = data_scale(figure, panel);
    scale.label = choice->label;
    scale.low = choice->has_low && (choice->low > 0 || !scale.is_log) ? choice->low : scale.low;
    if (choice->has_high)
        scale.largest = scale.high = choice->high;
    if (scale.high <= scale.low) {
        script->fault = "the range leaves out all of the data; give both of its ends";
        scale = data_scale(figure, panel);
    }
    if (panel >= 0 && figure->panel_count > 1 &&
        (choice->label || choice->has_low || choice->has_high))
        script->fault = "there are several y axes; choose one with --metric";
    scale.unit = axis_title(panel < 0 ? &figure->x : &figure->y[panel], scale.label, scale.largest,
                            scale.title);
    return scale;
}

/* A logarithmic axis has no 0, so that is drawn at its end. */
static double on_axis(const struct scale *scale, double value)
{
    return scale->is_log && value <= 0 ? scale->low : value;
}

static void write_time_tics(const struct script *script, char name)
{
    fprintf(script->out,
            "set %ctics ('1 ms' 1e-3, '10 ms' 0.01, '0.1 s' 0.1, '1 s' 1, '10 s' 10, '1 min' 60, "
            "'10 min' 600, '1 h' 3600, '6 h' 21600, '1 d' 86400, '7 d' 604800, '30 d' 2592e3, "
            "'1 y' 315576e2, '10 y' 315576e3)\n",
            name);
}

/* A logarithmic time axis gets marks in several units if it is wide, else one unit of its own. */
static void write_axis(const struct script *script, char name, const struct axis *axis,
                       struct scale *scale)
{
    bool is_narrow = scale->high < 100 * scale->low;
    if (axis->is_log && axis->is_time && is_narrow) {
        char title[256];
        scale->unit =
            axis_title(&(struct axis){axis->title, true, false}, scale->label, scale->high, title);
        snprintf(scale->title, sizeof scale->title, "%.230s%s", title,
                 scale->label ? "" : ", log scale");
    }
    fprintf(script->out, "%sset logscale %c\nset %crange [%.9g:%.9g]\nset %ctics autofreq\n",
            axis->is_log ? "" : "un", name, name, scale->low / scale->unit,
            scale->high / scale->unit, name);
    if (!axis->is_log)
        return;
    if (axis->is_time && !is_narrow) {
        write_time_tics(script, name);
    } else if (is_narrow) {
        double decade = pow(10, floor(log10(scale->low / scale->unit)));
        static const double marks[] = {1, 2, 5, 10, 20, 50, 100, 200, 500, 1000};
        fprintf(script->out, "set %ctics (", name);
        for (size_t i = 0; i < COUNT_OF(marks); i++)
            fprintf(script->out, "%s%g", i ? ", " : "", decade * marks[i]);
        fputs(")\n", script->out);
    }
}

static double between(const struct scale *scale, double from, double to, double share)
{
    if (scale->is_log && from > 0 && to > 0)
        return from * pow(to / from, share);
    return from + (to - from) * share;
}

/* What part of the axis lies between two values. */
static double reach(const struct scale *scale, double from, double to)
{
    if (scale->is_log)
        return fabs(log(fmax(to, scale->low) / fmax(from, scale->low))) /
               log(scale->high / scale->low);
    return fabs(to - from) / (scale->high - scale->low);
}

static int curve_count(const struct figure *figure)
{
    int count = 1; /* a figure without a curve is never drawn */
    while (count < MAX_CURVES && figure->legend[count])
        count++;
    return count;
}

/* In text, later curves cover earlier ones. So each is drawn again in every n-th column, its own,
 * and curves that coincide show as their letters in turn. */
static bool is_own_column(const struct script *script, const struct scale *x, double value,
                          int style)
{
    int width = script->columns - 1 - LEFT_CELLS - RIGHT_CELLS;
    return lrint(reach(x, x->low, value) * width) % curve_count(script->figure) == style;
}

static void write_trail(const struct script *script, const struct vertex *first,
                        const struct vertex *end, const struct scale *x, const struct scale *y,
                        bool again)
{
    for (const struct vertex *at = first; at < end; at++) {
        const struct vertex *next = at + (at + 1 < end);
        double length = reach(x, at->x, next->x) + reach(y, at->y, next->y);
        int steps = 1 + (int)fmin(2 * script->columns * length, MOST_TRAIL_STEPS);
        for (int step = 0; step < steps; step++) {
            double share = (double)step / steps;
            double across = on_axis(x, between(x, at->x, next->x, share));
            if (!again || is_own_column(script, x, across, at->style))
                fprintf(script->out, "%.7g %.7g\n", across / x->unit,
                        on_axis(y, between(y, at->y, next->y, share)) / y->unit);
        }
    }
    /* A point off the plot, since gnuplot will not have a set without any. */
    fprintf(script->out, "%.7g %.7g\ne\n", x->high / x->unit, 2 * y->high / y->unit);
}

/* The intervals of several curves at one x would hide one another, so they stand side by side. The
 * symbols stay where they belong. */
static void write_intervals(const struct script *script, const struct vertex *first,
                            const struct vertex *end, const struct scale *x, const struct scale *y)
{
    int count = curve_count(script->figure);
    double step = fmin(INTERVAL_STEP, INTERVALS_WIDTH / count) * (x->high - x->low);
    for (const struct vertex *at = first; at < end; at++) {
        double error = isnan(at->error) ? 0 : at->error;
        fprintf(script->out, "%.7g %.7g 0 %.7g\n",
                (at->x + step * (at->style - (count - 1) / 2.)) / x->unit,
                fmax(at->y - error, y->low) / y->unit,
                (fmax(at->y + error, y->low) - fmax(at->y - error, y->low)) / y->unit);
    }
    fputs("e\n", script->out);
}

static void write_line(const struct script *script, const struct vertex *first,
                       const struct vertex *end, const struct scale *x, const struct scale *y)
{
    for (const struct vertex *at = first; at < end; at++)
        fprintf(script->out, "%.7g %.7g\n", on_axis(x, at->x) / x->unit,
                on_axis(y, at->y) / y->unit);
    fputs("e\n", script->out);
}

static const struct vertex *curve_end(const struct figure *figure, const struct vertex *first)
{
    const struct vertex *end = first;
    while (end < figure->vertices + figure->vertex_count && end->panel == first->panel &&
           end->style == first->style)
        end++;
    return end;
}

static void write_clause(const struct script *script, enum layer layer, int style)
{
    if (layer == INTERVALS) {
        fprintf(script->out, ", '-' using 1:2:3:4 with vectors nohead lw 1 lc '#%06x'",
                style_colour(script->figure, style));
        return;
    }
    fputs(layer != LINES           ? ", '-' using 1:2 with points"
          : script->figure->marked ? ", '-' using 1:2 with linespoints"
                                   : ", '-' using 1:2 with linespoints pointinterval 100000",
          script->out);
    script_style(script, style);
}

static void write_data(const struct script *script, enum layer layer, const struct vertex *first,
                       const struct scale *x, const struct scale *y)
{
    const struct vertex *end = curve_end(script->figure, first);
    if (layer == INTERVALS)
        write_intervals(script, first, end, x, y);
    else if (layer == LINES)
        write_line(script, first, end, x, y);
    else
        write_trail(script, first, end, x, y, layer == TRAILS_AGAIN);
}

static void write_plot(const struct script *script, int panel, const struct scale *x,
                       const struct scale *y)
{
    const struct figure *figure = script->figure;
    const struct vertex *last = figure->vertices + figure->vertex_count;
    enum layer bottom = is_text(script) ? TRAILS : figure->marked ? INTERVALS : LINES;
    enum layer top = is_text(script) ? TRAILS_AGAIN : LINES;
    fputs("plot NaN", script->out);
    for (enum layer layer = bottom; layer <= top; layer++)
        for (const struct vertex *at = figure->vertices; at < last; at = curve_end(figure, at))
            if (at->panel == panel)
                write_clause(script, layer, at->style);
    fputc('\n', script->out);
    for (enum layer layer = bottom; layer <= top; layer++)
        for (const struct vertex *at = figure->vertices; at < last; at = curve_end(figure, at))
            if (at->panel == panel)
                write_data(script, layer, at, x, y);
}

/* A y axis's title stands level above its panel, where text can show it too. */
void script_curves(struct script *script)
{
    const struct figure *figure = script->figure;
    FILE *out = script->out;
    int panels = figure->panel_count, top = script_top_rows(script), taken = top + AXIS_ROWS - 1;
    int usual = (panels > 1 ? 10 : is_text(script) ? 18 : 22) + PANEL_GAP;
    int rows = script_rows_left(script, taken, panels * usual, panels * (LOWEST_PANEL + PANEL_GAP));
    int pitch = rows / panels, height = pitch - PANEL_GAP;
    script_begin(script, taken + rows);
    struct scale x = scale_of(script, -1);
    write_axis(script, 'x', &figure->x, &x);
    if (!x.is_log)
        script_space_tics(script, 'x', (x.high - x.low) / x.unit,
                          (script->columns - LEFT_CELLS - RIGHT_CELLS) / TIC_CELLS);
    fputs("set multiplot\n", out);
    for (int panel = 0; panel < figure->panel_count; panel++) {
        struct scale y = scale_of(script, panel);
        write_axis(script, 'y', &figure->y[panel], &y);
        if (!y.is_log)
            script_space_tics(script, 'y', (y.high - y.low) / y.unit, height * 2 / 3);
        script_frame(script, LEFT_CELLS, RIGHT_CELLS, top + 2 + panel * pitch, height);
        fputs("set label 1 ", out);
        script_string(script, y.title, script->columns - LEFT_CELLS);
        fputs(" at graph 0,1 left offset -4,1\n", out);
        if (panel + 1 == figure->panel_count) {
            fputs("set xlabel ", out);
            script_string(script, x.title, script->columns - 4);
            fputc('\n', out);
            script_captions(script);
        }
        write_plot(script, panel, &x, &y);
    }
    fputs("unset multiplot\n", out);
}
