/* What the running jobs will leave free on each node, if they end at their time limits. It gives
 * bounds that spare most tries of a will-run test. A node's GPU types are summed, and exclusive
 * jobs count as any others. */
#include "policy/slurm/future.h"
#include "policy/slurm/nodes.h"

#include "base/time_search.h"

#include <string.h>

/* Of 8 bits. */
static size_t hash_of(uint64_t value)
{
    return (size_t)(value * 0x9e3779b97f4a7c15 >> 56);
}

/* The most that a job could get on the node, after a part has left it with `before` free. */
static int64_t share_after(struct slurm *slurm, const struct job_part *part, int64_t before)
{
    if (part->shared_gpu == NO_GPU)
        return before + part->gpu_share;
    int64_t rest = WHOLE_GPU - (slurm->still_used[part->shared_gpu] -= (int32_t)part->gpu_share);
    return rest == WHOLE_GPU ? before + rest : before > rest ? before : rest;
}

/* Appends what is free on the part's node once the part is gone too. */
static void add_release(struct slurm *slurm, struct slurm_job *job, const struct job_part *part)
{
    uint32_t *last = &slurm->nodes[part->node].last_release;
    struct release *before = &slurm->releases[*last];
    before->next = *last = (uint32_t)slurm->release_count;
    slurm->releases[slurm->release_count++] =
        (struct release){job->expected_end,
                         before->cpu_milli + part->cpu_milli,
                         before->memory_mb + part->memory_mb,
                         share_after(slurm, part, before->gpu_share),
                         part->node,
                         NO_RELEASE,
                         part->gpu_group,
                         part->shared_gpu,
                         part->shared_gpu == NO_GPU ? 0 : (int32_t)part->gpu_share,
                         job->holds_whole_nodes,
                         job};
}

static bool list_releases(struct slurm *slurm)
{
    size_t count = slurm->cluster->node_count;
    if (!arena_reserve(slurm->arena, slurm->releases, slurm->release_capacity,
                       count + slurm->running_parts + 1))
        return false;
    for (uint32_t n = 0; n < count; n++) {
        struct slurm_node *node = &slurm->nodes[n];
        int64_t share = 0;
        for (uint32_t g = node->first_group; g < node->first_group + node->group_count; g++) {
            const struct gpu_group *row = &slurm->cluster->gpu_groups[g];
            share += slurm->groups[g].free_share;
            if (slurm->groups[g].fractions)
                memcpy(slurm->still_used + row->first_gpu, slurm->used_share + row->first_gpu,
                       (size_t)row->gpus * sizeof *slurm->still_used);
        }
        slurm->releases[n] = (struct release){
            -TIME_NEVER, node->cpu_milli, node->memory_mb, share, n, .next = NO_RELEASE};
        node->last_release = node->wound_to = n;
    }
    slurm->release_count = count;
    for (size_t i = 0; i < slurm->running_count; i++) {
        struct slurm_job **job = &slurm->running[i];
        /* Their memory is seldom in the cache. */
        if (i + 16 < slurm->running_count) {
            __builtin_prefetch(&job[16]->selection);
            __builtin_prefetch(job[8]->selection.parts);
        }
        for (size_t p = 0; p < (*job)->selection.count; p++)
            add_release(slurm, *job, &(*job)->selection.parts[p]);
    }
    slurm->releases[slurm->release_count] = (struct release){.time = TIME_NEVER};
    for (size_t i = 0; i < COUNT_OF(slurm->orders); i++)
        slurm->orders[i].amount = -1;
    return true;
}

static bool begin_order(struct slurm *slurm, struct room_order *order)
{
    size_t count = slurm->cluster->node_count;
    if (!order->nodes) {
        order->nodes = arena_array(slurm->arena, uint32_t, count);
        order->times = arena_array(slurm->arena, usec, count);
        order->leading = arena_array(slurm->arena, node_word, slurm->words);
        order->listed = arena_array(slurm->arena, node_word, slurm->words);
    }
    if (slurm->arena->failed)
        return false;
    memset(order->listed, 0, slurm->words * sizeof *order->listed);
    memset(order->leading, 0, slurm->words * sizeof *order->leading);
    order->count = order->leading_count = order->releases_seen = 0;
    return true;
}

/* What a node must have free to offer anything. Fractions are rounded down, so that jobs share few
 * orders. */
static int64_t least_amount(const struct demand *demand)
{
    const int64_t step = WHOLE_GPU / 8;
    if (!demand->gpus)
        return demand_part(demand, demand->cpu_milli, 0);
    if (demand->share < step)
        return 1;
    return (demand->nodes ? demand->gpus_per_node : 1) * (demand->share / step * step);
}

bool slurm_look_ahead(struct slurm *slurm, const struct slurm_entry *entry)
{
    slurm->order = NULL;
    if (!slurm->release_count && !list_releases(slurm))
        return false;
    if (slurm_may_preempt_any(slurm, entry))
        return true;
    type_set types = slurm_all_types(entry->job);
    int64_t amount = least_amount(entry->job->demand);
    struct room_order *order = slurm->order =
        &slurm->orders[hash_of((uint64_t)amount + types) % COUNT_OF(slurm->orders)];
    if (order->types == types && order->amount == amount)
        return true;
    order->types = types;
    order->amount = amount;
    return begin_order(slurm, order);
}

size_t slurm_release_after(struct slurm *slurm, usec time)
{
    uint32_t *at = &slurm->positions[hash_of((uint64_t)time) % COUNT_OF(slurm->positions)];
    const struct release *releases = slurm->releases;
    if (!*at || *at > slurm->release_count || releases[*at - 1].time > time ||
        releases[*at].time <= time)
        *at = (uint32_t)items_up_to(releases, slurm->release_count, time, time);
    return *at;
}

static void extend_order(const struct slurm *slurm, struct room_order *order, usec time)
{
    const struct release *at = slurm->releases + order->releases_seen;
    for (; at->time <= time; at++) {
        if ((order->types ? at->gpu_share : at->cpu_milli) < order->amount ||
            node_set_has(order->listed, at->node) ||
            (order->types && !(slurm->nodes[at->node].types & order->types)))
            continue;
        node_set_put(order->listed, at->node, true);
        order->nodes[order->count] = at->node;
        order->times[order->count++] = at->time;
    }
    order->releases_seen = (size_t)(at - slurm->releases);
}

const node_word *slurm_nodes_with_room(struct slurm *slurm, usec time)
{
    struct room_order *order = slurm->order;
    if (!order)
        return slurm->partitions[slurm->cluster->partitions.count].nodes;
    if (slurm->releases[order->releases_seen].time <= time)
        extend_order(slurm, order, time);
    size_t count = order->leading_count;
    for (; count < order->count && order->times[count] <= time; count++)
        node_set_put(order->leading, order->nodes[count], true);
    while (count && order->times[count - 1] > time)
        node_set_put(order->leading, order->nodes[--count], false);
    order->leading_count = count;
    return order->leading;
}

/* Whether those of the nodes that have one of the types offer enough by the time. */
static bool offers_suffice(const struct slurm *slurm, const struct slurm_job *job,
                           const node_word *nodes, type_set types, usec time)
{
    const struct release *releases = slurm->releases;
    int32_t missing = slurm_need(job);
    for (size_t word = 0; word < slurm->words; word++)
        for (node_word rest = nodes[word] & slurm->order->leading[word]; rest; rest &= rest - 1) {
            const struct release *at = &releases[node_of_word(word, rest)];
            if (types && !(slurm->nodes[at->node].types & types))
                continue;
            while (at->next != NO_RELEASE && releases[at->next].time <= time)
                at = &releases[at->next];
            missing -= slurm_offer_of(job->demand, at->cpu_milli, at->memory_mb, at->gpu_share);
            if (missing <= 0)
                return true;
        }
    return false;
}

bool slurm_may_fit_by(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes,
                      usec time)
{
    if (!slurm->order)
        return slurm_fits_empty(slurm, entry, nodes);
    const node_word *with_room = slurm_nodes_with_room(slurm, time);
    node_word any = 0;
    for (size_t word = 0; word < slurm->words; word++)
        any |= nodes[word] & with_room[word];
    if (!any)
        return false;
    type_set rest = slurm_all_types(entry->job);
    do
        if (offers_suffice(slurm, entry->job, nodes, slurm_next_types(entry->job, &rest), time))
            return true;
    while (rest);
    return false;
}
