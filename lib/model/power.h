/* What jobs draw under a power cap, in milliwatts beyond what the idle cluster draws. A job draws
 * its share of the watts of the very GPUs that it holds, which is also what its energy counts. */
#ifndef MODEL_POWER_H
#define MODEL_POWER_H

#include "model/cluster.h"
#include "model/placement.h"

struct demand;

struct power {
    bool capped;
    int64_t budget;                /* what the cap leaves for jobs */
    int64_t least_draw[MAX_TYPES]; /* by type: of one busy GPU of its most frugal GPU group */
    int64_t most_draw[MAX_TYPES];  /* by type: of one busy GPU of the GPU group that draws most */
    type_set mig_types;            /* types with a GPU group that rounds fractions to MIG slices */
    type_set plain_types;          /* types with a GPU group that does not */
};

/* Sets a cap of `watts` for the whole cluster, idle GPUs included. */
MUST_USE bool power_set_cap(struct power *power, const struct cluster *cluster, double watts,
                            struct diag *diag);

/* What one GPU of the group draws while it is idle, in watts. */
static inline double group_idle_watts(const struct gpu_group *gpu_group)
{
    return isnan(gpu_group->idle_watts) ? 0 : gpu_group->idle_watts;
}

/* What one GPU of the group draws more when it is busy. */
int64_t group_draw(const struct gpu_group *gpu_group);
/* What a job draws if each of its GPUs has this group_draw, and is cut into MIG slices or not. */
int64_t demand_draw(const struct demand *demand, int64_t gpu_draw, bool mig);
/* What a placed job draws. `group_of` gives the GPU group of each GPU. */
int64_t placement_draw(const struct cluster *cluster, const uint32_t *group_of,
                       const struct placement *placement);

/* The least that a job can draw on a type, before its nodes are chosen. */
int64_t power_least_draw(const struct power *power, const struct demand *demand, int type);
/* The most that a job can be allowed to draw on a type, before its nodes are chosen. */
int64_t power_draw(const struct power *power, const struct demand *demand, int type);

#endif
