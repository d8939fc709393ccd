/* The table that a sweep writes, from a record for each of its points. */
#ifndef SWEEP_ROWS_H
#define SWEEP_ROWS_H

#include "sweep/sweep.h"

/* The leading columns of either table, which name a row. */
int sweep_label_count(const struct sweep *sweep);

/* Adds a point's policy, placer and cluster to a row. `cluster` replaces its own, unless NULL. */
void sweep_write_names(const struct point *point, const char *cluster, struct writer *writer);
/* The number of columns for the scale and the varied settings. */
int sweep_setting_count(const struct sweep *sweep);
/* Adds the names of those columns to a header. */
void sweep_write_setting_names(const struct sweep *sweep, struct writer *writer);
/* Adds a point's cells in those columns to a row. */
void sweep_write_settings(const struct sweep *sweep, const struct point *point,
                          struct writer *writer);

/* A row per run, or as a summary a row per set of seeds. False when out of memory. */
MUST_USE bool sweep_write(const struct sweep *sweep, const struct record *records, bool summary,
                          struct writer *writer);

#endif
