/* The table that calibrate writes: each finding with its evidence and its effect. */
#ifndef CALIBRATE_FINDINGS_H
#define CALIBRATE_FINDINGS_H

#include "calibrate/fit.h"

struct finding_row {
    const char *finding, *value, *evidence;
    struct accuracy score; /* with this finding and those above it */
};

/* A row for no findings, one for each finding, and one for the held-out period. */
struct findings {
    struct finding_row rows[FINDING_COUNT + 2];
    size_t count;
};

/* The leading columns of the table that name a row. */
enum { FINDING_LABELS = 1 };

/* Adds the rows of a finished fit. Their texts live as long as the fit. */
MUST_USE bool findings_add_fit(struct findings *findings, struct fit *fit);
/* Scores a finished fit on the jobs that it did not see, and makes that row. */
MUST_USE bool findings_score_held_out(struct fit *fit, struct finding_row *row);
void findings_write(const struct findings *findings, struct writer *writer);

#endif
