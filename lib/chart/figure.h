/* A chart before it is drawn: either lanes of horizontal bars, or curves in one or more panels.
 * Texts are the user's own, unescaped. A zeroed figure is empty. Running out of memory sets
 * arena.failed and loses what was added, so test that once, at the end. */
#ifndef CHART_FIGURE_H
#define CHART_FIGURE_H

#include "base/arena.h"

enum { MAX_PANELS = 3, MAX_CURVES = 24 };

struct axis {
    const char *title;
    bool is_time; /* in seconds; the drawing picks a unit and names it */
    bool is_log;
};

enum palette {
    PALETTE_DISTINCT, /* for things to tell apart */
    PALETTE_LIGHT,    /* likewise, under text */
    PALETTE_RISING,   /* for five levels of one quantity */
};

struct chart_bar {
    double lane, from, to;
    int style;
    const char *text;    /* may be NULL */
    double above, below; /* the parts of its lane that it leaves to others */
};

struct lane_name {
    double lane;
    const char *text;
};

struct vertex {
    double x, y, error; /* the error is NaN if there is none */
    int panel, style;
};

struct figure {
    const char *title;
    struct axis x, y[MAX_PANELS];
    enum palette palette;
    const char *legend[MAX_CURVES]; /* by style; NULL for no entry */

    double lanes;     /* how many, counted from the top; 0 for curves */
    bool text_inside; /* a bar, if it fits, and not after its end; an empty bar is a heading */
    struct chart_bar *bars;
    struct lane_name *lane_names;
    size_t bar_count, bar_capacity, lane_name_count, lane_name_capacity;

    int panel_count;
    bool marked;             /* each vertex gets a symbol */
    struct vertex *vertices; /* a curve's are consecutive, from left to right */
    size_t vertex_count, vertex_capacity;

    struct arena arena;
};

void figure_add_bar(struct figure *figure, struct chart_bar bar);
void figure_name_lane(struct figure *figure, double lane, const char *text);
void figure_add_vertex(struct figure *figure, struct vertex vertex);
double figure_longest_bar(const struct figure *figure); /* where the last one ends */
/* A text that lives as long as the figure. */
const char *figure_text(struct figure *figure, const char *format, ...) PRINTF_LIKE(2, 3);
/* A figure to three digits. A time gets the unit that suits the largest of its kind. */
const char *figure_amount(struct figure *figure, double value, bool is_time, double largest);
void figure_free(struct figure *figure);

struct time_unit {
    double seconds;
    const char *symbol, *name;
};

/* The unit in which a time of this size reads best. */
struct time_unit time_unit_for(double seconds);

#endif
