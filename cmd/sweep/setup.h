/* From the flags to a sweep, the same on every rank. */
#ifndef SWEEP_SETUP_H
#define SWEEP_SETUP_H

#include "../cli/mpi_group.h"

#include "sweep/sweep.h"

/* What is swept: each takes a list. */
extern const struct flag axis_flags[];
/* --window, --find and --vary. */
extern const struct flag measure_flags[];

struct setup {
    struct sweep sweep;
    struct table_source jobs_source, throughputs_source; /* without text if not given */
    struct jobs jobs;
    struct throughputs throughputs;
};

/* `setup` must not move afterwards. */
void setup_load(struct setup *setup, struct cli *cli, const struct ranks *ranks);
void setup_free(struct setup *setup);

#endif
