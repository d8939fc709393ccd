/* A cap on the cluster's power, as a budget for what busy GPUs draw beyond idle ones. */
#include "model/workload_parts.h"

bool workload_cap_power(struct workload *workload, double watts, struct diag *diag)
{
    const struct cluster *cluster = workload->cluster;
    double idle = 0;
    for (const struct gpu_group *gpu_group = cluster->gpu_groups;
         gpu_group < cluster->gpu_groups + cluster->gpu_group_count; gpu_group++) {
        if (isnan(gpu_group->watts))
            return fail(diag, "--power-cap needs a cluster table with watts; node \"%s\" has none",
                        escaped(cluster->nodes[gpu_group->node].name).text);
        int64_t *draw = &workload->power.draw[gpu_group->type];
        int64_t own =
            llrint(fmin(fmax(0, gpu_group->watts - group_idle_watts(gpu_group)), 1e6) * 1000);
        *draw = own > *draw ? own : *draw;
        idle += group_idle_watts(gpu_group) * gpu_group->gpus;
    }
    if (watts < idle)
        return fail(diag, "--power-cap: the idle cluster draws %.10g W, more than the cap of %.10g",
                    idle, watts);
    workload->power.capped = true;
    workload->power.budget = llrint(fmin(watts - idle, 1e14) * 1000);
    return true;
}

type_set types_within_cap(const struct workload *workload, const struct demand *demand)
{
    type_set types = demand->types;
    for (type_set rest = workload->power.capped ? types : 0; rest; rest &= rest - 1)
        if (power_draw(&workload->power, demand, lowest_bit(rest)) > workload->power.budget)
            types &= ~type_bit(lowest_bit(rest));
    return types;
}
