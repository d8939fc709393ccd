/* The report: one HTML page, which has no script and loads nothing. For the results of a real log
 * it is about that cluster. Otherwise it has the table of metrics and the main charts. */
#ifndef CHART_HTML_REPORT_H
#define CHART_HTML_REPORT_H

#include "chart/kinds.h"
#include "report/calendar.h"
#include "table/writer.h"

struct html_report_request {
    struct chart_request chart;  /* its source is a table of results, metrics or a sweep */
    const char *title;           /* or NULL */
    const char *timeline;        /* the path of the results' timeline, or NULL */
    const char *reasons;         /* the path of the results' reasons, or NULL */
    struct table_source options; /* a sweep of the changes to compare; without text if not given */
    struct period period;        /* of --from and --until */
};

/* Writes the page. On failure it writes nothing. */
MUST_USE bool html_report_write(const struct html_report_request *request, struct writer *writer,
                                struct diag *diag);
/* Writes the page about a cluster, as html_report_write does when that fits. */
MUST_USE bool site_report_write(const struct html_report_request *request, struct writer *writer,
                                struct diag *diag);

#endif
