#include "policy/common/plannable.h"

type_set types_in_service(const struct sched *sched, type_set types, int32_t gpus)
{
    type_set up = 0;
    for (type_set rest = types; rest; rest &= rest - 1)
        if (sched_gpus_up(sched, lowest_bit(rest)) >= gpus)
            up |= type_bit(lowest_bit(rest));
    return up ? up : types;
}

type_set plannable_types(const struct sched *sched, const struct job *job)
{
    return types_in_service(sched, sched_allowed_types(sched, job), job->profile->demand.gpus);
}

bool awaits_repair(const struct sched *sched, const struct job *job)
{
    for (type_set rest = sched_allowed_types(sched, job) & ~job->profile->too_small; rest;
         rest &= rest - 1)
        if (sched_gpus_up(sched, lowest_bit(rest)) < job->profile->demand.gpus)
            return true;
    return false;
}

/* A node's windows are in order of their starts, and may overlap. */
bool subtract_reserved_gpus(struct step_function *gpus, const struct workload *workload, int type,
                            usec from, bool maintenance)
{
    const struct reservations *table = &workload->reservations;
    for (size_t g = 0; table->count && g < workload->cluster->gpu_group_count; g++) {
        const struct gpu_group *group = &workload->cluster->gpu_groups[g];
        usec counted_until = from;
        for (size_t w = table->first_window[group->node];
             group->type == type && w < table->first_window[group->node + 1]; w++) {
            const struct reservation *row = table->windows[w].reservation;
            if (row->end <= counted_until || (maintenance && !reservation_is_maintenance(row)))
                continue;
            if (!step_function_add(gpus, usec_max(row->start, counted_until), row->end,
                                   -(int64_t)group->gpus * WHOLE_GPU))
                return false;
            counted_until = row->end;
        }
    }
    return true;
}
