/* Temporary folders for sites. */
#ifndef CALIBRATE_SCRATCH_H
#define CALIBRATE_SCRATCH_H

#include "base/arena.h"

/* Makes a folder in TMPDIR, and returns its path in `arena`; NULL on failure. */
char *scratch_make(struct arena *arena, struct diag *diag);
/* Removes the folder and its files. NULL is allowed. */
void scratch_remove(const char *folder);

#endif
