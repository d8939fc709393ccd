/* Turns a dump, a folder of Slurm's own output, into a site. See slurm-dump(1). */
#ifndef IMPORT_SLURM_SITE_H
#define IMPORT_SLURM_SITE_H

#include "trace/import/import.h"

/* Writes nothing until the whole dump has been read. What it assumed, left out or does not model
 * goes to `diag` as notes and warnings. Of the options it uses gpu_type and cluster. */
MUST_USE bool import_slurm_site(const char *dump_folder, const char *site_folder,
                                const struct import_options *options, struct diag *diag);

#endif
