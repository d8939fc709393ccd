/* --set for a site's queues table, in Kueue's spelling: clusterQueue.NAME[.FLAVOR].KEY, or the same
 * with `cohort`. The policy kueue checks the new value when it reads the table. */
#ifndef MODEL_SITE_QUEUES_H
#define MODEL_SITE_QUEUES_H

#include "model/site_table.h"

/* A job's running_on in place of flavors, if it runs outside Kueue's queues. */
#define NO_FLAVORS "-"

/* Whether the setting's name is one of a ClusterQueue or a cohort. */
bool is_queue_setting(const char *path);
/* Changes the cells that the name stands for. It is an error of usage if there are none. */
MUST_USE bool site_set_queue(struct site_table *queues, const char *path, const char *value,
                             struct diag *diag);

#endif
