/* Writing gnuplot scripts. Sizes are in cells of one character by one line, in every format. */
#ifndef CHART_GNUPLOT_SCRIPT_H
#define CHART_GNUPLOT_SCRIPT_H

#include "chart/draw.h"

#include <stdio.h>

enum { TIC_CELLS = 6 }; /* the room for a number under the x axis */

struct script {
    FILE *out; /* receives the script */
    const struct figure *figure;
    struct canvas canvas;
    int columns, rows; /* the size of the picture, set by script_begin */
    const char *fault; /* why the picture cannot be drawn as it was asked for, or NULL */
};

/* Writes the whole script for a figure of bars. */
void script_lanes(struct script *script);
/* Writes the whole script for a figure of curves. */
void script_curves(struct script *script);

static inline bool is_text(const struct script *script)
{
    return script->canvas.format == PICTURE_TEXT;
}

/* Writes a user's text, which must enter a script in no other way. It becomes a string of octal
 * escapes, in which gnuplot finds nothing to run, expand or format. Beyond `most` characters its
 * middle is left out. */
void script_string(const struct script *script, const char *text, int most);
/* How many characters script_string shows, at most `most`. */
int shown_width(const char *text, int most);

/* The rows that a picture of a given height has above its legend and beside `taken` others, or else
 * `usual`. Sets the fault if they are fewer than `least`. */
int script_rows_left(struct script *script, int taken, int usual, int least);
/* The rows above the plot: the heading's, unless that is empty. */
int script_top_rows(const struct script *script);
/* Opens a picture with `rows` for the caller above the legend, and sets `columns` and `rows`. */
void script_begin(struct script *script, int rows);
/* In a picture of a given size, spaces the tics of a linear axis that covers `span` so that there
 * are no more than about `most`. */
void script_space_tics(const struct script *script, char axis, double span, int most);
/* Places the plot: `left` and `right` cells from the sides, from row `top` for `height` rows. */
void script_frame(const struct script *script, int left, int right, int top, int height);
/* Draws the title, and the legend below all else. Call it before the last plot. */
void script_captions(const struct script *script);

/* Formats the axis's title with a unit that suits values up to `largest`. Returns the number to
 * divide values by. `label`, unless it is NULL, stands for the axis's own title. */
double axis_title(const struct axis *axis, const char *label, double largest,
                  char title[static 256]);

/* Returns a style's colour as 0xRRGGBB. */
unsigned style_colour(const struct figure *figure, int style);
/* Writes a style's `lc`, `dt` and `pt` clauses, or for a text picture the character to draw with.
 */
void script_style(const struct script *script, int style);

#endif
