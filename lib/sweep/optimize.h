/* --optimize: which of a sweep's choices are best on the earlier jobs, and whether they still do
 * well on the later ones. Each is compared with the reference: the first cluster, policy and
 * placer, with the varied settings left as given. */
#ifndef SWEEP_OPTIMIZE_H
#define SWEEP_OPTIMIZE_H

#include "sweep/sweep.h"

/* Runs the point and the reference, and fills the record. Its metrics are of the earlier jobs. */
MUST_USE bool optimize_compute(const struct sweep *sweep, const struct point *point,
                               const struct jobs *jobs, struct record *record, struct diag *diag);
/* Writes the choices that meet the constraints and that no other such choice beats in every
 * objective. It is a failure if there is none. */
MUST_USE bool optimize_write(const struct sweep *sweep, const struct record *records,
                             struct writer *writer, struct diag *diag);
/* How many leading columns of that table name a row. */
int optimize_label_count(const struct sweep *sweep);

#endif
