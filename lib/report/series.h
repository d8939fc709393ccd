/* The queue and the cluster over time: each figure's exact mean over every step, per policy. */
#ifndef REPORT_SERIES_H
#define REPORT_SERIES_H

#include "model/cluster.h"
#include "table/writer.h"

#define MAX_SERIES_ROWS 10000000

struct series_request {
    struct table_source results;
    struct table_source timeline;  /* may be all zero if no job was preempted */
    const struct cluster *cluster; /* for the sizes of the nodes; may be NULL */
    usec step;                     /* the time that one row covers */
};

/* Writes the series. It reads the results to their end before it opens the timeline, so one
 * pipeline may both write and read that file. On failure it writes nothing. */
MUST_USE bool series_write(const struct series_request *request, struct writer *writer,
                           struct diag *diag);

#endif
