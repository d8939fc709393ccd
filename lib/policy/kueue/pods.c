#include "policy/kueue/pods.h"

#include "resource/group_span.h"

#include <string.h>

bool pod_placer_init(struct pod_placer *placer, const struct policy_setup *setup)
{
    *placer = (struct pod_placer){setup->sched, .cluster = setup->workload->cluster};
    if (jobs_column(setup->workload->jobs, POD_GPUS_COLUMN) == NO_COLUMN)
        return true;
    placer->planned = arena_array(setup->arena, int32_t, placer->cluster->gpu_group_count);
    placer->capacity = sched_watch_capacity(setup->sched);
    return (placer->planned && placer->capacity) || fail_memory(setup->diag);
}

int32_t room_for_pods(const struct pod_placer *placer, const struct kueue_job *job,
                      uint32_t gpu_group, bool when_idle)
{
    const struct demand *demand = &job_of_state(job)->profile->demand;
    const struct gpu_group *group = &placer->cluster->gpu_groups[gpu_group];
    const struct node *node = &placer->cluster->nodes[group->node];
    const struct node_state *left = &placer->capacity->nodes[group->node];
    if (!node_in_partition(node, demand->partition))
        return 0;
    int32_t gpus = when_idle ? group->gpus : placer->capacity->gpu_groups[gpu_group].idle;
    int32_t served = when_idle ? demand_served(demand, node->cpu_milli, node->memory_mb)
                               : demand_served(demand, left->cpu_milli, left->memory_mb);
    return (served < gpus ? served : gpus) / job->pod_gpus * job->pod_gpus;
}

/* Those of the job's types on which it finds enough `room`, using only the types `within`. */
static type_set types_with_room(const struct kueue_job *job, const int64_t *room, type_set within)
{
    const struct job_profile *profile = job_of_state(job)->profile;
    type_set types = 0;
    for (type_set rest = job->types & within; rest; rest &= rest - 1) {
        int type = lowest_bit(rest);
        int64_t gpus = room[type];
        for (type_set with = profile_span_with(profile, type) & within; with; with &= with - 1)
            gpus += room[lowest_bit(with)];
        types |= gpus >= profile->demand.gpus ? type_bit(type) : 0;
    }
    return types;
}

void confine_to_pods(const struct pod_placer *placer, const struct cohort_tree *tree,
                     struct kueue_job *job)
{
    int64_t room[MAX_TYPES] = {0};
    for (uint32_t group = 0; group < placer->cluster->gpu_group_count; group++)
        room[placer->cluster->gpu_groups[group].type] += room_for_pods(placer, job, group, true);
    job->types = types_with_room(job, room, ~(type_set)0);
    for (size_t flavor = 0; flavor < tree->flavors.count; flavor++)
        job->unfit_flavors |= (uint64_t)!types_with_room(job, room, tree->flavor_types[flavor])
                              << flavor;
}

struct pod_limit {
    const struct pod_placer *placer;
    const struct kueue_job *job;
    node_limit *limit; /* the caller's, or NULL */
    void *context;
};

static int32_t limit_to_pods(void *context, uint32_t node, uint32_t gpu_group)
{
    const struct pod_limit *pods = context;
    return !pods->limit || pods->limit(pods->context, node, gpu_group)
               ? room_for_pods(pods->placer, pods->job, gpu_group, false)
               : 0;
}

static int32_t limit_to_plan(void *planned, uint32_t node, uint32_t gpu_group)
{
    (void)node;
    return ((const int32_t *)planned)[gpu_group];
}

static bool cuts_a_pod(const struct pod_placer *placer, const struct kueue_job *job)
{
    for (struct group_span at = {0};
         placement_next_span(placer->capacity, sched_staged_placement(job_of_state(job)), &at);)
        if (at.count % job->pod_gpus)
            return true;
    return false;
}

/* A placer may take less than a node allows, and so still cut a pod. The nodes that it chose have
 * room for all pods, so they are then filled in turn. */
static bool assign_again(struct pod_placer *placer, struct kueue_job *state, int type)
{
    struct job *job = job_of_state(state);
    int32_t *planned = placer->planned, left = job->profile->demand.gpus;
    memset(planned, 0, placer->cluster->gpu_group_count * sizeof *planned);
    for (struct group_span at = {0};
         placement_next_span(placer->capacity, sched_staged_placement(job), &at);)
        planned[at.gpu_group] = at.count;
    sched_release(placer->sched, job);
    for (uint32_t group = 0; group < placer->cluster->gpu_group_count; group++) {
        int32_t room = planned[group] ? room_for_pods(placer, state, group, false) : 0;
        planned[group] = room < left ? room : left;
        left -= planned[group];
    }
    return sched_assign_where(placer->sched, job, type, limit_to_plan, planned);
}

bool assign_pods(struct pod_placer *placer, struct kueue_job *job, int type, node_limit *limit,
                 void *context)
{
    if (!job->pod_gpus)
        return limit ? sched_assign_where(placer->sched, job_of_state(job), type, limit, context)
                     : sched_assign(placer->sched, job_of_state(job), type);
    struct pod_limit pods = {placer, job, limit, context};
    return sched_assign_where(placer->sched, job_of_state(job), type, limit_to_pods, &pods) &&
           (!cuts_a_pod(placer, job) || assign_again(placer, job, type));
}
