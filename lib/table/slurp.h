/* A whole input in memory, so that it can be read twice, fingerprinted or sent. */
#ifndef TABLE_SLURP_H
#define TABLE_SLURP_H

#include "base/arena.h"
#include "table/stream.h"

/* Reads the file into `source`. NULL or "-" is standard input. The text lives in `arena`, and ends
 * with an uncounted NUL. */
MUST_USE bool slurp(struct table_source *source, const char *path, struct arena *arena,
                    struct diag *diag);

#endif
