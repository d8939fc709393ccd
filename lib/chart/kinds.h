/* The kinds of chart. Each turns a table into a figure. */
#ifndef CHART_KINDS_H
#define CHART_KINDS_H

#include "chart/draw.h"

struct chart_request {
    struct table_source source; /* the table, which must be in memory */
    const char *metric;         /* the column to plot, or NULL for the kind's default */
    const char *x;              /* the column on the x axis, or NULL for the kind's default */
    const char *policy;         /* the only policy to show, or NULL for all */
    bool log_scale;
    struct canvas canvas;
};

/* Fills a zero-initialised figure, which must be freed whether or not this succeeds. */
typedef bool chart_builder(struct figure *figure, const struct chart_request *request,
                           struct diag *diag);

chart_builder chart_jct, chart_cdf, chart_bars, chart_gantt, chart_series, chart_sweep,
    chart_allocation, chart_learning, chart_accuracy;

#endif
