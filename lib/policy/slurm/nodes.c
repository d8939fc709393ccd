/* The policy's own books of what is free on each node. Unlike the scheduler's, they can cheaply be
 * wound forward and back, to see what would fit once some jobs are gone. */
#include "policy/slurm/nodes.h"
#include "policy/slurm/queue.h"

#include "resource/group_span.h"

#include <string.h>

static void refresh_up(struct slurm *slurm)
{
    for (uint32_t n = 0; n < slurm->cluster->node_count; n++)
        node_set_put(slurm->up, n,
                     slurm->capacity->nodes[n].cpu_milli >= 0 && !slurm->capacity->nodes[n].drains);
    slurm->up_is_stale = false;
}

void slurm_allowed_nodes(const struct slurm *slurm, const struct slurm_entry *entry,
                         node_word *nodes)
{
    const node_word *allowed = entry->job->allowed;
    for (size_t word = 0; word < slurm->words; word++)
        nodes[word] = entry->partition->nodes[word] & (allowed ? allowed[word] : UINT64_MAX);
}

bool slurm_usable_nodes(struct slurm *slurm, const struct slurm_entry *entry, usec start,
                        node_word *nodes)
{
    const struct slurm_job *job = entry->job;
    if (slurm->up_is_stale)
        refresh_up(slurm);
    for (size_t word = 0; word < slurm->words; word++)
        nodes[word] = entry->partition->nodes[word] & slurm->up[word] &
                      (job->allowed ? job->allowed[word] : UINT64_MAX);
    return slurm->reserved.first && reserved_nodes_drop(&slurm->reserved, &job->rights, slurm->now,
                                                        start, start + entry->limit, nodes);
}

static int32_t largest_rest(const struct slurm *slurm, uint32_t gpu_group)
{
    const struct gpu_group *row = &slurm->cluster->gpu_groups[gpu_group];
    const int32_t *used = slurm->used_share + row->first_gpu;
    int32_t least = WHOLE_GPU;
    for (int32_t i = 0; i < row->gpus; i++)
        least = used[i] && used[i] < least ? used[i] : least;
    return WHOLE_GPU - least;
}

void slurm_note_free_gpus(struct slurm *slurm, uint32_t n)
{
    const struct slurm_node *node = &slurm->nodes[n];
    bool any_free = false;
    for (uint32_t g = node->first_group; g < node->first_group + node->group_count; g++) {
        struct slurm_group *group = &slurm->groups[g];
        group->free_share =
            group->idle_share || !group->fractions ? group->idle_share : largest_rest(slurm, g);
        any_free |= group->free_share > 0;
    }
    node_set_put(slurm->with_free_gpus, n, any_free);
}

void slurm_suppose_gone(struct slurm *slurm, const struct slurm_job *job, int sign)
{
    const struct job_part *end = job->selection.parts + job->selection.count;
    for (const struct job_part *part = job->selection.parts; part < end; part++) {
        struct slurm_node *node = &slurm->nodes[part->node];
        node->cpu_milli += sign * part->cpu_milli;
        node->memory_mb += sign * part->memory_mb;
        node->jobs -= sign;
        node->exclusive_jobs -= sign * job->holds_whole_nodes;
        if (part->gpu_group == NO_GROUP)
            continue;
        slurm_suppose_gpus_gone(slurm, part->gpu_group, part->shared_gpu, part->gpu_share, sign);
        slurm_note_free_gpus(slurm, part->node);
    }
}

/* The order of slurm.running. */
static bool ends_before(const struct slurm_job *a, const struct slurm_job *b)
{
    return a->expected_end != b->expected_end ? a->expected_end < b->expected_end
                                              : a->job->submit_order < b->job->submit_order;
}

/* The first position whose job is not expected to end before this one. */
static size_t running_position(const struct slurm *slurm, const struct slurm_job *job)
{
    size_t low = 0;
    for (size_t high = slurm->running_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ends_before(slurm->running[middle], job))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void list_running(struct slurm *slurm, struct slurm_job *job)
{
    struct slurm_job **at = &slurm->running[running_position(slurm, job)];
    memmove(at + 1, at, (size_t)(slurm->running + slurm->running_count++ - at) * sizeof *at);
    *at = job;
    slurm->running_parts += job->selection.count;
    slurm->release_count = 0;
    slurm->tested_holds = slurm->reach_holds = false;
}

static void unlist_running(struct slurm *slurm, struct slurm_job *job)
{
    struct slurm_job **at = &slurm->running[running_position(slurm, job)];
    memmove(at, at + 1, (size_t)(slurm->running + --slurm->running_count - at) * sizeof *at);
    slurm->running_parts -= job->selection.count;
    slurm->release_count = 0;
    slurm->tested_holds = slurm->reach_holds = false;
}

void slurm_set_expected_end(struct slurm *slurm, struct slurm_job *job, usec end)
{
    unlist_running(slurm, job);
    job->expected_end = end;
    list_running(slurm, job);
}

static int32_t on_chosen_group(void *context, uint32_t node, uint32_t gpu_group)
{
    (void)node;
    return gpu_group == ((const struct job_part *)context)->gpu_group;
}

/* False if the scheduler has fewer idle GPUs there than our books show. */
static bool add_idle_gpus(const struct slurm *slurm, const struct job_part *part,
                          struct placement *placement)
{
    uint32_t gpu = slurm->cluster->gpu_groups[part->gpu_group].first_gpu;
    if (slurm->capacity->gpu_groups[part->gpu_group].idle < part->units)
        return false;
    for (int32_t i = 0; i < part->units; i++, gpu++)
        placement->gpus[placement->count++] = gpu = capacity_next_idle(slurm->capacity, gpu);
    return true;
}

/* Slurm puts shards on the first GPU that has room for them, even if that one is idle. */
static bool add_shared_gpu(const struct slurm *slurm, const struct job_part *part,
                           struct placement *placement)
{
    const struct gpu_group *row = &slurm->cluster->gpu_groups[part->gpu_group];
    for (uint32_t gpu = row->first_gpu; gpu < row->first_gpu + (uint32_t)row->gpus; gpu++)
        if (slurm->capacity->used[gpu] + part->gpu_share <= WHOLE_GPU) {
            placement->gpus[placement->count++] = gpu;
            return true;
        }
    return false;
}

/* A job on GPUs of several types counts as running on the slowest, which must be one that it may
 * span the others with. NO_TYPE if there is none. */
static int running_type(const struct job_profile *profile, type_set types)
{
    for (type_set rest = types & profile->demand.types; rest; rest &= rest - 1)
        if (!(types & ~type_bit(lowest_bit(rest)) & ~profile_span_with(profile, lowest_bit(rest))))
            return lowest_bit(rest);
    return NO_TYPE;
}

static bool stage(struct slurm *slurm, struct job *job)
{
    const struct node_choice *chosen = &slurm->chosen;
    const struct demand *demand = &job->profile->demand;
    if (!arena_reserve(slurm->arena, slurm->gpus, slurm->gpu_capacity,
                       (size_t)demand->gpus + chosen->count))
        return false;
    struct placement placement = {slurm->gpus, .node = chosen->parts->node,
                                  .node_count = (int32_t)chosen->count, .share = demand->share};
    type_set types = 0;
    for (size_t i = 0; i < chosen->count; i++) {
        struct job_part *part = &chosen->parts[i];
        if (!demand->gpus) {
            placement.gpus[i] = part->node;
            continue;
        }
        const struct gpu_group *row = &slurm->cluster->gpu_groups[part->gpu_group];
        if (demand->share < WHOLE_GPU && row->mig)
            return sched_assign_where(slurm->sched, job, row->type, on_chosen_group, part);
        types |= type_bit(row->type);
        if (!(demand->share < WHOLE_GPU ? add_shared_gpu : add_idle_gpus)(slurm, part, &placement))
            return false;
    }
    return sched_assign_at(slurm->sched, job, running_type(job->profile, types), &placement);
}

static int32_t on_usable_node(void *context, uint32_t node, uint32_t gpu_group)
{
    const struct slurm *slurm = context;
    (void)gpu_group;
    return node_set_has(slurm->usable, node) && !slurm->nodes[node].exclusive_jobs ? INT32_MAX : 0;
}

static int32_t on_empty_node(void *context, uint32_t node, uint32_t gpu_group)
{
    const struct slurm *slurm = context;
    return slurm->nodes[node].jobs ? 0 : on_usable_node(context, node, gpu_group);
}

/* The scheduler may refuse Slurm's choice, for a limit on one GPU type, a power cap or a placer's
 * own rules. The placer then chooses among the usable nodes. */
static bool stage_elsewhere(struct slurm *slurm, const struct slurm_entry *entry)
{
    struct job *job = entry->job->job;
    type_set rest = job->profile->demand.types;
    node_limit *limit = slurm_wants_whole_nodes(slurm, entry) ? on_empty_node : on_usable_node;
    do {
        if (!sched_assign_where(slurm->sched, job, rest ? lowest_bit(rest) : NO_TYPE, limit, slurm))
            continue;
        slurm->chosen.count = 0;
        for (struct group_span at = {0};
             placement_next_span(slurm->capacity, sched_staged_placement(job), &at);)
            slurm_choose_part(slurm, entry->job->demand, at.node,
                              at.count ? at.gpu_group : NO_GROUP, at.count);
        if (slurm_could_have_chosen(slurm, entry))
            return true;
        sched_release(slurm->sched, job);
    } while ((rest &= rest - 1));
    return false;
}

/* 0 for none. Without a site, an estimate is only an estimate, as under the other policies. */
static usec run_limit(const struct slurm *slurm, const struct slurm_entry *entry)
{
    usec extra = site_over_time_limit(slurm->settings, entry->partition->rules);
    return !slurm->workload->site || entry->limit >= NO_TIME_LIMIT || extra == TIME_NEVER
               ? 0
               : entry->limit + extra + TIME_LIMIT_PERIOD;
}

bool slurm_keep_chosen(struct slurm *slurm, const struct slurm_entry *entry)
{
    size_t bytes = slurm->chosen.count * sizeof(struct job_part);
    struct job_part *parts = mem_alloc(bytes);
    if (!parts) {
        slurm->arena->failed = true;
        return false;
    }
    entry->job->selection =
        (struct node_choice){memcpy(parts, slurm->chosen.parts, bytes), slurm->chosen.count};
    entry->job->holds_whole_nodes = slurm_wants_whole_nodes(slurm, entry);
    return true;
}

void slurm_drop_selection(struct slurm_job *job)
{
    mem_free(job->selection.parts);
    job->selection = (struct node_choice){0};
}

bool slurm_start(struct slurm *slurm, const struct slurm_entry *entry)
{
    struct slurm_job *job = entry->job;
    if (!arena_reserve(slurm->arena, slurm->running, slurm->running_capacity,
                       slurm->running_count + 1) ||
        !arena_reserve(slurm->arena, slurm->started, slurm->started_capacity,
                       slurm->started_count + 1) ||
        !(stage(slurm, job->job) || stage_elsewhere(slurm, entry)) ||
        !slurm_keep_chosen(slurm, entry))
        return false;
    struct job_part *parts = job->selection.parts;
    if (job->demand->share < WHOLE_GPU && !slurm->cluster->gpu_groups[parts->gpu_group].mig)
        parts->shared_gpu = sched_staged_placement(job->job)->gpus[0];
    job->state = SLURM_RUNNING;
    job->partition = entry->partition;
    job->priority = entry->priority;
    job->limit = entry->limit;
    job->started = slurm->now;
    job->expected_end = slurm->now + entry->limit;
    if (job->array)
        job->array->running++;
    if (job->entries)
        slurm->started[slurm->started_count++] = job;
    sched_limit_run(job->job, run_limit(slurm, entry));
    slurm_await_end_of_exemption(slurm, job);
    list_running(slurm, job);
    slurm_suppose_gone(slurm, job, -1);
    slurm_bill(slurm, job, 1);
    return true;
}

void slurm_vacate(struct slurm *slurm, struct slurm_job *job)
{
    slurm_bill(slurm, job, -1);
    slurm_suppose_gone(slurm, job, 1);
    unlist_running(slurm, job);
    if (job->array)
        job->array->running--;
    slurm_drop_selection(job);
    job->state = SLURM_HELD;
    job->in_grace = false;
}
