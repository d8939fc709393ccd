#include "policy/common/victims.h"

static struct victim_entry *entry_of(const struct heap_node *node)
{
    return container_of(node, struct victim_entry, in_group);
}

bool victims_init(struct victims *victims, const struct policy_setup *setup)
{
    const struct cluster *cluster = setup->workload->cluster;
    *victims = (struct victims){setup->sched, setup->arena,
                                .pools_per_partition = (size_t)cluster->type_count + 1};
    list_init(&victims->spanning);
    size_t count = (cluster->partitions.count + 1) * victims->pools_per_partition;
    if (!(victims->pools = arena_array(setup->arena, struct victim_pool, count)))
        return fail_memory(setup->diag);
    for (size_t p = 0; p < count; p++) {
        list_init(&victims->pools[p].others);
        victims->pools[p].steady.pool = &victims->pools[p];
    }
    return true;
}

void victims_free(struct victims *victims)
{
    intern_table_free(&victims->group_ids);
}

static struct victim_group *other_group(struct victims *victims, struct victim_pool *pool,
                                        struct victim_entry *entry, type_set spanned)
{
    double drift = entry->pending.key.drift;
    if (entry->last_group && entry->last_group->pool == pool && entry->last_group->drift == drift &&
        entry->last_group->spanned == spanned)
        return entry->last_group;
    struct {
        int64_t pool;
        double drift;
        type_set spanned;
    } key = {pool - victims->pools, drift, spanned};
    size_t known = victims->group_ids.count;
    if (!arena_reserve(victims->arena, victims->groups, victims->group_capacity, known + 1))
        return NULL;
    uint32_t id = intern(&victims->group_ids, &key, sizeof key);
    if (id == known && (victims->groups[id] = arena_array(victims->arena, struct victim_group, 1)))
        *victims->groups[id] =
            (struct victim_group){.pool = pool, .drift = drift, .spanned = spanned};
    return entry->last_group = id == NO_NAME ? NULL : victims->groups[id];
}

bool victims_add(struct victims *victims, struct victim_entry *entry)
{
    const struct job *job = entry->pending.job;
    struct victim_pool *pool = victims_pool(victims, job, job->type);
    double drift = entry->pending.key.drift;
    type_set spanned = job->profile->demand.span_types ? sched_spanned_types(job) : 0;
    struct victim_group *group =
        drift == 0 && !spanned ? &pool->steady : other_group(victims, pool, entry, spanned);
    if (!group)
        return false;
    if (!group->jobs && group != &pool->steady)
        list_append(&pool->others, &group->link);
    if (!group->jobs && spanned)
        list_append(&victims->spanning, &group->spanning_link);
    usec now = sched_now(victims->sched);
    heap_insert(&group->jobs, &entry->in_group, victims_worst_first, &now);
    entry->group = group;
    if (pool->worst && pool->worst_at == now &&
        victims_worst_first(&entry->in_group, &pool->worst->in_group, &now))
        pool->worst = entry;
    return true;
}

void victims_remove(struct victims *victims, struct victim_entry *entry)
{
    struct victim_group *group = entry->group;
    if (!group)
        return;
    usec now = sched_now(victims->sched);
    heap_remove(&group->jobs, &entry->in_group, victims_worst_first, &now);
    if (!group->jobs && group != &group->pool->steady)
        list_remove(&group->link);
    if (!group->jobs && group->spanned)
        list_remove(&group->spanning_link);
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
    list_for_each (link, &pool->others) {
        struct heap_node *head = container_of(link, struct victim_group, link)->jobs;
        if (!worst || victims_worst_first(head, worst, &now))
            worst = head;
    }
    pool->worst_at = now;
    return pool->worst = worst ? entry_of(worst) : NULL;
}

struct victim_entry *victims_worst_spanning(const struct victims *victims,
                                            const struct pending_entry *claimant, int type,
                                            struct victim_entry *worst)
{
    usec now = sched_now(victims->sched);
    list_for_each (link, &victims->spanning) {
        const struct victim_group *group = container_of(link, struct victim_group, spanning_link);
        if (victims_span_to(group, claimant->job, type) &&
            pending_key_before(worst ? &worst->pending : claimant, &entry_of(group->jobs)->pending,
                               now))
            worst = entry_of(group->jobs);
    }
    return worst;
}
