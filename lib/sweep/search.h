/* The smallest cluster or the highest rate that meets a sweep's conditions, by bisection. Each
 * answer was simulated and met them, and its neighbour was simulated and did not. */
#ifndef SWEEP_SEARCH_H
#define SWEEP_SEARCH_H

#include "sweep/sweep.h"

/* From "p95_jct<2h,utilization>=0.5". For a search it adds not_done<=0, unless the text names
 * not_done. */
MUST_USE bool conditions_parse(struct sweep *sweep, const char *text, struct arena *arena,
                               struct diag *diag);

/* The first condition that a record's figures do not meet, or NULL if all hold. */
const struct condition *conditions_first_unmet(const struct sweep *sweep, const double *figures);

/* On success the record is that of the answer. No answer is a failure. */
MUST_USE bool search_gpus(const struct sweep *sweep, const struct point *point,
                          const struct jobs *jobs, struct record *record, struct diag *diag);
MUST_USE bool search_rate(const struct sweep *sweep, const struct point *point,
                          struct record *record, struct diag *diag);

#endif
