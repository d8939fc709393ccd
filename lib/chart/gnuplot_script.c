#include "chart/gnuplot_script.h"

#include <math.h>
#include <string.h>

enum { CELL_WIDTH = 8, CELL_HEIGHT = 18, PICTURE_COLUMNS = 115, LEGEND_NAME = 100 };
enum { FONT_PIXELS = 13 }; /* the size of the font that suits such a cell */
enum { FEWEST_PICTURE_COLUMNS = 36, DEFAULT_FONT_SIZE = 9, PNG_DPI = 300 };

/* Okabe and Ito's colours, less their yellow; curves also differ in dashes and symbols. */
static const unsigned distinct[] = {0x0072b2, 0xe69f00, 0x009e73, 0xd55e00,
                                    0xcc79a7, 0x56b4e9, 0x333333};
/* Paul Tol's light scheme. */
static const unsigned light[] = {0x77aadd, 0xee8866, 0xeedd88, 0xffaabb,
                                 0x99ddff, 0x44bb99, 0xbbcc33, 0xaaaa00};
static const unsigned rising[] = {0xc6dbef, 0x9ecae1, 0x6baed6, 0x3182bd, 0x08519c};

/* The bytes of the character that starts here, or 0 if it is not one that may be shown. */
static int character_bytes(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    if (*at < 0x80)
        return *at >= ' ' && *at != 0x7f;
    int bytes = *at >= 0xf5 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc2 ? 2 : 0;
    unsigned code = *at & (0xffU >> (bytes + 1));
    for (int i = 1; i < bytes; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    unsigned least = bytes == 4 ? 0x10000 : bytes == 3 ? 0x800 : 0xa0;
    bool refused = code < least || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ||
                   code == 0xfffe || code == 0xffff;
    return refused ? 0 : bytes;
}

static const char *next_character(const char *text)
{
    int bytes = character_bytes(text);
    return text + (bytes ? bytes : 1);
}

/* gnuplot takes all characters from U+3000 on for wide ones. */
static int character_width(const char *text)
{
    return *text == '\n' || ((unsigned char)*text >= 0xe3 && character_bytes(text)) ? 2 : 1;
}

int shown_width(const char *text, int most)
{
    int width = 0;
    for (; *text && width < most; text = next_character(text))
        width += character_width(text);
    return width < most ? width : most;
}

static void write_escaped(const struct script *script, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        fprintf(script->out, "\\%03o", (unsigned char)bytes[i]);
}

static void write_character(const struct script *script, const char *at)
{
    int bytes = character_bytes(at);
    if (bytes)
        write_escaped(script, at, (size_t)bytes);
    else
        write_escaped(script, *at == '\n' ? "\\n" : "?", *at == '\n' ? 2 : 1);
    /* gnuplot passes &#x into an SVG as it is, and also ]]>, which XML forbids in text. It reads
     * \U+ as an escape. A word joiner, which does not show, breaks them up. */
    if (!is_text(script) &&
        (!strncmp(at, "&#", 2) || !strncmp(at, "]>", 2) || !strncmp(at, "\\U+", 3)))
        write_escaped(script, "\xe2\x81\xa0", 3);
}

void script_string(const struct script *script, const char *text, int most)
{
    int width = shown_width(text, 1 << 30), head = width, tail = 0;
    if (width > most) {
        tail = (most - 2) / 2;
        head = most - 2 - tail;
    }
    fputc('"', script->out);
    bool cut = false;
    for (int at = 0; *text; text = next_character(text)) {
        if (at < head || at >= width - tail) {
            write_character(script, text);
        } else if (!cut) {
            write_escaped(script, "..", 2);
            cut = true;
        }
        at += character_width(text);
    }
    fputc('"', script->out);
}

struct legend {
    int count, entry_width, per_row, rows, name_width;
};

static struct legend lay_out_legend(const struct script *script)
{
    struct legend legend = {.name_width = 1};
    int most = script->columns - 12 < LEGEND_NAME ? script->columns - 12 : LEGEND_NAME;
    for (int style = 0; style < MAX_CURVES; style++) {
        const char *name = script->figure->legend[style];
        int width = name ? shown_width(name, most) : 0;
        legend.count += name != NULL;
        legend.name_width = width > legend.name_width ? width : legend.name_width;
    }
    legend.entry_width = legend.name_width + (is_text(script) ? 5 : 9);
    legend.per_row = (script->columns - 3) / legend.entry_width;
    legend.rows = (legend.count + legend.per_row - 1) / legend.per_row;
    return legend;
}

/* Points for each pixel of a cell; 0 if neither the size nor the font's was given. */
static double points_per_pixel(const struct canvas *canvas)
{
    if (!canvas->width && !canvas->font_size)
        return 0;
    return (canvas->font_size ? canvas->font_size : DEFAULT_FONT_SIZE) / (double)FONT_PIXELS;
}

static void set_columns(struct script *script)
{
    const struct canvas *canvas = &script->canvas;
    script->columns = is_text(script) ? canvas->columns
                      : canvas->width ? (int)(canvas->width / points_per_pixel(canvas) / CELL_WIDTH)
                                      : PICTURE_COLUMNS;
    if (script->columns >= FEWEST_PICTURE_COLUMNS)
        return;
    script->fault = "--size is too narrow for the font; make it wider, or --font-size smaller";
    script->columns = FEWEST_PICTURE_COLUMNS;
}

static int legend_rows(const struct script *script)
{
    return lay_out_legend(script).rows + !is_text(script);
}

int script_rows_left(struct script *script, int taken, int usual, int least)
{
    const struct canvas *canvas = &script->canvas;
    set_columns(script);
    if (!canvas->height)
        return usual;
    int rows = (int)lrint(canvas->height / points_per_pixel(canvas) / CELL_HEIGHT);
    int left = rows - legend_rows(script) - taken;
    if (left < least && !script->fault)
        script->fault = "--size is too low for the font; make it higher, or --font-size smaller";
    return left < least ? least : left;
}

int script_top_rows(const struct script *script)
{
    return *script->figure->title || is_text(script) ? 2 : 0;
}

/* `zoom` is the format's own units for each pixel of a cell: pixels, or for PDF inches. */
static void open_picture(const struct script *script)
{
    static const double usual_zooms[] = {
        [PICTURE_SVG] = 1, [PICTURE_PNG] = 1.5, [PICTURE_PDF] = 1 / 120.};
    static const double per_point[] = {
        [PICTURE_SVG] = 96 / 72., [PICTURE_PNG] = PNG_DPI / 72., [PICTURE_PDF] = 1 / 72.};
    const struct canvas *canvas = &script->canvas;
    double unit = per_point[canvas->format], chosen = points_per_pixel(canvas) * unit;
    double zoom = chosen ? chosen : usual_zooms[canvas->format];
    double width = canvas->width ? canvas->width * unit : script->columns * CELL_WIDTH * zoom;
    double height = canvas->height ? canvas->height * unit : script->rows * CELL_HEIGHT * zoom;
    const char *font = canvas->font                    ? canvas->font
                       : canvas->format == PICTURE_SVG ? "sans-serif"
                                                       : "sans";
    double cairo_size = chosen ? FONT_PIXELS * 0.75 : 9.5; /* cairo's fonts count 96 to the inch */
    if (canvas->format == PICTURE_SVG)
        fprintf(script->out,
                "set terminal svg size %.0f,%.0f noenhanced font '%s,%g' linewidth %g "
                "background '#ffffff'\n",
                width, height, font, FONT_PIXELS * zoom, zoom);
    else if (canvas->format == PICTURE_PNG)
        fprintf(script->out,
                "set terminal pngcairo size %.0f,%.0f noenhanced font '%s,%g' fontscale %g "
                "linewidth %g pointscale %g\n",
                width, height, font, cairo_size, zoom, zoom, zoom);
    else /* It rounds the size down to whole points. */
        fprintf(script->out,
                "set terminal pdfcairo size %gin,%gin noenhanced font '%s,%g' fontscale %g "
                "linewidth %g pointscale %g\n",
                width + 1e-4, height + 1e-4, font, cairo_size, 72 * zoom, 144 * zoom, 84 * zoom);
}

void script_begin(struct script *script, int rows)
{
    FILE *out = script->out;
    set_columns(script);
    script->rows = rows + legend_rows(script);
    fputs("set encoding utf8\nset clip two\n", out);
    if (is_text(script))
        fprintf(out, "set terminal dumb size %d,%d noenhanced\nset tics scale 0\n", script->columns,
                script->rows);
    else
        open_picture(script);
    fputs("unset key\nset border 3\nset tics nomirror\nset format '%.10g'\n", out);
    if (script->canvas.format == PICTURE_SVG)
        fputs("set xtics offset 0,0.3\nset xlabel offset 0,0.7\n", out);
    if (!is_text(script))
        fputs("set tics out scale 0.5\nset border lc '#555555'\nset tics textcolor '#000000'\n"
              "set grid lt 1 lc '#e4e4e4'\n",
              out);
}

/* The place of a cell's middle, as a share of the picture's width or height. */
static double across(const struct script *script, double column)
{
    return (column + (is_text(script) ? 0.25 : 0.5)) / (script->columns - is_text(script));
}

static double up(const struct script *script, double row)
{
    return (script->rows - 0.5 - row - (is_text(script) ? 0.25 : 0)) /
           (script->rows - is_text(script));
}

void script_space_tics(const struct script *script, char axis, double span, int most)
{
    double least = span / fmin(fmax(most, 2), 10), decade = pow(10, floor(log10(least)));
    double step = least <= decade ? 1 : least <= 2 * decade ? 2 : least <= 5 * decade ? 5 : 10;
    if (script->canvas.width)
        fprintf(script->out, "set %ctics %.9g\n", axis, step * decade);
}

void script_frame(const struct script *script, int left, int right, int top, int height)
{
    fprintf(script->out,
            "set lmargin at screen %g\nset rmargin at screen %g\n"
            "set tmargin at screen %g\nset bmargin at screen %g\n",
            across(script, left), across(script, script->columns - 1 - right), up(script, top),
            up(script, top + height));
}

unsigned style_colour(const struct figure *figure, int style)
{
    size_t at = (size_t)style;
    if (figure->palette == PALETTE_RISING)
        return rising[at % COUNT_OF(rising)];
    if (figure->palette == PALETTE_LIGHT)
        return light[at % COUNT_OF(light)];
    /* Bars have no dashes to tell a second round of colours by. */
    if (figure->lanes > 0 && at >= COUNT_OF(distinct))
        return light[(at - COUNT_OF(distinct) + 2) % COUNT_OF(light)];
    return distinct[at % COUNT_OF(distinct)];
}

static char style_character(const struct figure *figure, int style)
{
    if (figure->palette == PALETTE_RISING)
        return ".:+*#"[style % 5];
    if (figure->palette == PALETTE_LIGHT)
        return "#=%+*~:&"[style % 8];
    return figure->lanes > 0 ? "#=+:*%~&oxsvzcnuaeimrwkh"[style] : (char)('A' + style);
}

static const char *style_dashes(int style)
{
    static const char *const dashes[] = {"solid", "(8,5)", "(2,4)", "(10,4,2,4)", "(16,5)"};
    return dashes[(size_t)style % COUNT_OF(dashes)];
}

static int style_symbol(int style)
{
    static const int symbols[] = {7, 5, 9, 13, 11, 15, 6, 4, 8, 12, 10, 14};
    return symbols[(size_t)style % COUNT_OF(symbols)];
}

void script_style(const struct script *script, int style)
{
    if (is_text(script))
        fprintf(script->out, " pt '%c'", style_character(script->figure, style));
    else
        fprintf(script->out, " lc '#%06x'", style_colour(script->figure, style));
    if (!is_text(script) && script->figure->lanes == 0)
        fprintf(script->out, " lw 2 dt %s pt %d ps %g", style_dashes(style), style_symbol(style),
                script->figure->marked ? 0.8 : 0);
}

static void write_label(const struct script *script, const char *text, int most, double column,
                        double row, const char *how)
{
    fputs("set label ", script->out);
    script_string(script, text, most);
    fprintf(script->out, " at screen %g,%g %s\n", across(script, column), up(script, row), how);
}

static void write_sample(const struct script *script, int style, double column, double row)
{
    const struct figure *figure = script->figure;
    unsigned colour = style_colour(figure, style);
    double left = across(script, column), right = across(script, column + 4), y = up(script, row);
    if (is_text(script)) {
        write_label(script, (char[]){style_character(figure, style), '\0'}, 1, column, row, "left");
    } else if (figure->lanes > 0) {
        fprintf(script->out,
                "set object rectangle from screen %g,%g to screen %g,%g fc '#%06x' "
                "fs solid noborder noclip\n",
                across(script, column + 2), up(script, row + 0.3), right, up(script, row - 0.3),
                colour);
    } else {
        fprintf(script->out,
                "set arrow from screen %g,%g to screen %g,%g nohead lw 2 dt %s lc '#%06x'\n", left,
                y, right, y, style_dashes(style), colour);
        if (figure->marked)
            fprintf(script->out, "set label '' at screen %g,%g point pt %d ps 0.8 lc '#%06x'\n",
                    (left + right) / 2, y, style_symbol(style), colour);
    }
}

void script_captions(const struct script *script)
{
    const struct figure *figure = script->figure;
    write_label(script, figure->title, script->columns - 4, script->columns / 2.,
                is_text(script) ? 1 : 0.5, "center");
    struct legend legend = lay_out_legend(script);
    int in_row = legend.count < legend.per_row ? legend.count : legend.per_row;
    int left = (script->columns - in_row * legend.entry_width + 3) / 2;
    for (int style = 0, entry = 0; style < MAX_CURVES; style++) {
        if (!figure->legend[style])
            continue;
        int column = left + entry % legend.per_row * legend.entry_width;
        int row = script->rows - !is_text(script) - legend.rows + entry / legend.per_row;
        write_sample(script, style, column, row);
        write_label(script, figure->legend[style], legend.name_width,
                    column + (is_text(script) ? 2 : 5), row, "left");
        entry++;
    }
}

double axis_title(const struct axis *axis, const char *label, double largest,
                  char title[static 256])
{
    struct time_unit unit = time_unit_for(largest);
    bool scaled = axis->is_time && !axis->is_log;
    if (scaled && (!label || *label))
        snprintf(title, 256, "%.200s (%s)", label ? label : axis->title, unit.name);
    else
        snprintf(title, 256, "%.200s%s", label ? label : axis->title,
                 axis->is_log && !label ? " (log scale)" : "");
    return scaled ? unit.seconds : 1;
}
