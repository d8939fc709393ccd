#include "policy/kueue/racks.h"

#include "resource/capacity.h"

#include <string.h>

bool rack_chooser_init(struct rack_chooser *chooser, struct pod_placer *pods,
                       const struct policy_setup *setup)
{
    *chooser = (struct rack_chooser){pods, .cluster = setup->workload->cluster};
    if (!chooser->cluster->racks.count)
        return true;
    chooser->room = arena_array(setup->arena, int64_t, chooser->cluster->racks.count);
    chooser->capacity = sched_watch_capacity(setup->sched);
    return (chooser->room && chooser->capacity) || fail_memory(setup->diag);
}

static void measure_racks(struct rack_chooser *chooser, const struct kueue_job *job, int type,
                          bool when_idle)
{
    const struct cluster *cluster = chooser->cluster;
    memset(chooser->room, 0, cluster->racks.count * sizeof *chooser->room);
    for (size_t i = 0; i < cluster->gpu_group_count; i++) {
        const struct gpu_group *group = &cluster->gpu_groups[i];
        uint32_t rack = cluster->nodes[group->node].rack;
        if (group->type != type || rack == NO_NAME)
            continue;
        if (job->pod_gpus)
            chooser->room[rack] +=
                (int64_t)room_for_pods(chooser->pods, job, (uint32_t)i, when_idle) * WHOLE_GPU;
        else
            chooser->room[rack] += when_idle ? (int64_t)group->gpus * WHOLE_GPU
                                             : chooser->capacity->gpu_groups[i].free_share;
    }
}

/* Sets chooser->rack to the one with the least room that is enough. False if there is none. */
static bool choose_tightest(struct rack_chooser *chooser, const struct kueue_job *job)
{
    const struct demand *demand = &job_of_state(job)->profile->demand;
    int64_t needed = (int64_t)demand->gpus * demand->share;
    chooser->rack = NO_NAME;
    for (uint32_t rack = 0; rack < chooser->cluster->racks.count; rack++)
        if (chooser->room[rack] >= needed &&
            (chooser->rack == NO_NAME || chooser->room[rack] < chooser->room[chooser->rack]))
            chooser->rack = rack;
    return chooser->rack != NO_NAME;
}

type_set types_with_a_rack(struct rack_chooser *chooser, const struct kueue_job *job,
                           type_set types, bool when_idle)
{
    for (type_set rest = types; rest; rest &= rest - 1) {
        measure_racks(chooser, job, lowest_bit(rest), when_idle);
        if (!choose_tightest(chooser, job))
            types &= ~type_bit(lowest_bit(rest));
    }
    return types;
}

static int32_t limit_to_rack(void *context, uint32_t node, uint32_t gpu_group)
{
    const struct rack_chooser *chooser = context;
    bool of_type =
        gpu_group == NO_GROUP || chooser->cluster->gpu_groups[gpu_group].type == chooser->type;
    return of_type && chooser->cluster->nodes[node].rack == chooser->rack ? INT32_MAX : 0;
}

bool assign_within_rack(struct rack_chooser *chooser, struct kueue_job *job, type_set types)
{
    for (; types; types &= types - 1) {
        int type = chooser->type = __builtin_ctzll(types);
        measure_racks(chooser, job, type, false);
        for (; choose_tightest(chooser, job); chooser->room[chooser->rack] = 0)
            if (assign_pods(chooser->pods, job, type, limit_to_rack, chooser))
                return true;
    }
    return false;
}
