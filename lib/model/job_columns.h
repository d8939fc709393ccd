/* Columns of a jobs table that only some policies read, and that job_spec therefore leaves out. */
#ifndef MODEL_JOB_COLUMNS_H
#define MODEL_JOB_COLUMNS_H

#include "model/jobs.h"

/* Sets *numbers to the column's cells in input order, in `arena`: each at least 0, or NaN if empty.
 * Without such a column it is NULL. */
MUST_USE bool jobs_number_column(const struct jobs *jobs, const char *name, struct arena *arena,
                                 const double **numbers, struct diag *diag);

/* One job's number in a column: at least 0, or NaN if the cell is empty or there is no such column.
 * An online policy calls this when the job arrives. */
MUST_USE bool job_number(const struct jobs *jobs, const struct job_spec *spec, const char *name,
                         double *number, struct diag *diag);

/* Sets a time in *delays for each link in jobs.after, from those of job `first` on. The array grows
 * in `arena`, and stays NULL without links or the column after_delay. False when out of memory. */
MUST_USE bool jobs_after_delays(const struct jobs *jobs, size_t first, struct arena *arena,
                                usec **delays, size_t *capacity);

#endif
