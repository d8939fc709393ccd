/* What the job store and the node agents are told when a job starts. */
#ifndef DISPATCH_LAUNCH_H
#define DISPATCH_LAUNCH_H

#include "dispatch/live_sched.h"
#include "dispatch/machines.h"

struct launch {
    struct job_store *store;
    const struct state_dir *dir;
    const struct machines *machines;
    const struct sched *sched;
    const struct job *running;
    uint32_t job;
};

/* Sets the job's nodes, for which there must be room for one more than its GPUs, in the cluster's
 * order. Returns their number. */
uint32_t launch_nodes(const struct launch *launch, uint32_t *nodes);
MUST_USE bool launch_record(const struct launch *launch, usec now);
/* The texts of REQUEST_START for the part on nodes[part]. */
void launch_texts(const struct launch *launch, const uint32_t *nodes, uint32_t node_count,
                  uint32_t part, struct bytes *texts);

#endif
