/* Which GPUs are in use as a timeline is played back, and how fragmented the free ones are. */
#ifndef REPORT_OCCUPANCY_H
#define REPORT_OCCUPANCY_H

#include "model/cluster.h"
#include "report/timeline.h"

struct occupancy {
    int64_t used;         /* the GPU shares in use, in millionths of a GPU */
    int64_t busy;         /* GPUs with any job on them */
    int64_t stranded;     /* free GPUs that would make whole nodes if the jobs were packed */
    struct gpu_use *gpus; /* by the timeline's GPU */
    struct group_use *gpu_groups; /* by node and GPU type */
    struct type_use *types;       /* by GPU type */
    struct arena arena;
};

/* Starts with every GPU free. Without a cluster, every node is taken to be as large as the most
 * GPUs that the timeline shows in one node of its type. Call occupancy_free even after a failure.
 */
MUST_USE bool occupancy_start(struct occupancy *occupancy, const struct timeline *timeline,
                              const struct cluster *cluster, struct diag *diag);
/* Records that a job takes (share > 0) or leaves (share < 0) a GPU. The GPU is NO_NAME for a job
 * outside the cluster. */
void occupancy_change(struct occupancy *occupancy, uint32_t gpu, double share);
void occupancy_free(struct occupancy *occupancy);

#endif
