/* A chart before it is drawn: either lanes of horizontal bars, or curves in one or more panels.
 * Texts are the user's own, unescaped. A zero-initialised figure is empty. Running out of memory
 * sets arena.failed and loses what was added, so test that once, at the end. */
#ifndef CHART_FIGURE_H
#define CHART_FIGURE_H

#include "base/arena_text.h"

enum { MAX_PANELS = 3, MAX_CURVES = 24 };

struct axis {
    const char *title;
    bool is_time; /* values are seconds; the drawing picks a unit and names it */
    bool is_log;  /* logarithmic scale */
};

enum palette {
    PALETTE_DISTINCT, /* strong colours for unordered categories */
    PALETTE_LIGHT,    /* pale colours for categories, readable under text */
    PALETTE_RISING,   /* for five levels of one quantity */
};

struct chart_bar {
    double lane;         /* counted from the top */
    double from, to;     /* its ends on the x axis */
    int style;           /* an index into the palette and the legend */
    const char *text;    /* its label, or NULL */
    double above, below; /* the fractions of the lane's height left free above and below it */
    double error;        /* half the width of an interval around `to`; 0 for none */
};

/* A label on the y axis of a bar chart. */
struct lane_name {
    double lane;
    const char *text;
};

/* A point of a curve. */
struct vertex {
    double x, y;
    double error; /* half the height of its error bar, or NaN for none */
    int panel;    /* an index into figure.y */
    int style;    /* an index into the palette and the legend */
};

struct figure {
    const char *title;
    struct axis x, y[MAX_PANELS];
    enum palette palette;
    const char *legend[MAX_CURVES]; /* by style; NULL for no entry */

    double lanes;     /* the number of lanes; 0 for a figure of curves */
    bool text_inside; /* labels go inside the bars they fit, and an empty bar is a heading */
    struct chart_bar *bars;
    struct lane_name *lane_names;
    size_t bar_count, bar_capacity, lane_name_count, lane_name_capacity;

    int panel_count;         /* plots stacked above one x axis */
    bool marked;             /* each vertex gets a symbol */
    struct vertex *vertices; /* a curve's are consecutive, from left to right */
    size_t vertex_count, vertex_capacity;

    struct arena arena; /* holds the texts and the drawn picture */
};

void figure_add_bar(struct figure *figure, struct chart_bar bar);
void figure_name_lane(struct figure *figure, double lane, const char *text);
void figure_add_vertex(struct figure *figure, struct vertex vertex);
/* Returns the largest x at which a bar or its interval ends. */
double figure_longest_bar(const struct figure *figure);
/* Formats a text that lives as long as the figure. */
#define figure_text(figure, ...) arena_format(&(figure)->arena, __VA_ARGS__)
/* Formats a value to three digits. A time is shown in the unit that suits `largest`. */
const char *figure_amount(struct figure *figure, double value, bool is_time, double largest);
void figure_free(struct figure *figure);

struct time_unit {
    double seconds;     /* the length of one unit */
    const char *symbol; /* such as "h" */
    const char *name;   /* such as "hours" */
};

/* The unit in which a time of this size reads best. */
struct time_unit time_unit_for(double seconds);

#endif
