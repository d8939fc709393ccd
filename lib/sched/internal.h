/* Private to lib/sched. sched.c handles events, fit.c tests whether a job fits, actions.c stages,
 * queries.c answers, and commit.c applies. */
#ifndef SCHED_INTERNAL_H
#define SCHED_INTERNAL_H

#include "place/placer_call.h"
#include "policy/actions.h"
#include "policy/room_bounds.h"
#include "resource/availability_profile.h"
#include "sched/sched.h"

enum { SIZE_CLASSES = 25 }; /* 2^24 is above MAX_GPUS */

/* A set of GPUs given to one job, or to two. A job keeps its GPUs exactly when its staged
 * allocation is the one that it ran on. */
struct gpu_alloc {
    struct placement placement;
    int type;
    int32_t gpus;
    type_set spanned;                  /* once it is staged: the types of its GPUs besides `type` */
    struct job *holders[2];            /* as staged; holders[0] is NULL when it is given up */
    const struct job_spec *placed_for; /* in whose name the placer books it */
    int users;                         /* jobs that run on it, as applied */
    uint32_t wanted_group;             /* or NO_GROUP */
    bool placed;                       /* its GPUs are chosen */
    bool outside;                      /* of the cluster */
    bool spare_cycles;                 /* holders[1] gets only what holders[0] leaves unused */
    uint8_t size_class;                /* it has room for 2^size_class GPUs */
    struct gpu_alloc *next_free;
};

/* What advance reservations ask of a job that starts now. */
struct timed_run {
    struct reservation_rights rights;
    usec end; /* as they expect it; TIME_NONE if none lies ahead */
};

/* The state of sched_tally_begin. */
struct preemption_tally {
    uint64_t number;      /* counts tallies */
    struct demand demand; /* of the job */
    struct timed_run run; /* of the job */
    const struct pool *pool;
    bool counts_nodes;          /* the job is under a limit on nodes, which any victim may ease */
    int32_t lacking;            /* how many of its GPUs have no room yet */
    struct tally_room room;     /* from the victim that was added last */
    const uint8_t *levels;      /* by pool node; NULL if no advance reservation lies ahead */
    struct tallied_gpu *gpus;   /* by GPU; NULL until the first tally */
    struct tallied_node *nodes; /* by node; NULL until the first tally */
};

/* What unreserved_nodes.c keeps. It is filled in by searches, which change nothing else. */
struct unreserved_index {
    struct unreserved_nodes *by_pool;
    size_t capacity;
    size_t past_edges; /* how many of reservations.edges were over at the last search */
};

struct sched {
    struct sched_config config;
    struct sched_driver driver;
    struct diag *diag;
    struct arena arena;

    const struct workload *seen; /* by the policy: the real one, or `speed_agnostic` */
    struct workload speed_agnostic;
    const struct policy *policy;
    void *policy_state;
    const struct placer *placer;
    void *placer_state;
    bool placer_compares_types;
    bool placer_refuses; /* it may refuse any job although there is room */

    struct quota_tree *quotas; /* own_quotas, or another scheduler's */
    struct quota_tree own_quotas;
    size_t over_limit;         /* jobs that their limits can never allow */
    uint32_t first_over_limit; /* the index of the first of those */

    struct capacity capacity;
    struct node_room *scratch;
    int32_t *node_rooms;    /* scratch for node_limits.c, by node */
    uint32_t *hidden_nodes; /* see hide_surplus_nodes */
    struct ranker *ranker;
    struct preemption_tally tally;
    bool has_mig; /* some GPUs are cut into MIG slices */
    /* Jobs of different pools compete: for a node's CPUs and memory, for power, for the nodes that
     * a limit counts, or for GPUs that are in two partitions or that a spanning job can use. */
    bool pools_interact;
    /* When counts suffice, staging only counts, in `idle`, and `capacity` shows what is applied.
     * Otherwise every action is booked in `capacity` at once. */
    bool counts_suffice;
    /* Besides, each type is one GPU group, and nobody asks which of its GPUs a job has. Then
     * nothing is chosen or booked, and every placement names the GPU group's first GPUs. */
    bool counts_only;
    int32_t idle[MAX_TYPES], down[MAX_TYPES];
    int64_t power;         /* as staged, if it is capped */
    uint32_t wanted_group; /* during sched_assign_near, else NO_GROUP */
    bool types_open;       /* set while a job is offered one type after another, not a given one */
    bool refused_by_power; /* set when a placement drew more than the cap leaves */
    const struct placement *wanted_gpus; /* during sched_assign_at, else NULL */

    struct availability availability; /* zeroed until a policy asks for it */
    node_limit *node_limit;           /* during sched_assign_where, else NULL */
    void *limit_context;
    bool rules_waived;         /* see sched_waive_rules */
    struct withheld *withheld; /* scratch: what is hidden from the placer */
    uint32_t *withheld_gpus;
    size_t withheld_capacity, withheld_gpu_capacity;
    struct intern_table *reservation_classes; /* NULL without advance reservations */
    struct unreserved_index *unreserved;      /* NULL without them */
    usec next_edge;              /* when a reservation next opens or closes, or TIME_NEVER */
    bool seeks_reason;           /* sched_test is at work, and needs the next field */
    bool refused_by_reservation; /* set when the placer's choice was not allowed for that reason */

    bool failed;                  /* a call that returns no status has failed; the diag says why */
    const struct job *pinned_job; /* during sched_decide_pinned, else NULL */
    const struct pinned_placement *pin; /* where that job must go */
    usec now;
    struct timers timers;
    struct timer own_timer;
    struct link running;

    struct job *touched, **touched_end; /* named by an action since the last decision */
    struct unplaced {
        struct gpu_alloc *alloc;
        size_t order;
    } * unplaced;
    size_t unplaced_capacity;

    struct job *free_jobs;
    size_t job_records, job_bytes, driver_offset;
    struct gpu_alloc *free_allocs[SIZE_CLASSES];
};

/* gpu_alloc.c */
struct gpu_alloc *alloc_new(struct sched *sched, const struct job *job, int type);
/* Recycles the allocation if no job runs on it or is staged for it. */
void alloc_drop(struct sched *sched, struct gpu_alloc *alloc);
/* Asks the placer for GPUs for the job, taking nothing. */
bool alloc_place(struct sched *sched, struct gpu_alloc *alloc, const struct job *job);
/* Chooses and books the GPUs of an allocation that was staged while counts sufficed. */
bool alloc_settle(struct sched *sched, struct gpu_alloc *alloc);
void alloc_book(struct sched *sched, struct gpu_alloc *alloc, int sign);

/* Whether the power cap leaves enough for a placed allocation. */
bool alloc_within_power(const struct sched *sched, const struct gpu_alloc *alloc);
/* Whether a job's limits allow it on an allocation, whose GPUs may be of several types. */
bool alloc_within_limits(const struct sched *sched, const struct gpu_alloc *alloc,
                         const struct job *job);

/* node_limits.c, for a class that counts nodes. */
/* The first account whose limit on nodes the job would pass wherever it went, or NULL. With
 * `alone`, as if no other job ran. */
const struct quota_account *node_refusal(const struct sched *sched,
                                         const struct quota_class *quotas,
                                         const struct job_profile *profile, int type, bool alone);
/* Drains nodes until any placement on the rest is within the job's limits. Returns how many. The
 * caller ends the drains of that many sched->hidden_nodes. */
size_t hide_surplus_nodes(struct sched *sched, const struct job *job, int type);

/* span_types.c */
/* The types of a placed allocation's GPUs. */
type_set alloc_types(const struct sched *sched, const struct gpu_alloc *alloc);
/* What a job holds on an allocation. The result may point to `gpus_by_type`, of MAX_TYPES. */
struct quota_usage alloc_usage(const struct sched *sched, const struct gpu_alloc *alloc,
                               const struct job *job, int32_t *gpus_by_type);
/* As quota_refusal, for a job that may take GPUs of `type` and of its span_with. */
const struct quota_account *spanning_refusal(const struct sched *sched,
                                             const struct quota_class *quotas,
                                             const struct job_spec *spec,
                                             const struct job_profile *profile, int type,
                                             bool alone);
/* Places such a job on the request's type alone, or else on several, within its limits. */
bool place_spanning(const struct sched *sched, const struct job *job,
                    const struct placer_call *call, const struct place_request *request,
                    struct placement *placement);

/* fit.c */
/* The allocation that the job would get on the type, or NULL. Stage it or drop it. */
struct gpu_alloc *offer(struct sched *sched, const struct job *job, int type);
/* Whether the job can have again the GPUs that it ran on before this decision. */
bool can_go_back(const struct sched *sched, const struct job *job);
/* Whether the job would be within its limits if no other job ran. */
bool limits_ever_allow(const struct sched *sched, const struct quota_class *quotas,
                       const struct job_spec *spec);

static inline bool within_limits(const struct sched *sched, const struct job *job, int type)
{
    return !job->quotas || sched->rules_waived || !sched_refusing_account(sched, job, type);
}

/* actions.c: takes the job off its staged allocation, if it has one. */
void unstage(struct sched *sched, struct job *job);

/* availability.c */
/* Makes the availability profile, if there is one, keep nodes. */
MUST_USE bool track_availability_by_node(struct sched *sched);
/* These two enter (sign 1) or take back (-1) what the policy does not book itself. */
void note_node_closed(struct sched *sched, uint32_t node, int sign);
void note_foreign_job(struct sched *sched, const struct placement *placement,
                      const struct demand *demand, int sign);
/* Which advance reservations the job may use. */
struct reservation_rights rights_of(const struct sched *sched, const struct job *job);
/* The run of a job that would start now on a type. */
struct timed_run timed_run_for(const struct sched *sched, const struct job *job, int type);
/* Whether reservations and sched->node_limit let the job start on a placed allocation. */
bool alloc_allows(struct sched *sched, const struct gpu_alloc *alloc, const struct job *job);
/* As alloc_place, on the nodes that alloc_allows. */
bool alloc_place_restricted(struct sched *sched, struct gpu_alloc *alloc, const struct job *job);

/* Whether any advance reservation is open or still to come. */
static inline bool reservations_lie_ahead(const struct sched *sched)
{
    const struct reservations *table = &sched->config.workload->reservations;
    return sched->reservation_classes && sched->now < table->edges[2 * table->count - 1];
}

/* Whether advance reservations let the run start on the node. */
static inline bool run_may_use(const struct sched *sched, const struct timed_run *run,
                               uint32_t node)
{
    return run->end == TIME_NONE || reservations_allow(&sched->config.workload->reservations,
                                                       &run->rights, node, sched->now, run->end);
}

/* Whether the job is exclusive, and another is on the node. */
static inline bool is_too_busy(const struct sched *sched, const struct demand *demand,
                               uint32_t node)
{
    return demand->exclusive && !capacity_node_is_idle(&sched->capacity, node);
}

/* Whether anything but free capacity restricts the nodes of a placement. */
static inline bool is_restricted(const struct sched *sched)
{
    return sched->node_limit || (reservations_lie_ahead(sched) && !sched->rules_waived);
}

/* timed_class.c */
enum { FIRST_RESERVATION_CLASS = 1 << 30 }; /* above every placer's classes */

/* The placer's class. A job that a limit keeps off some nodes tells nothing of the room for jobs
 * with other limits, so their classes differ. */
static inline uint32_t untimed_class(const struct sched *sched, const struct job *job)
{
    const struct placer *placer = sched->placer;
    uint32_t own =
        placer->class_of ? placer->class_of(sched->placer_state, job->spec, job->profile) : 0;
    if (!quota_counts_nodes(job->quotas))
        return own;
    return own ? UINT32_MAX - job->submit_order : 2U * FIRST_RESERVATION_CLASS + job->quotas->id;
}

/* Splits a placer's class by the rights and stated times that decide where a job may start. */
uint32_t reservation_class(const struct sched *sched, const struct job *job, uint32_t placer_class);
/* The run of a job of a timed class that would start now on a type. */
struct timed_run timed_run_of(const struct sched *sched, struct timed_class timed, int type);

/* unreserved_nodes.c */
/* A bit set that has at least the pool nodes which advance reservations leave to the run. NULL when
 * out of memory. */
const uint64_t *unreserved_nodes(const struct sched *sched, const struct pool *pool,
                                 const struct timed_run *run);

/* The levels of a pool's nodes, for jobs without a right to any reservation. NULL when out of
 * memory. */
const struct level_sets *node_levels(const struct sched *sched, const struct pool *pool);

/* room_bounds.c */
/* Whether the pools show all the room that a job with the demand could get. */
bool pools_tell_all(const struct sched *sched, const struct demand *demand);
/* How many GPUs of the demand have no room on the pool's nodes that are left to the run. */
int32_t pool_lack(const struct sched *sched, const struct pool *pool, const struct demand *demand,
                  const struct timed_run *run);

/* commit.c */
MUST_USE bool fail_placer_refused(struct sched *sched, const struct job *job);
/* Chooses nodes for the jobs that were staged while counts sufficed. */
MUST_USE bool place_counted(struct sched *sched);
MUST_USE bool commit(struct sched *sched);
void stop_running(struct sched *sched, struct job *job);
void recycle_job(struct sched *sched, struct job *job);

static inline const struct pinned_placement *pinned_placement_of(const struct sched *sched,
                                                                 const struct job *job)
{
    if (job == sched->pinned_job)
        return sched->pin;
    return sched->driver.pinned ? sched->driver.pinned(sched->driver.context, job) : NULL;
}

static inline void tell_stopping(struct sched *sched, struct job *job)
{
    if (sched->driver.stopping)
        sched->driver.stopping(sched->driver.context, job);
}

static inline void tell_started(struct sched *sched, struct job *job, bool stayed)
{
    if (sched->driver.started)
        sched->driver.started(sched->driver.context, job, stayed);
}

#endif
