#include "place/features.h"

#include <string.h>

const char *profile_model_name(const struct workload *workload, const struct job_profile *profile)
{
    return profile->model == NO_NAME
               ? interned_text(&workload->jobs->models, workload->jobs->requests[profile->id].model)
               : interned_text(&workload->throughputs->models, profile->model);
}

static float per_other_gpu(const struct node_load *node)
{
    return 1 / fmaxf(1, (float)node->gpus - 1);
}

/* By type: workers of jobs on this node alone, workers of others, and parameter servers. */
static void neighbor_features(const struct node_load *node, const uint8_t *job_types,
                              const struct resident_job *own, float *row)
{
    list_for_each (link, &node->tasks) {
        const struct node_tasks *at = node_tasks_at(link);
        if (at->resident == own)
            continue;
        float *counts = row + (ptrdiff_t)3 * job_types[at->resident->profile->id];
        float share = (float)at->resident->profile->demand.share / WHOLE_GPU;
        counts[at->resident->nodes > 1] += (float)at->workers * share * per_other_gpu(node);
        counts[2] += (float)at->param_servers * per_other_gpu(node);
    }
}

static float free_cpu_part(const struct capacity *capacity, uint32_t node)
{
    int64_t all = capacity ? capacity->cluster->nodes[node].cpu_milli : 0;
    return all > 0 && all < UNLIMITED ? (float)capacity->nodes[node].cpu_milli / (float)all : 1;
}

static void node_features(const struct partial_placement *partial, const struct candidate_node *at,
                          const struct capacity *capacity, float *row)
{
    const struct node_load *node = &partial->interference->nodes[at->node];
    const float facts[NODE_FEATURES - NEIGHBOUR_FEATURES] = {
        0,
        at->room > 0,
        partial->workers_left && at->room >= partial->workers_left,
        at->room == partial->workers_left,
        fminf((float)at->room, 8) / 4,
        list_empty(&node->tasks),
        per_other_gpu(node),
        (float)at->workers / 2,
        (float)at->param_servers,
        0.1f * (1 - free_cpu_part(capacity, at->node)),
    };
    memcpy(row, facts, sizeof facts);
}

struct net_output placer_forward(const struct network *network, struct tape *tape,
                                 const uint8_t *job_types, const struct partial_placement *partial,
                                 const struct capacity *capacity, bool *allowed)
{
    const struct resident_job *job = partial->resident;
    struct tensor items = tape_input(tape, partial->count + 1, NODE_FEATURES);
    struct tensor context = tape_input(tape, 1, JOB_FEATURES);
    if (tape->failed)
        return (struct net_output){0};
    const float facts[JOB_FEATURES - MAX_JOB_TYPES] = {
        (float)job->profile->gpus / 4,
        (float)(job->param_servers + partial->servers_left) / 2,
        (float)partial->workers_left / 4,
        (float)partial->servers_left / 2,
        job->nodes > 0,
        job->nodes > 1,
        job->profile->fewest_nodes[job->type] > 1,
        job->profile->gpus == 1,
    };
    memcpy(context.value + MAX_JOB_TYPES, facts, sizeof facts);
    context.value[job_types[job->profile->id]] = items.value[0] = 1;
    allowed[0] = allowed[1] = false;
    for (int i = 0; i < partial->count; i++) {
        const struct candidate_node *at = &partial->candidates[i];
        float *row = items.value + (ptrdiff_t)(i + 1) * NODE_FEATURES;
        node_features(partial, at, capacity, row);
        neighbor_features(&partial->interference->nodes[at->node], job_types, job,
                          row + NODE_FEATURES - NEIGHBOUR_FEATURES);
        allowed[(ptrdiff_t)(i + 1) * ACTIONS] = partial_allows(partial, i, false);
        allowed[(i + 1) * ACTIONS + 1] = partial_allows(partial, i, true);
    }
    return network_act(network, tape, items, context, NULL, 0);
}

void node_tasks_features(const struct interference *interference, const uint8_t *job_types,
                         const struct node_tasks *tasks, float *row)
{
    const struct resident_job *job = tasks->resident;
    const struct node_load *node = &interference->nodes[tasks->node];
    int32_t fewest = job->profile->fewest_nodes[job->type];
    const float facts[REWARD_FEATURES - MAX_JOB_TYPES - NEIGHBOUR_FEATURES] = {
        (float)tasks->workers / 2,     (float)tasks->param_servers,
        (float)job->profile->gpus / 4, job->nodes > 1,
        job->worker_nodes > fewest,    job->nodes > fewest,
        per_other_gpu(node),
    };
    row[job_types[job->profile->id]] = 1;
    memcpy(row + MAX_JOB_TYPES, facts, sizeof facts);
    neighbor_features(node, job_types, job, row + REWARD_FEATURES - NEIGHBOUR_FEATURES);
}
