#include "place/node_classes.h"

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

static uint32_t hash_of(const struct free_state *state)
{
    uint64_t hash = scramble(state->gpus + (uint64_t)state->cpu_milli) + (uint64_t)state->memory_mb;
    return (uint32_t)scramble(hash);
}

struct sought_state {
    const struct node_class *slots;
    const struct free_state *state;
};

static bool has_state(const void *sought, uint32_t slot)
{
    const struct sought_state *key = sought;
    return !memcmp(&key->slots[slot].state, key->state, sizeof *key->state);
}

static struct hash_slot *find_state(const struct node_classes *classes,
                                    const struct free_state *state, uint32_t hash)
{
    return hash_index_find(&classes->by_state, hash, has_state,
                           &(struct sought_state){classes->slots, state});
}

static bool earlier_first(const struct heap_node *a, const struct heap_node *b, const void *unused)
{
    (void)unused;
    return a < b;
}

static void note_change(struct node_classes *classes, struct node_class *class)
{
    class->changed = ++classes->clock;
    list_remove(&class->recent);
    list_append(&classes->recent, &class->recent);
}

static struct node_class *class_for(struct node_classes *classes, const struct free_state *state)
{
    uint32_t hash = hash_of(state);
    struct hash_slot *entry = find_state(classes, state, hash);
    if (entry->item_plus_1)
        return &classes->slots[entry->item_plus_1 - 1];
    struct node_class *class = classes->unused;
    if (class) {
        classes->unused = class->next_unused;
    } else {
        class = &classes->slots[classes->slot_count++];
        list_init(&class->recent);
    }
    class->state = *state;
    class->born = ++classes->clock;
    *entry = (struct hash_slot){(uint32_t)(class - classes->slots) + 1, hash};
    return class;
}

void node_classes_withdraw(struct node_classes *classes, uint32_t position)
{
    struct node_class_member *member = &classes->members[position];
    struct node_class *class = member->class;
    if (!class)
        return;
    if (class->members == &member->in_class)
        note_change(classes, class);
    heap_remove(&class->members, &member->in_class, earlier_first, NULL);
    member->class = NULL;
    if (class->members)
        return;
    hash_index_remove(&classes->by_state,
                      find_state(classes, &class->state, hash_of(&class->state)));
    class->next_unused = classes->unused;
    classes->unused = class;
}

void node_classes_update(struct node_classes *classes, uint32_t position)
{
    const struct pool_node *pool_node = &classes->pool->pool_nodes[position];
    struct node_class_member *member = &classes->members[position];
    struct free_state state = state_of(classes->capacity, pool_node);
    if (member->class && !memcmp(&member->class->state, &state, sizeof state))
        return;
    node_classes_withdraw(classes, position);
    if (pool_node->gpu_group != NO_GROUP && !pool_node->free_share)
        return;
    struct node_class *class = member->class = class_for(classes, &state);
    heap_insert(&class->members, &member->in_class, earlier_first, NULL);
    if (class->members == &member->in_class)
        note_change(classes, class);
}

struct node_classes *node_classes_new(const struct capacity *capacity, const struct pool *pool,
                                      struct arena *arena)
{
    struct node_classes *classes = arena_array(arena, struct node_classes, 1);
    if (!classes)
        return NULL;
    size_t hash_slots = 2 * (size_t)pool->node_count + 1;
    *classes = (struct node_classes){
        .capacity = capacity,
        .pool = pool,
        .members = arena_array(arena, struct node_class_member, pool->node_count),
        .slots = arena_array(arena, struct node_class, pool->node_count),
        .by_state = {arena_array(arena, struct hash_slot, hash_slots), hash_slots},
    };
    if (arena->failed)
        return NULL;
    list_init(&classes->recent);
    /* From the last, so that each heap starts as a chain, whose top is cheap to take. */
    for (uint32_t position = pool->node_count; position--;)
        node_classes_update(classes, position);
    return classes;
}
