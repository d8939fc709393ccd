#include "resource/availability_nodes.h"

void availability_open_node(struct availability *profile, uint32_t node)
{
    step_function_reset(&profile->nodes[node].open, profile->origin, 1);
}

usec availability_open_until(const struct availability *profile, uint32_t node, usec from)
{
    return step_function_first_below(&profile->nodes[node].open, from, 1);
}

usec availability_open_for(const struct availability *profile, uint32_t node, usec from,
                           usec length)
{
    return step_function_earliest(&profile->nodes[node].open, from, 1, length);
}

static usec first_with(const struct step_function *function, usec from, int64_t need)
{
    return function->first >= need || from == TIME_NEVER
               ? from
               : step_function_earliest(function, from, need, 1);
}

usec availability_first_room(const struct availability *profile, uint32_t node,
                             const struct demand *demand, int32_t gpus)
{
    const struct cluster *cluster = profile->workload->cluster;
    usec time = profile->origin;
    if (demand->gpus) {
        uint32_t first = cluster->nodes[node].first_group;
        int64_t share = (int64_t)gpus * demand->share;
        time = TIME_NEVER;
        for (uint32_t g = first; g < first + cluster->nodes[node].gpu_group_count; g++)
            if ((demand->types | demand->span_types) & type_bit(cluster->gpu_groups[g].type))
                time = usec_min(time, first_with(&profile->groups[g].idle, profile->origin, share));
    }
    if (!demand->cpu_milli && !demand->memory_mb)
        return time;
    /* One unit less allows for the rounding of parts. */
    time = first_with(&profile->nodes[node].cpu_milli, time,
                      demand_part(demand, demand->cpu_milli, gpus) - 1);
    return first_with(&profile->nodes[node].memory_mb, time,
                      demand_part(demand, demand->memory_mb, gpus) - 1);
}
