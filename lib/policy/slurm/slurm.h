/* The state of the policy slurm. Private to this folder. */
#ifndef POLICY_SLURM_SLURM_H
#define POLICY_SLURM_SLURM_H

#include "policy/common/fair_factors.h"
#include "policy/slurm/job.h"
#include "policy/slurm/reserved_nodes.h"
#include "resource/capacity.h"

/* What is free on a node. */
struct slurm_node {
    int64_t cpu_milli, memory_mb;
    int64_t weight;
    const char *features;
    uint32_t first_group, group_count;
    int32_t jobs, exclusive_jobs;
    type_set types;
    uint32_t last_release; /* scratch */
    uint32_t wound_to; /* the position of the release up to which a will-run test has freed it */
};

/* What is free in a GPU group, in millionths of a GPU. */
struct slurm_group {
    int64_t idle_share; /* on the GPUs that hold no fraction */
    int64_t free_share; /* idle_share, or if that is 0, the most that is left of one GPU */
    int32_t fractions;  /* how many run there */
};

/* The columns of the jobs table that only this policy reads. */
enum slurm_column {
    COLUMN_NICE,
    COLUMN_REQUEUE,
    COLUMN_EXCLUSIVE,
    COLUMN_CONSTRAINT,
    COLUMN_NODE_LIST,
    COLUMN_EXCLUDED_NODES,
    COLUMN_ARRAY,
    COLUMN_ARRAY_LIMIT,
    COLUMN_HET_JOB,
    COLUMN_RUNNING_SINCE,
    COLUMN_RUNNING_ON,
    COLUMN_REQUEUED_AT,
    COLUMN_ELIGIBLE_SINCE,
    SLURM_COLUMNS,
};

/* The booked nodes of one word of a set, in each slice of time. */
struct booked_word {
    node_word *by_slice;
    size_t capacity;
};

#define NO_RELEASE UINT32_MAX

/* What is free on a node once a job's part there, and all that end before it, are gone. */
struct release {
    usec time;
    int64_t cpu_milli, memory_mb, gpu_share;
    uint32_t node, next;            /* the position of the node's next release, or NO_RELEASE */
    uint32_t gpu_group, shared_gpu; /* of the part */
    int32_t fraction;               /* its share of `shared_gpu` */
    bool holds_whole_node; /* as the job does; a will-run test then need not fetch the job */
    struct slurm_job *job;
};

/* The nodes in the order in which each first has some amount of GPUs free, or of CPUs. */
struct room_order {
    type_set types; /* of the GPUs; 0 for CPUs */
    int64_t amount; /* -1 while the order is out of date */
    uint32_t *nodes;
    usec *times;
    node_word *listed;  /* all of them */
    node_word *leading; /* the first `leading_count` of them */
    size_t count, leading_count, releases_seen;
};

/* A top switch with all the nodes below it. */
struct slurm_fabric {
    node_word *nodes;
    int64_t offered, lightest; /* scratch: the sum and the lowest weight of its offers */
};

struct slurm;
/* Whether the present pass has done with a partition. */
typedef bool partition_test(const struct slurm *slurm, struct slurm_partition *partition);

struct slurm {
    struct sched *sched;
    const struct workload *workload;
    const struct cluster *cluster;
    const struct capacity *capacity;
    struct quota_tree *quotas;
    const struct site_rules *rules;
    const struct site_settings *settings;
    struct arena *arena;
    struct diag *diag;
    usec now;

    /* site_tables.c. The last partition and the last QOS stand for those without a row. */
    struct slurm_partition *partitions, *default_partition;
    struct slurm_qos *qos;
    struct intern_table node_names, qos_names;
    double top_partition, top_qos, top_association; /* the highest priority of each kind */

    /* nodes.c */
    size_t words; /* in a set of nodes */
    struct slurm_node *nodes;
    struct slurm_group *groups;
    int32_t *used_share;       /* by GPU: the sum of its fractions */
    node_word *with_free_gpus; /* the nodes where some share of a GPU is free */
    node_word *up;             /* the nodes that are neither down nor draining */
    bool up_is_stale;
    struct reserved_nodes reserved; /* by advance reservations */
    struct slurm_job **running;     /* by expected end */
    size_t running_count, running_capacity, running_parts;
    uint32_t *gpus; /* scratch for a placement */
    size_t gpu_capacity;

    /* select.c: scratch. */
    struct node_offer *offers;
    struct node_choice chosen;

    /* switches.c. Without topology/tree there are no switches and no fabrics. */
    struct slurm_switch *switches; /* as in the topology */
    struct slurm_fabric *fabrics;
    size_t fabric_count;
    uint32_t *leaves;     /* scratch */
    node_word *in_fabric; /* scratch */

    /* requests.c */
    int columns[SLURM_COLUMNS], columns_seen;
    char *cell;
    size_t cell_capacity;
    struct intern_table restrictions, arrays;
    const node_word **restricted_nodes;
    struct slurm_array **array_states;
    size_t restriction_capacity, array_capacity;
    size_t unfit_jobs;

    /* het_jobs.c */
    struct intern_table het_jobs;
    struct slurm_job **het_members; /* a waiting component of each */
    size_t het_capacity;
    size_t unfit_components;

    /* fair_share.c */
    struct fair_factors fair;
    struct intern_table association_paths, user_entities;
    struct association_state *association_states;
    struct slurm_association *by_user_entity;
    size_t association_capacity, user_entity_capacity;
    usec epoch; /* at which usage is known, and priority's periods begin; TIME_NONE at first */

    /* order.c */
    struct pending_queue queue;   /* the entries that are not in the head */
    struct pending_queue by_size; /* all entries, to tell whether any may fit */
    usec priority_tick;           /* for which the priorities hold */
    struct intern_table tenant_keys;
    struct slurm_tenant *tenants; /* as in the queue */
    uint32_t *live_tenants;       /* those whose offsets are kept up to date */
    struct link pinned_entries;   /* those to unpin when the period ends */
    struct queued_entry *unused_entries;
    size_t tenant_capacity, live_count, live_capacity;

    /* walk.c */
    struct queued_entry **head; /* entries that walks have reached, in order */
    size_t head_count, head_capacity;
    size_t head_passed;          /* how many of them this walk has passed */
    size_t head_leading;         /* how many are known to go before all of the queue */
    size_t head_used;            /* the most that a walk has passed in this period */
    size_t head_held;            /* how many this walk has found held */
    struct queued_entry *walked; /* the last that a walk without a head gave */
    struct slurm_job **started;  /* in this pass; they leave the queue at its end */
    size_t started_count, started_capacity;
    uint64_t pass;
    partition_test *is_closed; /* in this pass; may be NULL */

    /* will_run.c: scratch. */
    node_word *candidates;

    /* preempt.c */
    struct victim *victims;
    size_t victim_capacity;
    node_word *within_limits; /* scratch */

    /* bookings.c */
    usec *slices; /* their starts, from now; TIME_NEVER follows the last */
    struct booked_word *booked;
    size_t slice_count, slice_capacity;

    /* releases.c. The first are what is free on each node now, and the rest go by time. */
    struct release *releases;
    size_t release_count, release_capacity; /* the count is 0 while they are out of date */
    int32_t *still_used; /* scratch, by GPU: used_share as of the last release that was listed */
    uint32_t positions[256];      /* that were last looked up, by a hash of the time */
    struct room_order orders[32]; /* by a hash of their types and amounts */
    struct room_order *order;     /* for the job that is being booked; NULL if it preempts */

    /* backfill.c */
    const struct slurm_entry **tested; /* by this pass, in order */
    size_t tested_count, tested_capacity;
    bool tested_is_full;           /* bf_max_job_test ended the list */
    bool tested_holds;             /* the next pass would list the same entries */
    size_t reach;                  /* how many of them this pass has to try */
    bool reach_holds;              /* no job has booked, started or stopped since that was found */
    usec longest_start[GPU_NEEDS]; /* no entry with that need can start with a longer limit */
    node_word *with_whole_gpus;    /* the nodes that had that much free when the pass began */
    struct intern_table counted_keys;
    struct pass_counter *counters;
    size_t counter_capacity;
    node_word *usable, *open, *spare; /* scratch sets */

    /* policy.c. A pass that is not due is at TIME_NEVER. */
    usec decides_from; /* before this, only jobs with a running_since start */
    usec next_quick, next_full, next_backfill, last_main, last_backfill;
    usec next_overrun;    /* when a running job next enters its OverTimeLimit */
    bool allows_overruns; /* some partition has an OverTimeLimit */
    bool backfill_idle;   /* its last pass found no job waiting */
    struct slurm_job **due;
    size_t due_count, due_capacity;
};

static inline int64_t *pass_count(const struct slurm *slurm, struct pass_counter *counter)
{
    if (counter->pass != slurm->pass)
        *counter = (struct pass_counter){slurm->pass, 0};
    return &counter->count;
}

/* main_loop.c and backfill.c */
void slurm_main_pass(struct slurm *slurm, bool full);
void slurm_backfill_pass(struct slurm *slurm);

#endif
