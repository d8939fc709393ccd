#include "policy/common/queue_parts.h"

#include <stdlib.h>

const struct option_spec queue_move_options[] = {
    {"move", OPTION_FLAG, "yes", .help = "move a running job when a faster type has room"},
    {0},
};

static bool best_first(const struct heap_node *a, const struct heap_node *b, const void *now)
{
    return goes_before(container_of(a, struct queue_entry, as_candidate),
                       container_of(b, struct queue_entry, as_candidate), *(const usec *)now);
}

static bool worst_first(const struct heap_node *a, const struct heap_node *b, const void *now)
{
    return goes_before(container_of(b, struct queue_entry, as_victim),
                       container_of(a, struct queue_entry, as_victim), *(const usec *)now);
}

bool queue_init(struct queue *queue, const struct policy_setup *setup, struct queue_rules rules)
{
    const struct cluster *cluster = setup->workload->cluster;
    size_t pool_count = (cluster->partitions.count + 1) * (size_t)(cluster->type_count + 1);
    *queue = (struct queue){
        .rules = rules,
        .sched = setup->sched,
        .diag = setup->diag,
        .arena = setup->arena,
        .cluster = cluster,
        .plain_subqueues =
            arena_array(setup->arena, struct subqueue *, setup->workload->demand_count),
        .pools = arena_array(setup->arena, struct victim_pool, pool_count),
    };
    if (setup->arena->failed)
        return fail_memory(setup->diag);
    list_init(&queue->active_subqueues);
    for (struct victim_pool *pool = queue->pools; pool < queue->pools + pool_count; pool++) {
        list_init(&pool->groups);
        pool->steady.pool = pool;
    }
    return true;
}

void queue_free(struct queue *queue)
{
    intern_table_free(&queue->subqueue_ids);
    intern_table_free(&queue->group_ids);
    mem_free(queue->subqueues);
    mem_free(queue->groups);
    mem_free(queue->changed);
}

static struct subqueue *subqueue_for(struct queue *queue, const struct queue_entry *entry,
                                     type_set faster)
{
    const struct job *job = job_of_state(entry);
    const struct demand *demand = &job->profile->demand;
    struct {
        type_set faster, types;
        double drift;
        uint32_t demand, placer_class;
    } key = {faster, 0, entry->key.drift, demand->partition, 0};
    if (!queue->rules.block) {
        key.types = entry->key.types;
        key.demand = demand->id;
        key.placer_class = sched_placer_class(queue->sched, job);
    }
    bool plain = !faster && !key.types && !key.placer_class;
    if (plain && queue->plain_subqueues[demand->id])
        return queue->plain_subqueues[demand->id];
    size_t known = queue->subqueue_ids.count;
    if (!array_reserve(queue->subqueues, queue->subqueue_capacity, known + 1))
        return NULL;
    uint32_t id = intern(&queue->subqueue_ids, &key, sizeof key);
    if (id == known)
        queue->subqueues[id] = arena_array(queue->arena, struct subqueue, 1);
    struct subqueue *subqueue = id == NO_NAME ? NULL : queue->subqueues[id];
    if (subqueue)
        subqueue->faster = faster;
    if (plain)
        queue->plain_subqueues[demand->id] = subqueue;
    return subqueue;
}

static void join_subqueue(struct queue *queue, struct queue_entry *entry, type_set faster)
{
    struct subqueue *subqueue = subqueue_for(queue, entry, faster);
    if (!subqueue) {
        queue->failed = true;
        return;
    }
    if (!subqueue->jobs)
        list_append(&queue->active_subqueues, &subqueue->active);
    heap_insert(&subqueue->jobs, &entry->as_candidate, best_first, &queue->now);
    entry->subqueue = subqueue;
    queue->waiting += !faster;
    queue->disturbed = true;
}

static void leave_subqueue(struct queue *queue, struct queue_entry *entry)
{
    struct subqueue *subqueue = entry->subqueue;
    if (!subqueue)
        return;
    heap_remove(&subqueue->jobs, &entry->as_candidate, best_first, &queue->now);
    if (!subqueue->jobs)
        list_remove(&subqueue->active);
    entry->subqueue = NULL;
    queue->waiting -= !subqueue->faster;
    queue->disturbed = true;
}

static struct victim_group *group_for(struct queue *queue, const struct job *job, double drift)
{
    struct victim_pool *pool = pool_of(queue, job->profile->demand.partition, job->type);
    if (drift == 0)
        return &pool->steady;
    struct {
        int64_t pool;
        double drift;
    } key = {pool - queue->pools, drift};
    size_t known = queue->group_ids.count;
    if (!array_reserve(queue->groups, queue->group_capacity, known + 1))
        return NULL;
    uint32_t id = intern(&queue->group_ids, &key, sizeof key);
    if (id == known)
        queue->groups[id] = arena_array(queue->arena, struct victim_group, 1);
    struct victim_group *group = id == NO_NAME ? NULL : queue->groups[id];
    if (group)
        group->pool = pool;
    return group;
}

void join_victims(struct queue *queue, struct queue_entry *entry)
{
    struct victim_group *group = group_for(queue, job_of_state(entry), entry->key.drift);
    if (!group) {
        queue->failed = true;
        return;
    }
    if (!group->jobs)
        list_append(&group->pool->groups, &group->active);
    heap_insert(&group->jobs, &entry->as_victim, worst_first, &queue->now);
    entry->group = group;
}

void leave_victims(struct queue *queue, struct queue_entry *entry)
{
    struct victim_group *group = entry->group;
    if (!group)
        return;
    heap_remove(&group->jobs, &entry->as_victim, worst_first, &queue->now);
    if (!group->jobs)
        list_remove(&group->active);
    entry->group = NULL;
}

struct queue_entry *pool_worst(const struct queue *queue, const struct victim_pool *pool)
{
    struct heap_node *worst = NULL;
    list_for_each (link, &pool->groups) {
        struct heap_node *head = container_of(link, struct victim_group, active)->jobs;
        if (!worst || worst_first(head, worst, &queue->now))
            worst = head;
    }
    return worst ? container_of(worst, struct queue_entry, as_victim) : NULL;
}

static type_set faster_types(const struct job *job)
{
    const struct job_profile *profile = job->profile;
    type_set faster = 0;
    for (int i = 0; i < profile->type_count &&
                    profile->packed[profile->fastest_first[i]] > profile->packed[job->type];
         i++)
        faster |= type_bit(profile->fastest_first[i]);
    return faster;
}

void queue_remove(struct queue *queue, struct job *job)
{
    queue->now = sched_now(queue->sched);
    leave_subqueue(queue, queue_entry_of(job));
    leave_victims(queue, queue_entry_of(job));
}

void queue_set(struct queue *queue, struct job *job, struct queue_key key)
{
    struct queue_entry *entry = queue_entry_of(job);
    queue_remove(queue, job);
    entry->key = key;
    entry->keyed_at = queue->now;
    if (!sched_staged(job)) {
        entry->key.drift = 0;
        join_subqueue(queue, entry, 0);
        return;
    }
    join_victims(queue, entry);
    type_set faster = queue->rules.move ? faster_types(job) & types_of(entry) : 0;
    if (faster)
        join_subqueue(queue, entry, faster);
}

static void freeze_key(struct queue_entry *entry, usec now)
{
    entry->key.value = value_at(entry, now);
    entry->key.drift = 0;
}

void queue_evict(struct queue *queue, struct queue_entry *entry)
{
    queue_remove(queue, job_of_state(entry));
    freeze_key(entry, queue->now);
    join_subqueue(queue, entry, 0);
    queue_mark(queue, job_of_state(entry));
}

void queue_mark(struct queue *queue, struct job *job)
{
    if (queue_entry_of(job)->changed)
        return;
    if (!array_reserve(queue->changed, queue->changed_capacity, queue->changed_count + 1)) {
        queue->failed = true;
        return;
    }
    queue_entry_of(job)->changed = true;
    queue->changed[queue->changed_count++] = job;
}

size_t queue_take_changed(struct queue *queue)
{
    size_t count = queue->changed_count;
    for (size_t i = 0; i < count; i++) {
        struct queue_entry *entry = queue_entry_of(queue->changed[i]);
        queue_remove(queue, queue->changed[i]);
        freeze_key(entry, queue->now);
        entry->changed = false;
    }
    queue->changed_count = 0;
    return count;
}

static int by_key(const void *left, const void *right)
{
    const struct queue_entry *a = queue_entry_of(*(struct job *const *)left);
    const struct queue_entry *b = queue_entry_of(*(struct job *const *)right);
    return goes_before(a, b, usec_max(a->keyed_at, b->keyed_at)) ? -1 : 1;
}

void queue_sort(struct job **jobs, size_t count)
{
    if (count > 1)
        qsort(jobs, count, sizeof *jobs, by_key);
}

bool queue_policy_decide(void *self)
{
    return queue_schedule_pass(self);
}

void queue_policy_destroy(void *self)
{
    queue_free(self);
}
