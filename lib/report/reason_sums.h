/* The tables that metrics makes of what simulate --reasons wrote. Both read the results to their
 * end before they open the reasons, so one pipeline may write and read that file. */
#ifndef REPORT_REASON_SUMS_H
#define REPORT_REASON_SUMS_H

#include "report/groups.h"

/* Writes a row for each group and reason, longest first. The groups were read with keep_jobs. */
MUST_USE bool reason_sums_write(struct groups *groups, struct table_source reasons,
                                struct writer *writer, struct diag *diag);

/* The leading columns of a job's story that hold text. */
enum { JOB_STORY_LABELS = 5 };

/* Writes what happened to one job under each policy, in order of time. */
MUST_USE bool job_story_write(const char *id, struct table_source results,
                              struct table_source reasons, struct writer *writer,
                              struct diag *diag);

#endif
