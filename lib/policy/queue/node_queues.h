/* A first-in, first-out queue at each node, as in Sparrow and Hawk.
 *
 * Jobs wait in batches, and a batch leaves probes in the queues of some nodes. A node with room for
 * the probe at its head starts the batch's next job, and the batch's other probes are withdrawn
 * once it has no job left. A gang of several nodes is a batch of its own, and starts when the nodes
 * whose queues it heads have the room together. Every queue is in order of arrival, so gangs cannot
 * deadlock.
 *
 * A job that is over a limit, or that its nodes refuse even when they are empty, would block them
 * for ever. It becomes a stray, which starts wherever there is room. */
#ifndef POLICY_QUEUE_NODE_QUEUES_H
#define POLICY_QUEUE_NODE_QUEUES_H

#include "base/random.h"
#include "policy/common/pending_queue.h"
#include "resource/capacity.h"

/* Jobs of one request that one user submitted in a row at one instant. */
struct batch {
    struct link jobs;   /* of struct probing_job: those that still wait */
    struct link probes; /* of struct probe */
    size_t job_count;   /* the length of `jobs` */
    size_t probe_count; /* the length of `probes` */
    struct link link;   /* in node_queues.arrived or node_queues.spare_batches */
    bool arriving;      /* it has not sent its probes yet */
    bool is_long;       /* Hawk's long job, which is alone in its batch */
};

/* A batch's place in the queue of one node. */
struct probe {
    struct batch *batch;               /* not valid once it `runs` */
    const struct pool_node *pool_node; /* where the job would run */
    int type;                          /* of that pool node; NO_TYPE for a CPU job */
    bool runs;                         /* its long job has started, and it is in no queue */
    int64_t long_share;                /* what it adds to node_queue.long_share */
    struct link at_node;               /* in node_queue.probes */
    struct link as_short;              /* in node_queue.short_probes */
    struct link link;                  /* in batch.probes, probing_job.claims or spare_probes */
};

/* The queue of one node. */
struct node_queue {
    struct link probes;       /* of struct probe, the oldest first */
    size_t length;            /* of that list */
    size_t long_probes;       /* how many of them are of long jobs */
    struct link short_probes; /* the others, in the same order */
    size_t long_running;      /* long jobs that run here */
    int64_t long_share;       /* millionths of a GPU that long jobs hold here, or wait for */
    uint64_t marked_in;       /* the last node_queues.marks for which it was chosen */
    uint64_t seen_room;       /* a fingerprint of what was free at the end of the last decision */
    struct link due;          /* in node_queues.due, while `is_due` */
    bool is_due;              /* its head or its free room has changed */
    bool reserved;            /* it is kept for short jobs */
};

/* The policy's state for a job. */
struct probing_job {
    struct batch *batch;        /* NULL unless it waits in one */
    struct link in_batch;       /* in batch.jobs */
    struct link claims;         /* the probes of a long job that runs */
    struct pending_entry stray; /* in node_queues.strays */
    bool keeps_off_reserved;    /* even as a stray */
};

struct node_queues;

/* What tells one policy from another. */
struct probing_rules {
    /* Sends the probes of a new batch. */
    void (*send)(struct node_queues *queues, struct batch *batch);
    /* May be NULL. Called for a node with an idle GPU and an empty queue, once in a decision. */
    void (*idle)(struct node_queues *queues, uint32_t node);
};

/* Must be the first member of the policy's state. */
struct node_queues {
    struct probing_rules rules;      /* as given to node_queues_init */
    struct policy_setup setup;       /* a copy of what create was given */
    const struct capacity *capacity; /* what is free, as staged */
    struct node_queue *nodes;        /* by node */
    uint64_t *idle_in;               /* by node: the last decision that called rules.idle for it */
    struct link arrived;             /* the batches that have not sent their probes */
    struct link due;                 /* the nodes to serve */
    struct link spare_batches;       /* for reuse */
    struct link spare_probes;        /* for reuse */
    struct pending_queue strays;     /* waiting jobs that are in no batch */
    size_t probe_ratio;              /* the option `d` */
    size_t running;                  /* jobs, as staged */
    uint64_t decisions;              /* so far */
    uint64_t marks;                  /* counts the batches that have sent probes */
    uint64_t seen_clock;             /* capacity.clock at the end of the last decision */
    usec next_edge;                  /* the next start or end of an advance reservation */
};

/* `d`, for a policy's option table. */
extern const struct option_spec probe_options[];

/* Call node_queues_destroy whether or not it succeeds. */
MUST_USE bool node_queues_init(struct node_queues *queues, const struct policy_setup *setup,
                               struct probing_rules rules);
/* Handles any event. `is_long` matters only for an arrival. */
MUST_USE bool node_queues_notify(struct node_queues *queues, struct event event, bool is_long);
/* The decide hook. */
MUST_USE bool node_queues_decide(void *self);
/* The destroy hook. */
void node_queues_destroy(void *self);

/* Appends a probe of the batch to a node's queue, and marks the node. NULL when out of memory. */
struct probe *probe_add(struct node_queues *queues, struct batch *batch,
                        const struct pool_node *pool_node, int type);
/* Withdraws a probe. */
void probe_remove(struct node_queues *queues, struct probe *probe);
/* Moves a short job's probe to the tail of another node's queue. */
void probe_move(struct node_queues *queues, struct probe *probe, const struct pool_node *pool_node,
                int type);

/* The rest is in probe_sampling.c. */

/* Sends `d` probes for each node that the batch's jobs need, to random nodes that could hold them.
 * Returns how many nodes they need. */
size_t probes_send_at_random(struct node_queues *queues, struct batch *batch);
/* The GPU types on which the job can run without spanning. */
type_set probe_types(const struct job *job);
/* How many nodes the job needs on a type. */
int32_t nodes_needed(const struct job *job, int type);
/* Whether a pool node is in service, and would hold its part of the job if it were empty. */
bool could_hold(const struct node_queues *queues, const struct job *job,
                const struct pool_node *pool_node, int type);
/* How many of the job's GPUs a pool node has room for now; for a CPU job, 1 if it has room. */
int32_t room_for(const struct node_queues *queues, const struct job *job,
                 const struct pool_node *pool_node);

/* The batch's next job. */
static inline struct job *batch_first(const struct batch *batch)
{
    return job_of_state(container_of(batch->jobs.next, struct probing_job, in_batch));
}

/* The probe of a link in a node's queue. */
static inline struct probe *probe_at_node(const struct link *link)
{
    return container_of(link, struct probe, at_node);
}

/* The probe of a link in a batch's list. */
static inline struct probe *probe_in_batch(const struct link *link)
{
    return container_of(link, struct probe, link);
}

/* Whether a node is down or draining. */
static inline bool node_is_closed(const struct capacity *capacity, uint32_t node)
{
    return capacity->nodes[node].cpu_milli < 0 || capacity->nodes[node].drains;
}

#endif
