/* The site from which a fit starts when only a cluster and a log are known. */
#ifndef CALIBRATE_BARE_SITE_H
#define CALIBRATE_BARE_SITE_H

#include "model/jobs.h"

/* Writes it into a folder that exists. `cluster` is a table's path or a shorthand. The settings are
 * Slurm's defaults, but backfill plans as far ahead as jobs last, and no job is cut short. */
MUST_USE bool bare_site_write(const char *folder, const char *cluster, const struct jobs *jobs,
                              struct diag *diag);

#endif
