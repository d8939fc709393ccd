/* What LSF's accounting file and bjobs share: how a job's GPUs are counted. */
#ifndef IMPORT_LSF_H
#define IMPORT_LSF_H

#include "trace/import/format.h"

/* The hosts on which a job ran. Start with all zeros. */
struct lsf_hosts {
    struct intern_table names; /* each host once */
    double slots;              /* the tasks on all of them */
};
/* Adds an entry such as `host` or `4*host`. */
MUST_USE bool lsf_add_host(struct import *import, struct lsf_hosts *hosts, const char *entry,
                           size_t length);

/* Sets the job's CPUs, nodes and GPUs from its hosts and its resource requirement, such as
 * `rusage[ngpus_physical=2.00]`. The count there is for each host, or with /task for each task.
 * `gpus_per_host` serves if the requirement has none. Frees the hosts. */
MUST_USE bool lsf_settle_resources(struct import *import, struct imported_job *job,
                                   struct lsf_hosts *hosts, const char *requirement,
                                   double gpus_per_host);

#endif
