/* Grows or shrinks a log's demand in place. Each job is kept, dropped or repeated at its own submit
 * time, so the bursts, the users and the calendar stay as they were. */
#ifndef TRACE_SCALE_H
#define TRACE_SCALE_H

#include "model/jobs.h"

/* Writes a jobs table with `scale` times the log's demand. On failure it writes nothing. */
MUST_USE bool scale_write(const struct jobs *log, double scale, uint64_t seed,
                          struct writer *writer, struct diag *diag);
/* Makes that table, and reads it into `jobs`. */
MUST_USE bool scale_jobs(const struct jobs *log, double scale, uint64_t seed, struct jobs *jobs,
                         struct diag *diag);

#endif
