/* Hands a sweep's points to threads and ranks as they fall free. */
#ifndef SWEEP_WORK_H
#define SWEEP_WORK_H

#include "../cli/mpi_group.h"

#include "sweep/journal.h"

struct work {
    struct cli *cli;
    const struct sweep *sweep;
    const struct ranks *ranks;
    const uint64_t *keys;                /* by point */
    const struct sweep_journal *journal; /* NULL for none */
    struct record *records;              /* by point; only rank 0 has these */
    size_t *missing, missing_count;
};

/* On rank 0: computes the missing points, here on `threads` threads and on the other ranks. */
void work_lead(struct work *work, int threads);
/* On any other rank: computes what rank 0 sends, until it says stop. */
void work_serve(const struct work *work);

#endif
