/* The report: one HTML page with the table of metrics and the main charts. It has no script, and
 * loads nothing. */
#ifndef CHART_HTML_REPORT_H
#define CHART_HTML_REPORT_H

#include "chart/kinds.h"
#include "table/writer.h"

struct html_report_request {
    struct chart_request chart; /* its source is a table of results, metrics or a sweep */
    const char *title;
    const char *timeline; /* the path of the results' timeline, or NULL */
};

/* Writes the page. On failure it writes nothing. */
MUST_USE bool html_report_write(const struct html_report_request *request, struct writer *writer,
                                struct diag *diag);

#endif
