/* The state of the policy slurm, and what its rules ask of each other. Private to this folder. */
#ifndef POLICY_SLURM_SLURM_H
#define POLICY_SLURM_SLURM_H

#include "model/site_rules.h"
#include "policy/actions.h"
#include "policy/common/fair_factors.h"
#include "policy/common/pending_queue.h"
#include "policy/slurm/node_set.h"
#include "policy/slurm/reserved_nodes.h"
#include "resource/capacity.h"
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

/* What is known of one window of the will-run tests on a set of nodes. */
struct test_window {
    size_t first_release; /* none before this position is on the nodes */
    usec end;
    usec last_test, next_test; /* no test comes between them */
    uint32_t witnesses[4];     /* all this holds while the set has these nodes */
    size_t witness_count;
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

static inline bool slurm_wants_whole_nodes(const struct slurm *slurm,
                                           const struct slurm_entry *entry)
{
    return entry->job->exclusive || entry->partition->rules->exclusive ||
           slurm->settings->select_type == SELECT_LINEAR;
}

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

/* bf_resolution, within the bounds that Slurm sets. */
static inline usec slurm_resolution(const struct slurm *slurm)
{
    return usec_max(SECOND, usec_min(slurm->settings->bf_resolution, HOUR));
}

/* The end of bf_window, after which no booking starts. */
static inline usec slurm_horizon(const struct slurm *slurm)
{
    return slurm->now + usec_min(slurm->settings->bf_window, MAX_SPAN);
}

/* The priority that a sum of weighted factors gives. */
static inline int64_t slurm_whole_priority(double sum)
{
    return (int64_t)fmin(UINT32_MAX, fmax(1, sum));
}

static inline struct test_window slurm_unknown_window(size_t first_release)
{
    return (struct test_window){first_release, .end = TIME_NONE};
}

/* A node whose first job ends before those of the others moves all windows. */
static inline void slurm_add_to_window(const struct slurm *slurm, struct test_window *window,
                                       uint32_t node)
{
    if (slurm->releases[node].next < window->first_release)
        *window = slurm_unknown_window(slurm->releases[node].next);
}

/* Gives back (sign 1) or takes (-1) the GPUs of one part of a job, whose `shared_gpu` is as in
 * struct job_part. Call slurm_note_free_gpus afterwards. */
static inline void slurm_suppose_gpus_gone(struct slurm *slurm, uint32_t gpu_group,
                                           uint32_t shared_gpu, int64_t share, int sign)
{
    struct slurm_group *group = &slurm->groups[gpu_group];
    if (shared_gpu == NO_GPU) {
        group->idle_share += sign * share;
        return;
    }
    int32_t *used = &slurm->used_share[shared_gpu];
    bool was_idle = !*used;
    *used -= sign * (int32_t)share;
    group->idle_share += (int64_t)(!*used - was_idle) * WHOLE_GPU;
    group->fractions -= sign;
}

/* site_tables.c */
MUST_USE bool slurm_load_tables(struct slurm *slurm, const struct site_rules *rules);
/* NULL if the cluster has partitions, but none of that name. */
struct slurm_partition *slurm_partition_named(struct slurm *slurm, const char *name, size_t length);
const struct slurm_qos *slurm_qos_named(const struct slurm *slurm, const char *name);

/* requests.c */
/* An empty cell leaves `time` as it is. */
MUST_USE bool slurm_read_time(struct slurm *slurm, const struct slurm_job *job,
                              enum slurm_column column, usec *time);
/* Fills in a job that has arrived. */
MUST_USE bool slurm_read_request(struct slurm *slurm, struct slurm_job *job);
/* The job's cell, valid until the next call; "" without such a column. */
const char *slurm_cell(struct slurm *slurm, const struct slurm_job *job, enum slurm_column column);
const char *slurm_spec_cell(struct slurm *slurm, const struct job_spec *spec,
                            enum slurm_column column);
/* Calls `add` with an entry for each partition in which the job could ever run. */
void slurm_each_partition(struct slurm *slurm, struct slurm_job *job,
                          void (*add)(struct slurm *slurm, struct slurm_entry entry));

/* het_jobs.c */
/* Adds a job that has arrived to its heterogeneous job, if it is in one. */
MUST_USE bool slurm_join_components(struct slurm *slurm, struct slurm_job *job);
/* Takes it out again. */
void slurm_leave_components(struct slurm *slurm, struct slurm_job *job);
/* False if the components could not start together even on an idle cluster. */
bool slurm_components_can_run(struct slurm *slurm, struct slurm_job *first);

/* constraint.c: whether a node with these features, split by `|`, meets a --constraint. */
bool constraint_met(const char *constraint, const char *features);

/* fair_share.c */
MUST_USE bool slurm_plant_fair_tree(struct slurm *slurm);
MUST_USE bool slurm_find_association(struct slurm *slurm, struct slurm_job *job);
/* Starts (sign 1) or stops (-1) charging a running job's user. */
void slurm_bill(struct slurm *slurm, struct slurm_job *job, int sign);
/* The fair-share factor of an association in this period, times its weight. */
double slurm_fair_share(struct slurm *slurm, uint32_t fair_node);
/* The last time at which Slurm recomputed priorities. */
usec slurm_tick(const struct slurm *slurm);

/* order.c */
MUST_USE bool slurm_create_queue(struct slurm *slurm, const struct policy_setup *setup);
void slurm_enqueue(struct slurm *slurm, struct slurm_entry entry);
/* Removes the job's entries, if it has any. Not during a walk. */
void slurm_dequeue(struct slurm *slurm, struct slurm_job *job);
/* Brings the order up to date if a period has ended. */
void slurm_update_queue(struct slurm *slurm);
/* The first in the order among the entries of a waiting job. */
const struct slurm_entry *slurm_best_entry(const struct slurm *slurm, const struct slurm_job *job);
/* The order among entries whose priorities are up to date, unless QOS preempt each other. */
bool slurm_goes_before(const struct slurm_entry *a, const struct slurm_entry *b);
/* Brings entry.priority up to date, and returns whether the entry's key is exact. */
bool slurm_read_priority(const struct slurm *slurm, struct queued_entry *queued);
/* Takes the entry out of slurm.queue, if it is there. */
void slurm_unfile(struct slurm *slurm, struct queued_entry *queued);
/* Files the entry at entry.priority for the rest of the period. */
void slurm_pin(struct slurm *slurm, struct queued_entry *queued);
/* Files the entry for a new period. */
void slurm_unpin(struct slurm *slurm, struct queued_entry *queued);

/* walk.c */
void slurm_leave_head(struct slurm *slurm, struct queued_entry *queued);
/* Puts the head in order for a new period. */
void slurm_update_head(struct slurm *slurm);
/* Begins a pass, which walks the queue in its order, but for the partitions that it has closed. */
void slurm_begin_walk(struct slurm *slurm, partition_test *is_closed);
/* The next entry of a runnable job that is within its limits, or NULL. It is valid until the end.
 */
const struct slurm_entry *slurm_walk(struct slurm *slurm);
/* Ends the pass. The jobs that it has started leave the queue. */
void slurm_end_walk(struct slurm *slurm);

/* priority.c */
/* Sets the priorities of a new entry. */
void slurm_prioritize(struct slurm *slurm, struct slurm_entry *entry);
/* Sets the multifactor priority of a waiting entry for a new period. */
void slurm_reprioritize(struct slurm *slurm, struct slurm_entry *entry);
/* The multifactor priority at a time, given its term for fair share. */
int64_t slurm_priority(const struct slurm *slurm, const struct slurm_entry *entry, usec time,
                       double fair_share);
/* Whether a priority can change while its job waits. */
bool slurm_priorities_change(const struct slurm *slurm);
/* The time from which the job's age counts. */
usec slurm_ages_from(const struct slurm *slurm, const struct slurm_job *job);
/* The age factor, from 0 to 1. */
double slurm_age(const struct slurm *slurm, const struct slurm_job *job, usec time);
/* Whether the entry may have nodes kept for it, by blocking its partition or by a booking. */
bool slurm_may_reserve(const struct slurm *slurm, const struct slurm_entry *entry);
/* Whether a pass should look at the job at all. */
bool slurm_is_runnable(const struct slurm *slurm, const struct slurm_job *job);

/* nodes.c */
/* Sets `nodes` to those of the entry's partition that its constraint and node lists allow. */
void slurm_allowed_nodes(const struct slurm *slurm, const struct slurm_entry *entry,
                         node_word *nodes);
/* Sets `nodes` to such of those as are up and that it may use, if it starts at
 * `start`. True if an advance reservation took any away. */
bool slurm_usable_nodes(struct slurm *slurm, const struct slurm_entry *entry, usec start,
                        node_word *nodes);
/* Gives a running job's resources back (sign 1) or takes them again (-1), in our books only. */
void slurm_suppose_gone(struct slurm *slurm, const struct slurm_job *job, int sign);
/* Brings the node's bit in slurm->with_free_gpus, and the free_share of its groups, up to date. */
void slurm_note_free_gpus(struct slurm *slurm, uint32_t node);
/* Makes a copy of slurm->chosen the job's selection. False when out of memory. */
bool slurm_keep_chosen(struct slurm *slurm, const struct slurm_entry *entry);
void slurm_drop_selection(struct slurm_job *job);
/* Starts the job on slurm->chosen, or failing that elsewhere in slurm->usable. False if the
 * scheduler refuses. */
bool slurm_start(struct slurm *slurm, const struct slurm_entry *entry);
/* Takes a job that has stopped, or is about to, out of the books. */
void slurm_vacate(struct slurm *slurm, struct slurm_job *job);
void slurm_set_expected_end(struct slurm *slurm, struct slurm_job *job, usec end);

/* select.c */
MUST_USE bool slurm_prepare_selection(struct slurm *slurm);
/* What a node with these free CPUs, memory and GPUs of one type offers. */
int32_t slurm_offer_of(const struct demand *demand, int64_t cpu_milli, int64_t memory_mb,
                       int64_t free_share);
/* The sum of the offers, counted no further than the job's need. */
int32_t slurm_total_offer(const struct slurm *slurm, const struct slurm_entry *entry,
                          const node_word *nodes);
/* Sets slurm->chosen to Slurm's choice among the nodes. False if the job does not fit. */
bool slurm_select(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes);
/* Adds to slurm->chosen. */
void slurm_choose_part(struct slurm *slurm, const struct demand *demand, uint32_t node,
                       uint32_t gpu_group, int32_t gpus);
/* Sets slurm->chosen to all of the nodes, if the job fits so. */
bool slurm_select_all(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes);
/* Whether the job would fit on the nodes if they were empty. */
bool slurm_fits_empty(const struct slurm *slurm, const struct slurm_entry *entry,
                      const node_word *nodes);

/* preempt.c */
bool slurm_may_preempt_any(const struct slurm *slurm, const struct slurm_entry *entry);
/* Supposes all that the entry may preempt gone (sign 1), or back (-1). */
void slurm_suppose_preempted(struct slurm *slurm, const struct slurm_entry *entry, int sign);
bool slurm_can_preempt(const struct slurm *slurm, const struct slurm_entry *entry,
                       const struct slurm_job *victim);
/* Sets the timer of a job that starts for when it may first be preempted. */
void slurm_await_end_of_exemption(struct slurm *slurm, struct slurm_job *job);
/* Stops a running job that was preempted, to requeue or cancel it. */
void slurm_stop_victim(struct slurm *slurm, struct slurm_job *victim);
/* Starts the job on some of the nodes, preempting others if it must and may. False if it cannot
 * start now, which includes waiting out its victims' grace time. */
bool slurm_run_now(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes);

/* will_run.c */
/* The earliest time at which the job fits on the nodes if running jobs end at their
 * limits, with its nodes then in slurm->chosen. TIME_NEVER if there is none up to `latest`. */
usec slurm_will_run(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes,
                    usec latest);
/* Of the tests that slurm_will_run makes up to `latest` for a job that preempts nothing, none comes
 * after the time returned. The window spares most of the work of the next call, whose `latest` must
 * be no earlier. Nodes may leave the set meanwhile, or join it through slurm_add_to_window. */
usec slurm_last_test_bound(struct slurm *slurm, struct test_window *window, const node_word *nodes,
                           usec latest);

/* releases.c */
/* Prepares for questions about the entry's future, which hold until a job starts or stops. Those
 * are the next three, and those of will_run.c. */
MUST_USE bool slurm_look_ahead(struct slurm *slurm, const struct slurm_entry *entry);
/* The position of the first release after the time. */
size_t slurm_release_after(struct slurm *slurm, usec time);
/* The nodes where the running jobs may leave room for a part of the job by the time. The set is
 * valid until the next question. */
const node_word *slurm_nodes_with_room(struct slurm *slurm, usec time);
/* False if they leave the job no room on the nodes up to the time. */
bool slurm_may_fit_by(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes,
                      usec time);

/* bookings.c */
/* Drops the bookings of the last pass. */
MUST_USE bool slurm_clear_bookings(struct slurm *slurm);
/* Books the nodes of slurm->chosen. */
void slurm_book_chosen(struct slurm *slurm, usec start, usec end);
/* Whether the bookings cut time into as many stretches as bf_node_space_size allows. */
bool slurm_bookings_are_full(const struct slurm *slurm);
/* Whether any node of slurm->chosen is booked in that time. */
bool slurm_chosen_is_booked(const struct slurm *slurm, usec start, usec end);
/* The time by which each of the nodes has been booked; TIME_NEVER if one is never. */
usec slurm_all_booked_by(const struct slurm *slurm, const node_word *nodes);
/* Removes from `nodes` those that are booked at any time from `start` to `end`. */
void slurm_drop_booked(const struct slurm *slurm, usec start, usec end, node_word *nodes);
/* The first time after `time` at which a booking of one of the nodes ends, or TIME_NEVER. */
usec slurm_next_opening(const struct slurm *slurm, usec time, const node_word *nodes);
/* The last such time before `time`, or else now. */
usec slurm_last_opening(const struct slurm *slurm, usec time, const node_word *nodes);

/* next_try.c: the first time from `from` on at which the backfill pass has to try the job, or a
 * time past the horizon. A job that can start now is tried now. It overwrites slurm->usable. */
usec slurm_next_try(struct slurm *slurm, const struct slurm_entry *entry, usec from);

/* main_loop.c and backfill.c */
void slurm_main_pass(struct slurm *slurm, bool full);
void slurm_backfill_pass(struct slurm *slurm);

#endif
