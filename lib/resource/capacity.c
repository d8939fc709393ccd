/* Takes and gives back capacity, keeping the index in step. */
#include "resource/group_span.h"
#include "resource/pools.h"

static void note_change(struct capacity *capacity, struct node_state *state)
{
    state->changed = ++capacity->clock;
    list_remove(&state->recent);
    list_append(&capacity->recent, &state->recent);
}

/* Brings every pool that has the node up to date with it. */
static void reindex(struct capacity *capacity, uint32_t node)
{
    struct node_state *state = &capacity->nodes[node];
    for (uint32_t m = 0; m < state->member_count; m++)
        membership_update(capacity, state, &state->members[m]);
    note_change(capacity, state);
}

static uint64_t gpu_fingerprint(const struct capacity *capacity, uint32_t gpu)
{
    int32_t used = capacity->used[gpu];
    return used && used < WHOLE_GPU ? scramble((uint64_t)used << 8 | capacity->mig_slots[gpu]) : 0;
}

static void reindex_share(struct capacity *capacity, uint32_t gpu)
{
    uint32_t gpu_group = capacity->group_of[gpu];
    const struct node_state *node = &capacity->nodes[capacity->cluster->gpu_groups[gpu_group].node];
    for (const struct membership *at = node->members; at < node->members + node->member_count; at++)
        if (at->pool_node->gpu_group == gpu_group && at->pool->leaf_nodes)
            share_update(capacity, at, gpu);
}

static void book_fraction(struct capacity *capacity, const struct placement *placement, int sign)
{
    uint32_t gpu = placement->gpus[0], gpu_group = capacity->group_of[gpu];
    bool was_idle = !capacity->used[gpu];
    capacity->gpu_groups[gpu_group].fingerprint -= gpu_fingerprint(capacity, gpu);
    int32_t used = capacity->used[gpu] += sign * placement->share;
    capacity->mig_slots[gpu] ^= placement->mig_slots;
    capacity->gpu_groups[gpu_group].fingerprint += gpu_fingerprint(capacity, gpu);
    capacity_mark_idle(capacity, gpu, !used);
    capacity->gpu_groups[gpu_group].idle += !used - was_idle;
    capacity->gpu_groups[gpu_group].free_share -= (int64_t)sign * placement->share;

    reindex_share(capacity, gpu);
    reindex(capacity, capacity->cluster->gpu_groups[gpu_group].node);
}

void capacity_book_gpus(struct capacity *capacity, const struct placement *placement, int sign)
{
    if (!placement->count)
        return;
    if (placement->share < WHOLE_GPU) {
        book_fraction(capacity, placement, sign);
        return;
    }
    const uint32_t *gpu = placement->gpus, *end = gpu + placement->count;
    while (gpu < end) {
        struct group_state *group = &capacity->gpu_groups[capacity->group_of[*gpu]];
        int32_t taken = 0;
        do {
            capacity_mark_idle(capacity, *gpu, sign < 0);
            capacity->used[*gpu] += sign * WHOLE_GPU;
            taken += sign;
        } while (++gpu < end && *gpu >= group->first_gpu && *gpu < group->end_gpu);
        group->idle -= taken;
        group->free_share -= (int64_t)taken * WHOLE_GPU;
        reindex(capacity, group->node);
    }
}

void capacity_book_hosts(struct capacity *capacity, const struct placement *placement,
                         const struct demand *demand, int sign)
{
    if (!demand_needs_hosts(demand))
        return;
    for (struct group_span at = {0}; placement_next_span(capacity, placement, &at);) {
        struct node_state *node = &capacity->nodes[at.node];
        node->cpu_milli -= sign * demand_part(demand, demand->cpu_milli, at.count);
        node->memory_mb -= sign * demand_part(demand, demand->memory_mb, at.count);
        if (demand->exclusive)
            node->memory_mb = sign > 0 ? -1 : capacity->cluster->nodes[at.node].memory_mb;
        for (uint32_t m = 0; m < node->member_count; m++)
            if (node->members[m].pool_node->gpu_group == NO_GROUP)
                membership_update(capacity, node, &node->members[m]);
        note_change(capacity, node);
    }
}

void capacity_book_node(struct capacity *capacity, uint32_t node, int sign)
{
    const struct node *row = &capacity->cluster->nodes[node];
    for (uint32_t b = row->first_group; b < row->first_group + row->gpu_group_count; b++) {
        const struct gpu_group *gpu_group = &capacity->cluster->gpu_groups[b];
        for (uint32_t gpu = gpu_group->first_gpu;
             gpu < gpu_group->first_gpu + (uint32_t)gpu_group->gpus; gpu++) {
            capacity_mark_idle(capacity, gpu, sign < 0);
            capacity->used[gpu] += sign * WHOLE_GPU;
        }
        capacity->gpu_groups[b].idle -= sign * gpu_group->gpus;
        capacity->gpu_groups[b].free_share -= (int64_t)sign * gpu_group->gpus * WHOLE_GPU;
    }
    capacity->nodes[node].cpu_milli -= sign * (row->cpu_milli + 1);
    reindex(capacity, node);
}

void capacity_drain_node(struct capacity *capacity, uint32_t node, int sign)
{
    const struct node *row = &capacity->cluster->nodes[node];
    capacity->nodes[node].drains += sign;
    capacity->drains += sign;
    for (uint32_t g = row->first_group; g < row->first_group + row->gpu_group_count; g++) {
        const struct gpu_group *gpu_group = &capacity->cluster->gpu_groups[g];
        for (uint32_t i = 0; i < (uint32_t)gpu_group->gpus; i++)
            if (capacity->used[gpu_group->first_gpu + i] % WHOLE_GPU)
                reindex_share(capacity, gpu_group->first_gpu + i);
    }
    reindex(capacity, node);
}

bool capacity_is_draining(const struct capacity *capacity, const struct placement *placement)
{
    for (struct group_span at = {0};
         capacity->drains && placement_next_span(capacity, placement, &at);)
        if (capacity->nodes[at.node].drains)
            return true;
    return false;
}

bool capacity_gpus_free(const struct capacity *capacity, const struct placement *placement)
{
    for (int32_t i = 0; i < placement->count; i++) {
        uint32_t gpu = placement->gpus[i];
        if (placement->share == WHOLE_GPU ? !(capacity->idle_bits[gpu / 64] >> gpu % 64 & 1)
                                          : capacity->used[gpu] + placement->share > WHOLE_GPU ||
                                                capacity->mig_slots[gpu] & placement->mig_slots)
            return false;
    }
    return true;
}

bool capacity_node_is_idle(const struct capacity *capacity, uint32_t node)
{
    const struct node *row = &capacity->cluster->nodes[node];
    for (uint32_t g = row->first_group; g < row->first_group + row->gpu_group_count; g++)
        if (capacity->gpu_groups[g].idle < capacity->cluster->gpu_groups[g].gpus)
            return false;
    return capacity->nodes[node].cpu_milli == row->cpu_milli &&
           capacity->nodes[node].memory_mb == row->memory_mb;
}

/* The spans of a job that has several types on one node follow one another. */
bool capacity_hosts_free(const struct capacity *capacity, const struct placement *placement,
                         const struct demand *demand)
{
    uint32_t node = NO_NAME;
    int64_t cpu_milli = 0, memory_mb = 0;
    for (struct group_span at = {0}; placement_next_span(capacity, placement, &at);) {
        if (at.node != node) {
            node = at.node;
            cpu_milli = capacity->nodes[node].cpu_milli;
            memory_mb = capacity->nodes[node].memory_mb;
        }
        cpu_milli -= demand_part(demand, demand->cpu_milli, at.count);
        memory_mb -= demand_part(demand, demand->memory_mb, at.count);
        if (cpu_milli < 0 || memory_mb < 0 ||
            (demand->exclusive && !capacity_node_is_idle(capacity, node)) ||
            !node_in_partition(&capacity->cluster->nodes[node], demand->partition))
            return false;
    }
    return true;
}

int32_t capacity_gpus_within(const struct capacity *capacity, const struct placement *placement,
                             uint32_t partition)
{
    int32_t gpus = 0;
    for (struct group_span at = {0}; placement_next_span(capacity, placement, &at);)
        if (node_in_partition(&capacity->cluster->nodes[at.node], partition))
            gpus += at.count;
    return gpus;
}

/* The first word of idle_bits at or after `from` that is not 0, or NO_GPU. */
static uint32_t next_idle_word(const struct capacity *capacity, uint32_t from)
{
    uint32_t last = (uint32_t)capacity->cluster->gpus / 64 / 64;
    uint64_t wanted = bits_from((int)(from % 64));
    for (uint32_t at = from / 64; at <= last; at++, wanted = UINT64_MAX)
        if (capacity->idle_words[at] & wanted)
            return at * 64 + (uint32_t)lowest_bit(capacity->idle_words[at] & wanted);
    return NO_GPU;
}

uint32_t capacity_next_idle(const struct capacity *capacity, uint32_t from)
{
    uint32_t word = from / 64;
    uint64_t bits = capacity->idle_bits[word] & bits_from((int)(from % 64));
    if (!bits) {
        word = next_idle_word(capacity, word + 1);
        if (word == NO_GPU)
            return NO_GPU;
        bits = capacity->idle_bits[word];
    }
    return word * 64 + (uint32_t)lowest_bit(bits);
}
