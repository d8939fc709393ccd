/* Draws a figure, by writing a script and running gnuplot on it. */
#ifndef CHART_DRAW_H
#define CHART_DRAW_H

#include "chart/figure.h"
#include "table/stream.h"

enum medium { MEDIUM_TEXT, MEDIUM_SVG, MEDIUM_PNG, MEDIUM_PDF };

struct canvas {
    enum medium medium;
    int columns; /* of text */
};

/* The picture's bytes live in the figure's arena. */
MUST_USE bool figure_draw(struct figure *figure, struct canvas canvas, struct table_source *picture,
                          struct diag *diag);

#endif
