#include "policy/common/pending_queue.h"

#include <stdlib.h>

static struct pending_entry *entry_of(const struct heap_node *node)
{
    return container_of(node, struct pending_entry, node);
}

static bool best_first(const struct heap_node *a, const struct heap_node *b, const void *unused)
{
    (void)unused;
    return pending_before(entry_of(a), entry_of(b));
}

bool pending_init(struct pending_queue *pending, const struct policy_setup *setup,
                  size_t tenant_count, struct pending_rules rules)
{
    size_t partitions = setup->workload->cluster->partitions.count + 1;
    *pending = (struct pending_queue){
        .rules = rules,
        .sched = setup->sched,
        .arena = setup->arena,
        .tenants = arena_array(setup->arena, struct pending_tenant, tenant_count),
        .tenant_count = tenant_count,
        .blocked_in = arena_array(setup->arena, uint64_t, partitions)};
    if (setup->arena->failed)
        return fail_memory(setup->diag);
    list_init(&pending->subqueues);
    for (struct pending_tenant *tenant = pending->tenants; tenant < pending->tenants + tenant_count;
         tenant++) {
        tenant->headroom = UNLIMITED;
        list_init(&tenant->tenant_queues);
    }
    return true;
}

void pending_free(struct pending_queue *pending)
{
    intern_table_free(&pending->ids);
    mem_free(pending->tenant_queues);
}

static void enqueue(struct pending_entry *entry)
{
    heap_insert(&entry->tenant_queue->members, &entry->node, best_first, NULL);
    entry->queued = true;
}

static void dequeue(struct pending_entry *entry)
{
    if (entry->queued)
        heap_remove(&entry->tenant_queue->members, &entry->node, best_first, NULL);
    entry->queued = false;
}

static void stand_for_first(struct tenant_queue *tenant_queue)
{
    const struct pending_entry *first = entry_of(tenant_queue->members);
    struct sort_key offset =
        tenant_queue->tenant ? tenant_queue->tenant->offset : (struct sort_key){0};
    tenant_queue->entry.key =
        (struct sort_key){first->key.tier + offset.tier, first->key.value + offset.value};
    tenant_queue->entry.submit_order = first->submit_order;
    tenant_queue->entry.job = first->job;
}

static void keep_listed(struct pending_queue *pending, struct tenant_queue *tenant_queue)
{
    if (tenant_queue->members && !tenant_queue->listed)
        list_append(tenant_queue->tenant ? &tenant_queue->tenant->tenant_queues
                                         : &pending->subqueues,
                    &tenant_queue->link);
    else if (!tenant_queue->members && tenant_queue->listed)
        list_remove(&tenant_queue->link);
    tenant_queue->listed = tenant_queue->members;
}

/* Carries a change in the tenant queue up to its subqueue. */
static void settle(struct pending_queue *pending, struct tenant_queue *tenant_queue)
{
    for (; tenant_queue; tenant_queue = tenant_queue->entry.tenant_queue) {
        dequeue(&tenant_queue->entry);
        keep_listed(pending, tenant_queue);
        if (!tenant_queue->members)
            continue;
        stand_for_first(tenant_queue);
        if (tenant_queue->tenant && demand_share(&tenant_queue->entry.job->profile->demand) <=
                                        tenant_queue->tenant->headroom)
            enqueue(&tenant_queue->entry);
    }
    pending->disturbed = true;
}

static struct tenant_queue *tenant_queue_for(struct pending_queue *pending, const uint32_t *key,
                                             size_t length)
{
    size_t known = pending->ids.count;
    if (!array_reserve(pending->tenant_queues, pending->capacity, known + 1))
        return NULL;
    uint32_t id = intern(&pending->ids, key, length * sizeof *key);
    if (id == known &&
        (pending->tenant_queues[id] = arena_array(pending->arena, struct tenant_queue, 1)))
        pending->tenant_queues[id]->id = id;
    return id == NO_NAME ? NULL : pending->tenant_queues[id];
}

static struct tenant_queue *innermost_queue(struct pending_queue *pending, const struct job *job,
                                            struct pending_path path)
{
    const struct demand *demand = &job->profile->demand;
    uint32_t subqueue[] = {path.any_demand ? demand->partition : demand->id,
                           path.any_demand ? 0 : sched_placer_class(pending->sched, job),
                           path.variant};
    struct tenant_queue *tenant_queue = tenant_queue_for(pending, subqueue, COUNT_OF(subqueue));
    for (size_t level = 0; tenant_queue && level < path.depth; level++) {
        struct tenant_queue *outer = tenant_queue;
        uint32_t inner[] = {outer->id, path.tenants[level]};
        if ((tenant_queue = tenant_queue_for(pending, inner, COUNT_OF(inner)))) {
            tenant_queue->entry.tenant_queue = outer;
            tenant_queue->tenant = &pending->tenants[path.tenants[level]];
        }
    }
    return tenant_queue;
}

void pending_add(struct pending_queue *pending, struct pending_entry *entry, struct job *job,
                 struct sort_key key, struct pending_path path)
{
    *entry = (struct pending_entry){key, job->submit_order, .job = job,
                                    .tenant_queue = innermost_queue(pending, job, path)};
    if (!entry->tenant_queue) {
        pending->failed = true;
        return;
    }
    enqueue(entry);
    if (entry->tenant_queue->members == &entry->node)
        settle(pending, entry->tenant_queue);
}

void pending_remove(struct pending_queue *pending, struct pending_entry *entry)
{
    if (!entry->tenant_queue)
        return;
    bool was_first = entry->tenant_queue->members == &entry->node;
    dequeue(entry);
    if (was_first)
        settle(pending, entry->tenant_queue);
    entry->tenant_queue = NULL;
}

void pending_update(struct pending_queue *pending, uint32_t tenant)
{
    list_for_each (link, &pending->tenants[tenant].tenant_queues)
        settle(pending, container_of(link, struct tenant_queue, link));
}

void pending_update_all(struct pending_queue *pending)
{
    list_for_each (link, &pending->subqueues)
        subqueue_of(link)->members = NULL;
    for (size_t tenant = 0; tenant < pending->tenant_count; tenant++)
        list_for_each (link, &pending->tenants[tenant].tenant_queues) {
            struct tenant_queue *tenant_queue = container_of(link, struct tenant_queue, link);
            stand_for_first(tenant_queue);
            enqueue(&tenant_queue->entry);
        }
    list_for_each (link, &pending->subqueues)
        stand_for_first(subqueue_of(link));
}

bool could_fit(const struct sched *sched, const struct job *job)
{
    const struct demand *demand = &job->profile->demand;
    /* A MIG slice may be a little smaller than the fraction that it serves. */
    int64_t least = demand->share < WHOLE_GPU ? 1 : demand_share(demand);
    for (type_set rest = demand->types; rest; rest &= rest - 1)
        if (sched_free_share(sched, demand->partition, __builtin_ctzll(rest)) >= least)
            return true;
    return !demand->gpus;
}

static uint64_t *blocked_in(const struct pending_queue *pending, const struct job *job)
{
    return &pending->blocked_in[(uint32_t)(job->profile->demand.partition + 1)];
}

/* A subqueue is in no tenant queue, so its heap node is free for this. */
static struct heap_node *subqueues_to_offer(struct pending_queue *pending)
{
    struct heap_node *subqueues = NULL;
    bool all = pending->rules.block || pending->rules.offer_all;
    list_for_each (link, &pending->subqueues) {
        struct tenant_queue *subqueue = subqueue_of(link);
        if (subqueue->passed_in != pending->pass &&
            (all || could_fit(pending->sched, subqueue->entry.job)))
            heap_insert(&subqueues, &subqueue->entry.node, best_first, NULL);
    }
    pending->disturbed = false;
    return subqueues;
}

void pending_schedule_pass(struct pending_queue *pending,
                           bool (*take)(void *context, struct job *job), void *context)
{
    pending->pass++;
    for (struct heap_node *subqueues = subqueues_to_offer(pending);
         subqueues && !pending->failed;) {
        struct tenant_queue *subqueue = container_of(subqueues, struct tenant_queue, entry.node);
        struct job *job = subqueue->entry.job;
        uint64_t pass = pending->pass;
        heap_remove(&subqueues, subqueues, best_first, NULL);
        if (*blocked_in(pending, job) == pass || !take(context, job)) {
            subqueue->passed_in = pass;
            if (pending->rules.block)
                *blocked_in(pending, job) = pass;
        }
        if (pending->disturbed)
            subqueues = subqueues_to_offer(pending);
    }
}
