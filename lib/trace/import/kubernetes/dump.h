/* Turns a folder of `kubectl get ... -o json` files, gzipped or not, into a site. The objects are
 * known by their kind, so the files may have any names that end in .json or .json.gz. */
#ifndef KUBERNETES_DUMP_H
#define KUBERNETES_DUMP_H

#include "trace/import/import.h"

/* Whether the folder has JSON files, and none of the text files of a Slurm dump. */
bool is_kubernetes_dump(const char *folder);
/* Writes the site's settings, cluster, queues and jobs. Only nodes are required. The accounts of
 * the rows go to the diag as notes. */
MUST_USE bool import_kubernetes_site(const char *dump_folder, const char *site_folder,
                                     const struct import_options *options, struct diag *diag);

#endif
