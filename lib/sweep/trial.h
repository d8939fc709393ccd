/* One simulation of a sweep: what trace-gen | simulate | metrics does, in memory. */
#ifndef SWEEP_TRIAL_H
#define SWEEP_TRIAL_H

#include "sweep/sweep.h"

/* `jobs` must start zeroed, and be freed whether or not this succeeds. */
MUST_USE bool trial_generate(const struct sweep *sweep, const struct point *point,
                             double jobs_per_hour, struct jobs *jobs, struct diag *diag);
/* Sets the record's metrics, GPUs and warnings. */
MUST_USE bool trial_run(const struct sweep *sweep, const struct point *point,
                        const struct jobs *jobs, const struct cluster *cluster,
                        struct record *record, struct diag *diag);

#endif
