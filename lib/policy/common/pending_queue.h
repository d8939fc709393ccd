/* Waiting jobs whose order, or right to start, depends on their tenants: users, entities, accounts.
 *
 * Jobs that fit alike form a subqueue. A subqueue is a tree of heaps, with a tenant queue for each
 * tenant and the jobs as leaves. An tenant offsets the keys of all its jobs at once, or holds them
 * back, at the cost of one heap operation for each subqueue in which it has any, however many they
 * are. */
#ifndef POLICY_COMMON_PENDING_QUEUE_H
#define POLICY_COMMON_PENDING_QUEUE_H

#include "base/heap.h"
#include "policy/actions.h"
#include "policy/policy.h"

/* The lowest goes first, comparing tier, value, and last the job's submit order. */
struct sort_key {
    double tier, value;
};

/* A job's entry, kept in its state; or that of a tenant queue, which stands for its first job. */
struct pending_entry {
    struct sort_key key;
    uint32_t submit_order;
    bool queued;
    struct job *job;
    struct heap_node node;
    struct tenant_queue *tenant_queue; /* that it is in; NULL if none */
};

struct tenant_queue {
    struct pending_entry entry;
    struct heap_node *members;
    struct link link; /* while it has members: in its tenant's list, or for a subqueue the pending
                         queue's */
    struct pending_tenant *tenant; /* NULL for a whole subqueue */
    uint32_t id;
    bool listed;
    uint64_t passed_in; /* the pass in which the subqueue's first job did not fit */
};

/* After a change, call pending_update or pending_update_all. */
struct pending_tenant {
    struct sort_key offset; /* added to that of its jobs */
    int64_t headroom;       /* millionths of a GPU; larger jobs are held back. At first no limit */
    struct link tenant_queues;
};

struct pending_rules {
    bool block;     /* a job that is not taken holds up those behind it in its partition */
    bool offer_all; /* offer jobs even if too little is free for them */
};

struct pending_queue {
    struct pending_rules rules;
    struct sched *sched;
    struct arena *arena;
    struct pending_tenant *tenants;
    size_t tenant_count;
    struct link subqueues; /* those with a job that is not held back */
    struct intern_table ids;
    struct tenant_queue **tenant_queues;
    size_t capacity;
    uint64_t pass, *blocked_in; /* by partition */
    bool disturbed, failed;     /* the second: memory ran out */
};

/* Where a job stands. Jobs share a subqueue if they have the same demand, placer class and variant.
 */
struct pending_path {
    const uint32_t *tenants; /* from the outermost */
    size_t depth;
    uint32_t variant;
    bool any_demand; /* one subqueue per partition, which serves if jobs block and have no limits */
};

MUST_USE bool pending_init(struct pending_queue *pending, const struct policy_setup *setup,
                           size_t tenant_count, struct pending_rules rules);
void pending_free(struct pending_queue *pending);

void pending_add(struct pending_queue *pending, struct pending_entry *entry, struct job *job,
                 struct sort_key key, struct pending_path path);
/* Does nothing to a entry that is in no pending queue. */
void pending_remove(struct pending_queue *pending, struct pending_entry *entry);
void pending_update(struct pending_queue *pending, uint32_t tenant);
/* Faster than updating each. Only where every job has one tenant, and none is held back. */
void pending_update_all(struct pending_queue *pending);

/* Offers jobs in order. `take` either removes the job, or returns false, and its subqueue is passed
 * over from then on. It may change the pending queue in any other way. */
void pending_schedule_pass(struct pending_queue *pending,
                           bool (*take)(void *context, struct job *job), void *context);

/* From `take`: the subqueues that were passed over get another turn. */
static inline void pending_restart(struct pending_queue *pending)
{
    pending->pass++;
    pending->disturbed = true;
}

/* False if the counts of free GPUs alone show that the job does not fit. */
bool could_fit(const struct sched *sched, const struct job *job);

static inline bool pending_before(const struct pending_entry *a, const struct pending_entry *b)
{
    if (a->key.tier != b->key.tier)
        return a->key.tier < b->key.tier;
    if (a->key.value != b->key.value)
        return a->key.value < b->key.value;
    return a->submit_order < b->submit_order;
}

/* For a link in pending.subqueues. Its `entry` tells the subqueue's first job, with all offsets
 * added. */
static inline struct tenant_queue *subqueue_of(const struct link *link)
{
    return container_of(link, struct tenant_queue, link);
}

#endif
