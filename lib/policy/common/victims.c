#include "policy/common/victims.h"

#include "policy/room_bounds.h"

static struct victim_entry *entry_of(const struct heap_node *node)
{
    return container_of(node, struct victim_entry, in_group);
}

static bool worst_first(const struct heap_node *a, const struct heap_node *b, const void *now)
{
    return pending_key_before(&entry_of(b)->pending, &entry_of(a)->pending, *(const usec *)now);
}

bool victims_init(struct victims *victims, const struct policy_setup *setup)
{
    const struct cluster *cluster = setup->workload->cluster;
    *victims = (struct victims){setup->sched, setup->arena,
                                .pools_per_partition = (size_t)cluster->type_count + 1,
                                .has_partitions = cluster->partitions.count};
    size_t count = (cluster->partitions.count + 1) * victims->pools_per_partition;
    if (!(victims->pools = arena_array(setup->arena, struct victim_pool, count)))
        return fail_memory(setup->diag);
    for (size_t p = 0; p < count; p++) {
        list_init(&victims->pools[p].drifting);
        victims->pools[p].steady.pool = &victims->pools[p];
    }
    return true;
}

void victims_free(struct victims *victims)
{
    intern_table_free(&victims->group_ids);
}

static struct victim_group *drifting_group(struct victims *victims, struct victim_pool *pool,
                                           struct victim_entry *entry)
{
    double drift = entry->pending.key.drift;
    if (entry->last_group && entry->last_group->pool == pool && entry->last_group->drift == drift)
        return entry->last_group;
    struct {
        int64_t pool;
        double drift;
    } key = {pool - victims->pools, drift};
    size_t known = victims->group_ids.count;
    if (!arena_reserve(victims->arena, victims->groups, victims->group_capacity, known + 1))
        return NULL;
    uint32_t id = intern(&victims->group_ids, &key, sizeof key);
    if (id == known && (victims->groups[id] = arena_array(victims->arena, struct victim_group, 1)))
        *victims->groups[id] = (struct victim_group){.pool = pool, .drift = drift};
    return entry->last_group = id == NO_NAME ? NULL : victims->groups[id];
}

bool victims_add(struct victims *victims, struct victim_entry *entry)
{
    const struct job *job = entry->pending.job;
    struct victim_pool *pool = victims_pool(victims, job, job->type);
    double drift = entry->pending.key.drift;
    struct victim_group *group = drift == 0 ? &pool->steady : drifting_group(victims, pool, entry);
    if (!group)
        return false;
    if (!group->jobs && drift != 0)
        list_append(&pool->drifting, &group->link);
    usec now = sched_now(victims->sched);
    heap_insert(&group->jobs, &entry->in_group, worst_first, &now);
    entry->group = group;
    if (pool->worst && pool->worst_at == now &&
        worst_first(&entry->in_group, &pool->worst->in_group, &now))
        pool->worst = entry;
    return true;
}

void victims_remove(struct victims *victims, struct victim_entry *entry)
{
    struct victim_group *group = entry->group;
    if (!group)
        return;
    usec now = sched_now(victims->sched);
    heap_remove(&group->jobs, &entry->in_group, worst_first, &now);
    if (!group->jobs && entry->pending.key.drift != 0)
        list_remove(&group->link);
    if (group->pool->worst == entry)
        group->pool->worst = NULL;
    entry->group = NULL;
}

struct victim_entry *victims_worst(const struct victims *victims, struct victim_pool *pool)
{
    usec now = sched_now(victims->sched);
    if (pool->worst && pool->worst_at == now)
        return pool->worst;
    struct heap_node *worst = pool->steady.jobs;
    list_for_each (link, &pool->drifting) {
        struct heap_node *head = container_of(link, struct victim_group, link)->jobs;
        if (!worst || worst_first(head, worst, &now))
            worst = head;
    }
    pool->worst_at = now;
    return pool->worst = worst ? entry_of(worst) : NULL;
}

/* Adds the group's jobs that are behind the claimant to the tally, until that shows room. They are
 * the top of its heap. */
static bool tally_group(const struct victims *victims, const struct victim_group *group,
                        const struct pending_entry *claimant)
{
    usec now = sched_now(victims->sched);
    for (const struct heap_node *node = group->jobs; node;) {
        const struct pending_entry *victim = &entry_of(node)->pending;
        bool behind = pending_key_before(claimant, victim, now);
        if (behind && sched_tally_add(victims->sched, victim->job))
            return true;
        node = heap_walk(group->jobs, node, behind);
    }
    return false;
}

/* Adds a limit, and drops those that it implies. If there are too many, a neighbour is lost. */
static void add_limit(struct victims *victims, struct victim_pool *pool,
                      const struct pending_entry *from, int64_t room)
{
    if (!pool->limits &&
        !(pool->limits = arena_array(victims->arena, struct room_limit, ROOM_LIMITS)))
        return;
    usec now = sched_now(victims->sched);
    victims->epoch += !victims->has_limits;
    size_t count = pool->limits_in == victims->epoch ? pool->limit_count : 0, at = 0;
    while (at < count && at < ROOM_LIMITS - 1 &&
           pending_key_before(&pool->limits[at].from, from, now))
        at++;
    size_t rest = at;
    while (rest < count && (pool->limits[rest].room >= room || at + 1 + count - rest > ROOM_LIMITS))
        rest++;
    memmove(&pool->limits[at + 1], &pool->limits[rest], (count - rest) * sizeof *pool->limits);
    pool->limits[at] = (struct room_limit){*from, room};
    pool->limit_count = at + 1 + count - rest;
    pool->limits_in = victims->epoch;
    victims->has_limits = true;
}

void victims_freed(struct victims *victims, const struct pending_entry *entry)
{
    const struct job *job = entry->job;
    /* Partitions may share nodes, and a job that spans types leaves GPUs in other pools. */
    if (victims->has_partitions || job->profile->demand.span_types) {
        victims->has_limits = false;
        return;
    }
    struct victim_pool *pool = victims_pool(victims, job, job->type);
    while (pool->limit_count && !pending_key_before(&pool->limits[pool->limit_count - 1].from,
                                                    entry, sched_now(victims->sched)))
        pool->limit_count--;
}

static inline bool is_beyond_limits(const struct victims *victims, const struct victim_pool *pool,
                                    const struct pending_entry *claimant, int64_t share)
{
    if (pool->limits_in != victims->epoch)
        return false;
    for (size_t i = 0; i < pool->limit_count; i++)
        if (pool->limits[i].room < share)
            return !pending_key_before(claimant, &pool->limits[i].from, sched_now(victims->sched));
    return false;
}

type_set victims_types_within_limits(const struct victims *victims,
                                     const struct pending_entry *first, type_set types,
                                     int64_t share)
{
    const struct demand *demand = &first->job->profile->demand;
    const struct victim_pool *pools = victims_pools(victims, demand->partition);
    for (type_set rest = demand->span_types ? 0 : types; rest; rest &= rest - 1)
        if (is_beyond_limits(victims, &pools[lowest_bit(rest)], first, share))
            types &= ~type_bit(lowest_bit(rest));
    return types;
}

bool victims_may_make_room(struct victims *victims, const struct pending_entry *claimant, int type)
{
    const struct demand *demand = &claimant->job->profile->demand;
    struct victim_pool *pool = victims_pool(victims, claimant->job, type);
    if (victims->has_limits && !demand->span_types &&
        is_beyond_limits(victims, pool, claimant, demand_share(demand)))
        return false;
    if (!sched_tally_begin(victims->sched, claimant->job, type) ||
        tally_group(victims, &pool->steady, claimant))
        return true;
    list_for_each (link, &pool->drifting)
        if (tally_group(victims, container_of(link, struct victim_group, link), claimant))
            return true;
    int64_t room = sched_tally_room(victims->sched);
    if (victims->in_pass && room != INT64_MAX)
        add_limit(victims, pool, claimant, room);
    return false;
}
