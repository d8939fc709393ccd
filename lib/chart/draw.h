/* Draws a figure, by writing a script and running gnuplot on it. */
#ifndef CHART_DRAW_H
#define CHART_DRAW_H

#include "chart/figure.h"
#include "table/stream.h"

enum picture_format { PICTURE_TEXT, PICTURE_SVG, PICTURE_PNG, PICTURE_PDF };

/* What a figure is drawn on. */
struct canvas {
    enum picture_format format;
    int columns; /* the width of a text picture, in characters */
};

/* Draws the figure into `picture`. The picture's bytes live in the figure's arena. */
MUST_USE bool figure_draw(struct figure *figure, struct canvas canvas, struct table_source *picture,
                          struct diag *diag);

#endif
