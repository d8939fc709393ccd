/* Files the jobs of a pending queue under their subqueues, tenants and fit classes. */
#include "policy/common/pending_tree.h"

#include "policy/room_bounds.h"

#include <string.h>

/* What pending_restore needs to put a job back. */
struct aside_entry {
    struct pending_entry *entry;
    struct tenant_queue *owner;
    struct fit_class *fit_class;
    double work;
};

/* The jobs of one fit class agree in this. */
struct class_key {
    type_set types;
    double drift;
    uint32_t demand, placer_class;
    uint32_t variant, speeds;
    uint32_t limit_group;
    uint32_t timed_class; /* if not 0, it stands for the placer class in their subqueue */
};

bool pending_init(struct pending_queue *queue, const struct policy_setup *setup,
                  struct pending_rules rules)
{
    const struct cluster *cluster = setup->workload->cluster;
    rules.ignore_demand |= rules.block;
    *queue = (struct pending_queue){
        .rules = rules,
        .sched = setup->sched,
        .arena = setup->arena,
        .diag = setup->diag,
        .workload = setup->workload,
        .blocked_in = arena_array(setup->arena, uint64_t, cluster->partitions.count + 1)};
    list_init(&queue->subqueues);
    for (size_t g = 0; g < cluster->gpu_group_count; g++)
        queue->has_mig |= cluster->gpu_groups[g].mig;
    return queue->blocked_in || fail_memory(setup->diag);
}

void pending_free(struct pending_queue *queue)
{
    intern_table_free(&queue->record_ids);
    intern_table_free(&queue->speed_ids);
    intern_table_free(&queue->limit_ids);
}

void pending_policy_destroy(void *self)
{
    pending_free(self);
}

/* The record under a key, zeroed when it is new; NULL if memory runs out. Each kind of record has
 * keys of its own length. */
static void *record_for(struct pending_queue *queue, const void *key, size_t length, size_t bytes)
{
    size_t known = queue->record_ids.count;
    if (!arena_reserve(queue->arena, queue->records, queue->record_capacity, known + 1))
        return NULL;
    uint32_t id = intern(&queue->record_ids, key, length);
    if (id == known)
        queue->records[id] = arena_alloc(queue->arena, 1, bytes);
    return id == NO_NAME ? NULL : queue->records[id];
}

static void start_tenant_queue(const struct pending_queue *queue, struct tenant_queue *item,
                               struct subqueue *subqueue)
{
    item->node.role = PENDING_TENANT_QUEUE;
    item->node.subqueue = subqueue;
    item->node.id = (uint32_t)queue->record_ids.count;
}

/* Where sizes do not settle whether a job can start, a pass relies on the jobs that it has ruled
 * out. One that was too long tells only of those with its speeds. */
static bool may_mix_speeds(const struct pending_queue *queue, const struct job *job)
{
    const struct demand *demand = &job->profile->demand;
    return queue->rules.mix_speeds && !demand->span_types && !demand->packed_only &&
           !sched_placer_may_refuse(queue->sched, job);
}

static struct subqueue *subqueue_for(struct pending_queue *queue, const struct job *job,
                                     struct class_key class_key)
{
    const struct demand *demand = &job->profile->demand;
    struct {
        struct class_key class_key;
        struct demand shape;
        /* More CPUs or memory can raise these, and so make a placement count as packed. */
        int32_t fewest_nodes[MAX_TYPES];
    } key;
    size_t length = sizeof key - sizeof key.fewest_nodes +
                    (size_t)queue->workload->cluster->type_count * sizeof(int32_t);
    memset(&key, 0, length);
    key.class_key = class_key;
    if (!queue->rules.ignore_demand)
        memcpy(&key.shape, demand, sizeof *demand);
    key.shape.partition = demand->partition;
    key.shape.cpu_milli = key.shape.memory_mb = 0;
    key.shape.id = 0;
    for (type_set rest = key.shape.types; rest; rest &= rest - 1)
        key.fewest_nodes[lowest_bit(rest)] = job->profile->fewest_nodes[lowest_bit(rest)];
    key.class_key.demand = 0;
    key.class_key.limit_group = 0;
    key.class_key.placer_class = class_key.timed_class ? 0 : class_key.placer_class;
    if (key.shape.share < WHOLE_GPU && !queue->has_mig)
        key.shape.share = 0;
    if (may_mix_speeds(queue, job))
        key.class_key.speeds = NO_NAME;
    struct subqueue *subqueue = record_for(queue, &key, length, sizeof *subqueue);
    if (subqueue && !subqueue->all.node.id) {
        start_tenant_queue(queue, &subqueue->all, subqueue);
        subqueue->types = class_key.types ? class_key.types : key.shape.types;
        subqueue->partition = demand->partition;
        subqueue->speeds = class_key.speeds;
        subqueue->timed_class = class_key.timed_class;
    }
    if (subqueue && subqueue->speeds != class_key.speeds)
        subqueue->speeds = NO_NAME;
    return subqueue;
}

static struct fit_class *intern_class(struct pending_queue *queue, const struct job *job,
                                      struct class_key key)
{
    const struct demand *demand = &job->profile->demand;
    struct fit_class *fit_class = record_for(queue, &key, sizeof key, sizeof *fit_class);
    if (!fit_class || fit_class->subqueue)
        return fit_class;
    if (!queue->rules.ignore_demand) {
        fit_class->size[RESOURCE_GPUS] = (double)demand_share(demand);
        fit_class->size[RESOURCE_CPUS] = (double)demand->cpu_milli;
        fit_class->size[RESOURCE_MEMORY] = (double)demand->memory_mb;
    }
    fit_class->types = key.types;
    fit_class->speeds = key.speeds;
    fit_class->variant = key.variant;
    fit_class->limit_group = key.limit_group;
    fit_class->subqueue = subqueue_for(queue, job, key);
    return fit_class->subqueue ? fit_class : NULL;
}

static uint32_t speed_class(struct pending_queue *queue, const struct job_profile *profile)
{
    size_t bytes = (size_t)(profile->spread - profile->packed) * sizeof(double);
    struct {
        type_set node_paced;
        uint64_t is_service;
        double speeds[2 * MAX_TYPES]; /* packed, then spread */
    } key;
    key.node_paced = profile->node_paced;
    key.is_service = profile->required_rate > 0;
    memcpy(key.speeds, profile->packed, 2 * bytes);
    return intern(&queue->speed_ids, &key, sizeof key - sizeof key.speeds + 2 * bytes);
}

static struct fit_class *look_up_class(struct pending_queue *queue, const struct job *job,
                                       double drift, const struct pending_path *path)
{
    const struct demand *demand = &job->profile->demand;
    struct class_key key = {.drift = drift, .demand = demand->partition, .variant = path->variant};
    struct timed_class timed = {0};
    if (!queue->rules.ignore_demand) {
        timed = path->moves ? sched_timed_class_of_mover(queue->sched, job, path->types)
                            : sched_timed_class(queue->sched, job);
        /* The two share one of the job's sizes. */
        if (queue->rules.by_speed ? path->work != timed.work : path->work != 0)
            timed = (struct timed_class){0};
        key.timed_class = timed.id;
        key.types = path->types;
        key.demand = queue->rules.by_request ? job->profile->id : demand->id;
        key.placer_class = sched_placer_class(queue->sched, job);
    } else {
        key.placer_class = sched_confinement(queue->sched, job).reservation + 1;
    }
    /* The speeds of a job that spans types decide which of them it takes together. */
    bool by_speed = queue->rules.by_speed || (demand->span_types && !queue->rules.ignore_demand);
    if (by_speed && (key.speeds = speed_class(queue, job->profile)) == NO_NAME)
        return NULL;
    if (job->quotas && (key.limit_group = pending_limit_group(queue, job, key.types)) == NO_NAME)
        return NULL;
    struct fit_class *fit_class = intern_class(queue, job, key);
    if (fit_class) {
        fit_class->size[PENDING_WORK] = timed.work;
        fit_class->subqueue->deferred = timed.deferred;
        queue->has_deferred |= timed.deferred;
    }
    if (fit_class && queue->rules.by_request) {
        const struct job_request *request = &queue->workload->jobs->requests[job->profile->id];
        fit_class->size[RESOURCE_CPUS] = (double)request->cpu_milli;
        fit_class->size[RESOURCE_MEMORY] = (double)request->memory_mb;
    }
    if (fit_class && queue->rules.block)
        fit_class->subqueue->confined_until = sched_confinement(queue->sched, job).until;
    return fit_class;
}

/* The class of most jobs follows from their profile and path, so each profile remembers the last
 * that it had with no path, and with paths of one, two and more types. */
static struct fit_class *class_for(struct pending_queue *queue, const struct job *job, double drift,
                                   const struct pending_path *path)
{
    const struct job_profile *profile = job->profile;
    if (drift != 0 || job->quotas || profile->size != OWN_SIZE ||
        sched_placer_class(queue->sched, job))
        return look_up_class(queue, job, drift, path);
    type_set second = path->types & (path->types - 1);
    size_t place = 4 * (size_t)profile->id + (path->types || path->variant) + (second != 0) +
                   ((second & (second - 1)) != 0);
    if (!arena_reserve(queue->arena, queue->recent_classes, queue->recent_capacity, place + 1))
        return NULL;
    struct fit_class **recent = &queue->recent_classes[place];
    if (!*recent || (*recent)->types != path->types || (*recent)->variant != path->variant)
        *recent = look_up_class(queue, job, drift, path);
    return *recent;
}

static struct tenant_queue *tenant_queue_for(struct pending_queue *queue,
                                             struct tenant_queue *outer, uint32_t tenant,
                                             uint32_t limit_group)
{
    uint32_t key[] = {outer->node.id, tenant, limit_group};
    struct tenant_queue *inner = record_for(queue, key, sizeof key, sizeof *inner);
    if (inner && !inner->outer) {
        start_tenant_queue(queue, inner, outer->node.subqueue);
        inner->outer = outer;
        inner->tenant = tenant;
    }
    return inner;
}

static void insert(struct pending_queue *queue, struct aside_entry item)
{
    if (item.owner && pending_tree_insert(queue, item.owner, item.entry, item.fit_class, item.work))
        queue->count++;
    else
        queue->failed = true;
}

static void file_entry(struct pending_queue *queue, struct pending_entry *entry,
                       const struct pending_path *path)
{
    const struct job *job = entry->job;
    struct fit_class *fit_class = class_for(queue, job, entry->key.drift, path);
    struct tenant_queue *owner = fit_class ? &fit_class->subqueue->all : NULL;
    for (size_t level = 0; owner && level < path->depth; level++)
        owner = tenant_queue_for(queue, owner, path->tenants[level], 0);
    if (owner && fit_class->limit_group)
        owner = tenant_queue_for(queue, owner, NO_NAME, fit_class->limit_group);
    double work =
        owner && fit_class->subqueue->timed_class ? fit_class->size[PENDING_WORK] : path->work;
    insert(queue, (struct aside_entry){entry, owner, fit_class, work});
}

void pending_file_late(struct pending_queue *queue)
{
    struct pending_entry *entry = queue->unfiled;
    if (!entry)
        return;
    queue->unfiled = NULL;
    queue->count = 0;
    file_entry(queue, entry, &(struct pending_path){0});
}

void pending_add_keyed(struct pending_queue *queue, struct pending_entry *entry,
                       const struct pending_path *path)
{
    entry->keyed_at = queue->now = sched_now(queue->sched);
    entry->submit_order = entry->job->submit_order;
    entry->tenant = path->depth ? path->tenants[path->depth - 1] : NO_NAME;
    if (!queue->count && queue->rules.files_late && sched_only_counts_matter(queue->sched) &&
        !path->depth && !path->variant && !path->types && path->work == 0) {
        queue->unfiled = entry;
        queue->count = 1;
        return;
    }
    pending_file_late(queue);
    file_entry(queue, entry, path);
}

void pending_remove(struct pending_queue *queue, struct pending_entry *entry)
{
    if (entry == queue->unfiled) {
        queue->unfiled = NULL;
        queue->count = 0;
    }
    if (!entry->leaf)
        return;
    queue->now = sched_now(queue->sched);
    queue->count--;
    pending_tree_remove(queue, entry);
}

/* Files a job under the class that it has now, with the same path and key. */
static void refile(struct pending_queue *queue, struct pending_entry *entry, bool moves)
{
    const struct pending_node *leaf = entry->leaf;
    struct pending_path path = {.variant = leaf->fit_class->variant,
                                .types = leaf->fit_class->types,
                                .work = moves ? 0 : leaf->least[PENDING_WORK],
                                .moves = moves};
    const struct tenant_queue *owner = pending_tree_owner(leaf);
    owner = leaf->fit_class->limit_group ? owner->outer : owner;
    for (const struct tenant_queue *at = owner; at->outer; at = at->outer)
        path.depth++;
    if (!arena_reserve(queue->arena, queue->path_tenants, queue->path_capacity, path.depth + 1)) {
        queue->failed = true;
        return;
    }
    for (size_t level = path.depth; level--; owner = owner->outer)
        queue->path_tenants[level] = owner->tenant;
    path.tenants = queue->path_tenants;
    pending_remove(queue, entry);
    file_entry(queue, entry, &path);
}

void pending_refile_mover(struct pending_queue *queue, struct pending_entry *entry)
{
    const struct fit_class *old = entry->leaf->fit_class;
    uint32_t filed = old->subqueue->timed_class;
    if (filed && filed != sched_timed_class_of_mover(queue->sched, entry->job, old->types).id)
        refile(queue, entry, true);
}

/* A subqueue that gains its first job goes to the end of the list. */
void pending_refile_deferred(struct pending_queue *queue)
{
    queue->has_deferred = false;
    for (struct link *at = queue->subqueues.next, *next; at != &queue->subqueues; at = next) {
        struct subqueue *subqueue = container_of(at, struct subqueue, link);
        next = at->next;
        if (subqueue->deferred && subqueue->all.node.first->job->running)
            queue->has_deferred = true;
        else if (subqueue->deferred)
            refile(queue, subqueue->all.node.first, false);
    }
}

void pending_set_aside(struct pending_queue *queue, struct pending_entry *entry)
{
    const struct pending_node *leaf = entry->leaf;
    if (arena_reserve(queue->arena, queue->aside, queue->aside_capacity, queue->aside_count + 1))
        queue->aside[queue->aside_count++] = (struct aside_entry){
            entry, pending_tree_owner(leaf), leaf->fit_class, leaf->least[PENDING_WORK]};
    else
        queue->failed = true;
    struct subqueue *subqueue = leaf->subqueue;
    pending_remove(queue, entry);
    subqueue->lost_since_count--; /* it will come back */
}

/* The last goes back first, which leaves each heap as a chain that is cheap to take apart again. */
void pending_restore(struct pending_queue *queue)
{
    while (queue->aside_count)
        insert(queue, queue->aside[--queue->aside_count]);
}

bool pending_reserve_tenants(struct pending_queue *queue, size_t count)
{
    if (!arena_reserve(queue->arena, queue->tenants, queue->tenant_capacity, count))
        return false;
    while (queue->tenant_count < count)
        queue->tenants[queue->tenant_count++].headroom = UNLIMITED;
    return true;
}

void pending_update(struct pending_queue *queue, uint32_t tenant)
{
    queue->now = sched_now(queue->sched);
    for (struct tenant_queue *item = queue->tenants[tenant].queues; item; item = item->next)
        pending_tree_settle(queue, item);
}
