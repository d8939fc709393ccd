#include "model/power.h"

#include "model/mig.h"
#include "model/workload.h"

int64_t group_draw(const struct gpu_group *gpu_group)
{
    return llrint(fmin(fmax(0, gpu_group->watts - group_idle_watts(gpu_group)), 1e6) * 1000);
}

bool power_set_cap(struct power *power, const struct cluster *cluster, double watts,
                   struct diag *diag)
{
    double idle = 0;
    for (int type = 0; type < cluster->type_count; type++)
        power->least_draw[type] = INT64_MAX;
    for (const struct gpu_group *gpu_group = cluster->gpu_groups;
         gpu_group < cluster->gpu_groups + cluster->gpu_group_count; gpu_group++) {
        if (isnan(gpu_group->watts))
            return fail(diag, "--power-cap needs a cluster table with watts; node \"%s\" has none",
                        escaped(cluster->nodes[gpu_group->node].name).text);
        int type = gpu_group->type;
        int64_t draw = group_draw(gpu_group);
        power->least_draw[type] = draw < power->least_draw[type] ? draw : power->least_draw[type];
        power->most_draw[type] = draw > power->most_draw[type] ? draw : power->most_draw[type];
        *(gpu_group->mig ? &power->mig_types : &power->plain_types) |= type_bit(type);
        idle += group_idle_watts(gpu_group) * gpu_group->gpus;
    }
    if (watts < idle)
        return fail(diag, "--power-cap: the idle cluster draws %.10g W, more than the cap of %.10g",
                    idle, watts);
    power->capped = true;
    power->budget = llrint(fmin(watts - idle, 1e14) * 1000);
    return true;
}

/* Rounded down to the milliwatt, so that the slices of a GPU never draw more than the whole. */
static int64_t draw_of_share(double whole_draw, int32_t share)
{
    return (int64_t)(whole_draw * share / WHOLE_GPU);
}

int64_t demand_draw(const struct demand *demand, int64_t gpu_draw, bool mig)
{
    bool sliced = mig && demand->share < WHOLE_GPU;
    return draw_of_share((double)gpu_draw * demand->gpus,
                         sliced ? mig_slice(0, demand->share).share : demand->share);
}

int64_t placement_draw(const struct cluster *cluster, const uint32_t *group_of,
                       const struct placement *placement)
{
    int64_t draw = 0;
    for (int32_t i = 0; i < placement->count; i++)
        draw += group_draw(&cluster->gpu_groups[group_of[placement->gpus[i]]]);
    return draw_of_share((double)draw, placement->share);
}

/* The highest (sign 1) or the lowest (-1) draw over the GPUs that the job may get. */
static int64_t extreme_draw(const struct power *power, const struct demand *demand, int type,
                            int sign)
{
    int64_t extreme = -INT64_MAX;
    for (type_set rest = demand->span_types | type_bit(type); rest; rest &= rest - 1) {
        int at = lowest_bit(rest);
        int64_t gpu_draw = (sign > 0 ? power->most_draw : power->least_draw)[at];
        for (int mig = 0; mig < 2; mig++)
            if ((mig ? power->mig_types : power->plain_types) & type_bit(at)) {
                int64_t draw = sign * demand_draw(demand, gpu_draw, mig);
                extreme = draw > extreme ? draw : extreme;
            }
    }
    return sign * extreme;
}

int64_t power_least_draw(const struct power *power, const struct demand *demand, int type)
{
    return extreme_draw(power, demand, type, -1);
}

int64_t power_draw(const struct power *power, const struct demand *demand, int type)
{
    int64_t most = extreme_draw(power, demand, type, 1);
    return most < power->budget ? most : power->budget;
}
