/* Private to queue.c, which keeps the heaps, and pass.c, which decides with them. */
#ifndef POLICY_COMMON_QUEUE_PARTS_H
#define POLICY_COMMON_QUEUE_PARTS_H

#include "policy/common/queue.h"

/* Candidates that fit alike, and whose order does not change with time. */
struct subqueue {
    struct heap_node *jobs;
    type_set faster;    /* for running jobs, the types to which they would move; else 0 */
    uint64_t passed_in; /* the pass in which its head did not fit */
    struct link active;
    struct heap_node in_pass;
};

/* Running jobs of one pool and one drift, the worst first. */
struct victim_group {
    struct heap_node *jobs;
    struct victim_pool *pool;
    struct link active;
};

/* The running jobs of one partition on one type. */
struct victim_pool {
    struct link groups;
    struct victim_group steady; /* the group without drift */
};

static inline double value_at(const struct queue_entry *entry, usec now)
{
    return entry->key.value + entry->key.drift * (double)(now - entry->keyed_at);
}

static inline bool goes_before(const struct queue_entry *a, const struct queue_entry *b, usec now)
{
    if (a->key.tier != b->key.tier)
        return a->key.tier < b->key.tier;
    double first = value_at(a, now), second = value_at(b, now);
    if (first != second)
        return first < second;
    if (a->key.order != b->key.order)
        return a->key.order < b->key.order;
    return job_of_state(a)->submit_order < job_of_state(b)->submit_order;
}

static inline type_set types_of(const struct queue_entry *entry)
{
    return entry->key.types ? entry->key.types : job_of_state(entry)->profile->demand.types;
}

static inline struct queue_entry *subqueue_head(const struct subqueue *subqueue)
{
    return container_of(subqueue->jobs, struct queue_entry, as_candidate);
}

static inline struct victim_pool *pool_of(const struct queue *queue, uint32_t partition, int type)
{
    size_t types = (size_t)queue->cluster->type_count + 1;
    return &queue->pools[(uint32_t)(partition + 1) * types + (size_t)(type + 1)];
}

/* The running job of the pool that goes last, or NULL. */
struct queue_entry *pool_worst(const struct queue *queue, const struct victim_pool *pool);
void join_victims(struct queue *queue, struct queue_entry *entry);
void leave_victims(struct queue *queue, struct queue_entry *entry);
/* Turns a running job that was released into a waiting one, at the key that it has now. */
void queue_evict(struct queue *queue, struct queue_entry *entry);

#endif
