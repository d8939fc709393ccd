/* Draws a figure, by writing a script and running gnuplot on it. */
#ifndef CHART_DRAW_H
#define CHART_DRAW_H

#include "chart/figure.h"
#include "table/stream.h"

enum picture_format { PICTURE_TEXT, PICTURE_SVG, PICTURE_PNG, PICTURE_PDF };

/* What a user says of one axis. */
struct axis_choice {
    const char *label;      /* in place of its title, or NULL */
    bool has_low, has_high; /* which ends of its range are fixed */
    double low, high;       /* in the units of the table */
};

/* What a figure is drawn on, and how. */
struct canvas {
    enum picture_format format;
    int columns; /* the width of a text picture, in characters */
    /* The next four are for the other formats. Zero or NULL means the default. */
    double width, height; /* in points */
    const char *font;     /* a family's name, of letters, digits, spaces and hyphens */
    double font_size;     /* in points */
    struct axis_choice x, y;
};

/* Draws the figure into `picture`. The picture's bytes live in the figure's arena. */
MUST_USE bool figure_draw(struct figure *figure, struct canvas canvas, struct table_source *picture,
                          struct diag *diag);

#endif
