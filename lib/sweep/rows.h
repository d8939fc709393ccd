/* The table that a sweep writes, from a record for each of its points. */
#ifndef SWEEP_ROWS_H
#define SWEEP_ROWS_H

#include "sweep/sweep.h"

/* The leading columns of either table, which name a row. */
int sweep_label_count(const struct sweep *sweep);

/* A row per run, or as a summary a row per set of seeds. False when out of memory. */
MUST_USE bool sweep_write(const struct sweep *sweep, const struct record *records, bool summary,
                          struct writer *writer);

#endif
