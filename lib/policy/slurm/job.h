/* A job as the policy slurm keeps it, and the partitions, QOS and arrays that it belongs to. */
#ifndef POLICY_SLURM_JOB_H
#define POLICY_SLURM_JOB_H

#include "model/site_rules.h"
#include "policy/actions.h"
#include "policy/common/pending_queue.h"
#include "policy/slurm/node_set.h"
#include "resource/quota_tree.h"

/* Slurm plans with a year for a job that has no time limit. */
#define NO_TIME_LIMIT (365 * DAY)

/* A count that starts again at 0 in each pass, without being cleared. */
struct pass_counter {
    uint64_t pass;
    int64_t count;
};

struct slurm_partition {
    const struct site_partition *rules;
    node_word *nodes;
    double cpus, memory_mb, node_count, gpus, gpus_by_type[MAX_TYPES]; /* its totals */
    struct pass_counter tested, booked, blocked;
};

struct slurm_qos {
    const struct site_qos *rules;
    bool *preempts; /* by position in slurm.qos */
    bool preempts_any;
};

/* A user within an account. */
struct slurm_association {
    uint32_t fair_node;
    double priority;
};

/* The tasks of one job array. */
struct slurm_array {
    int64_t running, most;          /* `most` is 0 without a throttle */
    uint32_t number;                /* from 1 */
    struct quota_account *throttle; /* names it in the reasons for waiting; NULL without one */
    struct pass_counter tested, booked;
};

/* A job's part on one node. */
struct job_part {
    uint32_t node, gpu_group;
    int32_t units; /* GPUs */
    /* The GPU of a running fraction. It is NO_GPU for whole GPUs and for MIG slices. */
    uint32_t shared_gpu;
    int64_t cpu_milli, memory_mb, gpu_share;
};

/* The nodes chosen for a job, in the cluster's order. */
struct node_choice {
    struct job_part *parts;
    size_t count;
};

enum slurm_job_state {
    SLURM_HELD, /* until its timer: after a requeue, or until its running_since or eligible_since */
    SLURM_PENDING,
    SLURM_RUNNING,
};

/* The policy's bytes of a job. */
struct slurm_job {
    struct job *job;
    const struct demand *demand;
    enum slurm_job_state state;
    const struct slurm_qos *qos;
    struct slurm_association association;
    struct slurm_array *array;        /* or NULL */
    struct slurm_job *next_component; /* of a heterogeneous job, in a ring; else NULL */
    const node_word *allowed;         /* by its constraint and node lists; NULL for all nodes */
    const node_word *required;        /* the nodes that must be among its own, or NULL */
    struct reservation_rights rights;
    double nice;
    usec submitted, eligible; /* both start anew at a requeue */
    bool exclusive, may_requeue, pinned;
    bool is_unfit;                /* no partition can run it */
    bool names_its_nodes;         /* `allowed` comes from a node list */
    struct queued_entry *entries; /* while it waits */
    uint64_t booked_in;           /* the pass in which it last got a booking */

    /* While it runs. */
    struct slurm_partition *partition;
    struct node_choice selection; /* owned */
    usec expected_end;
    usec started, limit;
    int64_t billing, priority;
    bool holds_whole_nodes;
    bool in_grace; /* it has been preempted, and stops at its timer */
};

/* What a job needs free on each of its nodes. If the site preempts, that is no GPU. */
enum gpu_need { NEEDS_NO_GPU, NEEDS_SOME_SHARE, NEEDS_WHOLE_GPU, GPU_NEEDS };

/* A waiting job in one of its partitions. */
struct slurm_entry {
    struct slurm_job *job;
    struct slurm_partition *partition;
    usec limit;            /* the job's time limit there */
    double fixed_priority; /* the factors that do not change while it waits */
    int64_t priority;
    enum gpu_need need; /* to start */
};

/* An entry in the pending queue. */
struct queued_entry {
    struct pending_entry pending, by_size; /* in slurm.queue and slurm.by_size */
    struct slurm_entry entry;
    struct link link;          /* in slurm.pinned_entries, or alone */
    struct queued_entry *next; /* of the same job */
    bool at_head;              /* it is in slurm.head instead of slurm.queue */
};

/* Whether the job's array has as many tasks running as it may. */
static inline bool slurm_is_throttled(const struct slurm_job *job)
{
    return job->array && job->array->most && job->array->running >= job->array->most;
}

static inline bool slurm_splits_freely(const struct demand *demand)
{
    return !demand->nodes && demand->gpus > 1;
}

/* What a job needs, and what a node offers it, is counted in GPUs if it may split them freely, and
 * else in nodes. */
static inline int32_t slurm_need(const struct slurm_job *job)
{
    return slurm_splits_freely(job->demand) ? job->demand->gpus
           : job->demand->nodes             ? job->demand->nodes
                                            : 1;
}

/* The types that a job may have together. Slurm itself lets every job without a type span them, but
 * the scheduler does only if the jobs table says so. */
static inline type_set slurm_next_types(const struct slurm_job *job, type_set *rest)
{
    type_set types = job->demand->span_types || slurm_need(job) == 1 ? *rest : *rest & -*rest;
    *rest &= ~types;
    return types;
}

static inline type_set slurm_all_types(const struct slurm_job *job)
{
    return job->demand->types | job->demand->span_types;
}

#endif
