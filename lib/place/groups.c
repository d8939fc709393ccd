#include "place/groups.h"

#include <string.h>

static struct free_state state_of(const struct capacity *capacity,
                                  const struct pool_node *pool_node)
{
    const struct node_state *node = &capacity->nodes[pool_node->node];
    struct free_state state = {node->drains ? -1 : node->cpu_milli, node->memory_mb, 0};
    for (struct group_range at = pool_node_groups(capacity, pool_node); at.first < at.end;
         at.first++) {
        const struct gpu_group *row = &capacity->cluster->gpu_groups[at.first];
        const struct group_state *gpu_group = &capacity->gpu_groups[at.first];
        uint64_t whole = (uint64_t)gpu_group->idle << 8 | (uint64_t)row->type << 1 | row->mig;
        state.gpus += scramble(gpu_group->fingerprint + whole);
    }
    return state;
}

static struct group **bucket_of(const struct groups *groups, const struct free_state *state)
{
    uint64_t hash = scramble(state->gpus + (uint64_t)state->cpu_milli) + (uint64_t)state->memory_mb;
    return &groups->buckets[scramble(hash) & (groups->bucket_count - 1)];
}

static bool earlier_first(const struct heap_node *a, const struct heap_node *b, const void *unused)
{
    (void)unused;
    return a < b;
}

static void note_change(struct groups *groups, struct group *group)
{
    group->changed = ++groups->clock;
    list_remove(&group->recent);
    list_append(&groups->recent, &group->recent);
}

static struct group *group_for(struct groups *groups, const struct free_state *state)
{
    struct group **bucket = bucket_of(groups, state), *group;
    for (group = *bucket; group; group = group->next)
        if (!memcmp(&group->state, state, sizeof *state))
            return group;
    group = groups->unused;
    if (group) {
        groups->unused = group->next;
    } else {
        group = &groups->slots[groups->slot_count++];
        list_init(&group->recent);
    }
    group->state = *state;
    group->born = ++groups->clock;
    group->next = *bucket;
    return *bucket = group;
}

void groups_withdraw(struct groups *groups, uint32_t position)
{
    struct group_member *member = &groups->members[position];
    struct group *group = member->group;
    if (!group)
        return;
    if (group->members == &member->in_group)
        note_change(groups, group);
    heap_remove(&group->members, &member->in_group, earlier_first, NULL);
    member->group = NULL;
    if (group->members)
        return;
    struct group **link = bucket_of(groups, &group->state);
    while (*link != group)
        link = &(*link)->next;
    *link = group->next;
    group->next = groups->unused;
    groups->unused = group;
}

void groups_update(struct groups *groups, uint32_t position)
{
    const struct pool_node *pool_node = &groups->pool->pool_nodes[position];
    struct group_member *member = &groups->members[position];
    struct free_state state = state_of(groups->capacity, pool_node);
    if (member->group && !memcmp(&member->group->state, &state, sizeof state))
        return;
    groups_withdraw(groups, position);
    if (pool_node->gpu_group != NO_GROUP && !pool_node->free_share)
        return;
    struct group *group = member->group = group_for(groups, &state);
    heap_insert(&group->members, &member->in_group, earlier_first, NULL);
    if (group->members == &member->in_group)
        note_change(groups, group);
}

struct groups *groups_new(const struct capacity *capacity, const struct pool *pool,
                          struct arena *arena)
{
    struct groups *groups = arena_array(arena, struct groups, 1);
    if (!groups)
        return NULL;
    *groups = (struct groups){
        .capacity = capacity,
        .pool = pool,
        .members = arena_array(arena, struct group_member, pool->node_count),
        .slots = arena_array(arena, struct group, pool->node_count),
        .buckets = arena_array(arena, struct group *, pool->by_room.width),
        .bucket_count = pool->by_room.width,
    };
    if (arena->failed)
        return NULL;
    list_init(&groups->recent);
    /* From the last, so that each heap starts as a chain, whose top is cheap to take. */
    for (uint32_t position = pool->node_count; position--;)
        groups_update(groups, position);
    return groups;
}
