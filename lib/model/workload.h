/* A workload binds jobs to a cluster and a throughput table: where each job may run, and how fast.
 * It is constant once bound, so runs on several threads may share one.
 *
 * Work is measured in microseconds of ideal time (alone, packed, on the fastest allowed type), and
 * a speed is work done per microsecond: 1 at best, 0 where the job cannot run. */
#ifndef MODEL_WORKLOAD_H
#define MODEL_WORKLOAD_H

#include "base/mask_tree.h"
#include "model/cluster.h"
#include "model/entities.h"
#include "model/jobs.h"
#include "model/limits.h"
#include "model/models.h"
#include "model/outages.h"
#include "model/power.h"
#include "model/reservations.h"
#include "model/throughputs.h"

/* What a job needs to fit. If one job does not fit, no other of the same demand does. */
struct demand {
    int64_t cpu_milli, memory_mb; /* 0 where the cluster does not limit them */
    int32_t gpus, share;          /* as in job_request */
    int32_t nodes; /* it runs on exactly this many, its GPUs divided evenly; 0: on any number */
    int32_t gpus_per_node : 31; /* the most on one of those nodes */
    uint32_t exclusive : 1;     /* no other job may be on its nodes */
    uint32_t partition;         /* in cluster.partitions; NO_NAME: any node */
    uint32_t id;                /* below workload.demand_count */
    type_set types;             /* allowed, runnable and large enough; none for a CPU job */
    type_set packed_only;       /* where it cannot run spread */
    type_set span_types;        /* those from which it may take GPUs together; usually none */
};

enum reject_reason {
    REJECT_NONE,
    REJECT_NO_RATE,   /* steps alone, and no rate above 0 on any type here */
    REJECT_TYPE,      /* the cluster has none of its gpu_types */
    REJECT_PARTITION, /* the cluster has no such partition */
    REJECT_SIZE,      /* more GPUs than any type has for it */
    REJECT_SHAPE,     /* too few nodes have room for its shape */
    REJECT_HOST,      /* more CPUs or memory than the nodes have beside the GPUs */
    REJECT_POWER,     /* more than the power cap leaves */
    REJECT_COUNT,
};

struct step_plan;

/* What an elastic job may become. Speeds stay relative to its own size, so they may exceed 1. */
struct scaling {
    const struct job_profile *sizes; /* the smallest first */
    int size_count;
    /* The best batch size changes from phase to phase of the job. */
    int phase_count;
    const double *left_after; /* by phase: the part of its work; NULL for a single phase */
};

/* A request as bound to the cluster: where its jobs fit, and how fast they run there. */
struct job_profile {
    uint32_t id; /* that of the request */
    enum reject_reason reject_reason;
    struct demand demand;
    double gpus;                   /* num_gpus, fractions included */
    const double *packed, *spread; /* speed by type, on the type's fastest node */
    const uint8_t *fastest_first;  /* demand.types; of equals, too_small ones last */
    const int32_t *fewest_nodes;   /* by type: on more than these it is spread */
    /* For a job that may span types, else NULL. By type: the others, all at least as fast, from
     * which it may make up what that type lacks. */
    const type_set *span_with;
    type_set too_small; /* of demand.span_types: those that can never hold the job alone */
    /* By type, or NULL: the step from which its speeds were modelled (model/step_plan.h). An entry
     * is NULL where the speed has another source, such as a row of the user's table. */
    const struct step_plan *const *plans;
    struct model_facts facts;
    int type_count;
    uint32_t model;        /* in the throughput table if that sets its speeds, else NO_NAME */
    double steps_per_sec;  /* at speed 1; NaN without such a model */
    double required_rate;  /* above 0 for a service, which lasts its duration at any speed */
    type_set node_paced;   /* types on which a slower node slows it */
    double pace;           /* seconds of `duration` that pass per second at speed 1 */
    double best_rate;      /* what speed 1 is, in the unit of the table or of --speed */
    double steps_per_work; /* steps run for one of the job's `steps`, at its own batch size */

    const struct scaling *scaling; /* NULL for a rigid job */
    int size;                      /* its place in scaling->sizes, or OWN_SIZE */
    bool by_steps;                 /* its work comes from steps, not from duration */
    const double *tuned;           /* NULL, or speeds at the best batch size: see profile_speed */
};

#define OWN_SIZE (-1)

struct services;
struct site_rules;
struct tariff;
struct topology;

struct workload_options {
    const char *speeds;       /* "h100=3,v100=1", or NULL */
    const char *assume_model; /* for jobs without one, or NULL */
    /* Side tables. One whose path is NULL is not given. */
    struct table_source models, efficiency, outages, reservations, entities, limits;
    struct table_source topology;  /* the tree of switches */
    struct table_source estimated; /* the throughputs that policies see */
    struct table_source gpu_specs; /* the user's own GPU types */
    double power_cap;              /* watts, or 0 */
    bool ignore_gpu_types, ignore_partitions, ignore_shapes;
    bool run_unrated; /* a job with steps of a model that has no rate runs, for an unknown time */
    bool span_types;  /* every job may span GPU types */
    const struct site_rules *site; /* the rules of --site, or NULL */
};

struct workload {
    const struct jobs *jobs; /* these three are borrowed */
    const struct cluster *cluster;
    const struct throughputs *throughputs;
    struct job_profile *profiles; /* by request */
    size_t profile_count, profile_capacity;
    size_t demand_count;             /* distinct demands among the profiles and their sizes */
    uint32_t *by_submit;             /* job indexes, by submit time and then input order */
    uint32_t table_types[MAX_TYPES]; /* each cluster type's number in the throughput table */
    usec *after_delay;               /* beside jobs.after; NULL without that column */
    struct outages outages;
    struct reservations reservations;
    struct entities entities; /* empty if no table was given */
    struct limits limits;
    const struct site_rules *site;   /* borrowed; NULL without --site */
    const struct topology *topology; /* NULL if no network is modelled */
    const struct services *services; /* borrowed; NULL without --demand */
    const struct tariff *tariff;     /* borrowed; NULL without --tariff */
    bool ignores_partitions;
    struct power power;
    const struct workload *estimated; /* with the speeds that policies see, or NULL for these */
    struct throughputs estimated_table;
    struct binder *binder; /* private to lib/model */
    struct arena arena;
};

/* Warns, once each, of interpolated rates and of types whose speeds nothing tells apart. */
MUST_USE bool workload_bind(struct workload *workload, const struct jobs *jobs,
                            const struct cluster *cluster, const struct throughputs *throughputs,
                            const struct workload_options *options, struct diag *diag);
void workload_free(struct workload *workload);

static inline const struct job_profile *workload_profile(const struct workload *workload,
                                                         const struct job_spec *spec)
{
    return &workload->profiles[spec->request];
}

/* The profile of the same size in another copy of the workload. */
static inline const struct job_profile *workload_same_profile(const struct workload *workload,
                                                              const struct job_profile *profile)
{
    const struct job_profile *own = &workload->profiles[profile->id];
    return profile->size == OWN_SIZE ? own : &own->scaling->sizes[profile->size];
}

/* The other types whose GPUs the job may take when it runs on `type`. */
static inline type_set profile_span_with(const struct job_profile *profile, int type)
{
    return profile->span_with && type != NO_TYPE ? profile->span_with[type] : 0;
}

/* The types that must have room together if the job is ever to run on `type`. */
static inline type_set profile_types_needed(const struct job_profile *profile, int type)
{
    return type_bit(type) |
           (profile->too_small & type_bit(type) ? profile_span_with(profile, type) : 0);
}

#define UNTUNED (-1)

/* At the best batch size for a phase, or for UNTUNED at the job's own. */
static inline double profile_speed(const struct job_profile *profile, int type, bool spread,
                                   int phase)
{
    ptrdiff_t types = profile->spread - profile->packed;
    if (phase == UNTUNED || !profile->tuned)
        return profile->packed[spread * types + type];
    return profile->tuned[(2 * phase + spread) * types + type];
}

/* Its mean speed over those GPUs that it may use, of `gpus` by type. */
static inline double profile_mean_speed(const struct job_profile *profile, const double *gpus)
{
    double speed = 0, own = 0;
    for (type_set rest = profile->demand.types; rest; rest &= rest - 1) {
        int type = lowest_bit(rest);
        speed += gpus[type] * profile->packed[type];
        own += gpus[type];
    }
    return speed / own;
}

/* The types from fastest_first[*next] on that are as fast as it; moves *next past them. */
static inline type_set next_speed_tier(const struct job_profile *profile, int *next)
{
    double speed = profile->packed[profile->fastest_first[*next]];
    type_set tier = 0;
    while (*next < profile->type_count && profile->packed[profile->fastest_first[*next]] == speed)
        tier |= type_bit(profile->fastest_first[(*next)++]);
    return tier;
}

/* The job's speed on the slowest node of one type. */
static inline double profile_speed_on_slowest_node(const struct cluster *cluster,
                                                   const struct job_profile *profile, int type,
                                                   bool may_spread)
{
    double speed = profile->packed[type];
    if (may_spread && profile->spread[type] > 0)
        speed = fmin(speed, profile->spread[type]);
    const struct gpu_type *row = &cluster->types[type];
    return profile->node_paced & type_bit(type) ? speed * (row->least_speed / row->speed) : speed;
}

/* Before its nodes are chosen: the job's speed on the worst of them, which may be of a type that it
 * spans. */
static inline double profile_worst_speed(const struct cluster *cluster,
                                         const struct job_profile *profile, int type)
{
    if (type == NO_TYPE || profile->required_rate > 0)
        return 1;
    if (profile->demand.gpus <= 1)
        return profile_speed_on_slowest_node(cluster, profile, type, false);
    type_set others = profile_span_with(profile, type);
    double speed = profile_speed_on_slowest_node(
        cluster, profile, type, others || cluster->gpu_group_count > (size_t)cluster->type_count);
    for (; others; others &= others - 1)
        speed =
            fmin(speed, profile_speed_on_slowest_node(cluster, profile, lowest_bit(others), true));
    return speed;
}

/* What a restart or a move costs: the model's own checkpoint time, else `overhead`. */
static inline usec restart_time(const struct job_profile *profile, usec overhead)
{
    return profile->facts.checkpoint == TIME_NONE ? overhead : profile->facts.checkpoint;
}

static inline bool cluster_has_prices(const struct cluster *cluster)
{
    for (size_t b = 0; b < cluster->gpu_group_count; b++)
        if (!isnan(cluster->gpu_groups[b].price_per_hour))
            return true;
    return false;
}

static inline bool cluster_has_watts(const struct cluster *cluster)
{
    for (size_t b = 0; b < cluster->gpu_group_count; b++)
        if (!isnan(cluster->gpu_groups[b].watts))
            return true;
    return false;
}

/* Every node is in partition NO_NAME. */
static inline bool node_in_partition(const struct node *node, uint32_t partition)
{
    for (uint32_t p = 0; p < node->partition_count; p++)
        if (node->partitions[p] == partition)
            return true;
    return partition == NO_NAME;
}

/* Whether a job needs more of its nodes than GPUs. */
static inline bool demand_needs_hosts(const struct demand *demand)
{
    return demand->cpu_milli || demand->memory_mb || demand->exclusive;
}

/* All of a job's GPUs, in millionths of one. */
static inline int64_t demand_share(const struct demand *demand)
{
    return (int64_t)demand->gpus * demand->share;
}

/* The GPUs on one node of a job with a shape. The nodes that have one more come first. */
static inline int32_t demand_node_gpus(const struct demand *demand, int32_t index)
{
    return demand->gpus / demand->nodes + (index < demand->gpus % demand->nodes);
}

/* The part of a job's CPUs or memory that goes with `gpus` of its GPUs, or with one of the nodes of
 * a CPU job. */
static inline int64_t demand_part(const struct demand *demand, int64_t amount, int32_t gpus)
{
    if (!demand->gpus && demand->nodes)
        return amount / demand->nodes;
    return gpus == demand->gpus ? amount : (int64_t)((double)amount * gpus / demand->gpus);
}

/* How many of a job's GPUs these CPUs and memory can serve. For a CPU job, 1 if they suffice for
 * one of its nodes. */
static inline int32_t demand_served(const struct demand *demand, int64_t cpu_milli,
                                    int64_t memory_mb)
{
    if (cpu_milli >= demand->cpu_milli && memory_mb >= demand->memory_mb)
        return demand->gpus ? demand->gpus : 1;
    if (cpu_milli < 0 || memory_mb < 0) /* the node is down, or an exclusive job has it */
        return 0;
    if (!demand->gpus)
        return cpu_milli >= demand_part(demand, demand->cpu_milli, 0) &&
               memory_mb >= demand_part(demand, demand->memory_mb, 0);
    double gpus = demand->gpus;
    if (cpu_milli < demand->cpu_milli)
        gpus = (double)cpu_milli * demand->gpus / (double)demand->cpu_milli;
    if (memory_mb < demand->memory_mb)
        gpus = fmin(gpus, (double)memory_mb * demand->gpus / (double)demand->memory_mb);
    return (int32_t)gpus;
}

/* A bound on that. A gang's parts are rounded down, so it can go back to nodes with a little less
 * than demand_served asks for. */
static inline int32_t demand_most_served(const struct demand *demand, int64_t cpu_milli,
                                         int64_t memory_mb)
{
    bool rounded = demand->gpus > 1 && cpu_milli >= 0 && memory_mb >= 0;
    return demand_served(demand, cpu_milli + rounded, memory_mb + rounded);
}

/* The empty cluster without some nodes, which are flagged by node. NULL when out of memory. */
struct fit_survey *workload_survey_without(const struct workload *workload, const bool *left_out,
                                           struct arena *arena);
/* Whether a job that fits the whole cluster also fits there. */
bool profile_fits_in(const struct fit_survey *survey, const struct job_profile *profile);

/* The job's ideal time in microseconds; INFINITY if it has neither duration nor steps. */
double workload_work(const struct workload *workload, const struct job_spec *spec);

/* The job's estimate in units of work, or without one its work. */
double workload_stated_work(const struct workload *workload, const struct job_spec *spec);
/* What remains of that, if `work_left` is what is truly left. */
double workload_stated_work_left(const struct workload *workload, const struct job_spec *spec,
                                 double work_left);
/* How long, by workload_stated_work, the rest of a job of this size lasts on the type's worst
 * nodes. `work_left` is what is truly left. */
usec workload_stated_time(const struct workload *workload, const struct job_spec *spec,
                          const struct job_profile *profile, int type, double work_left);

/* The job's place in by_submit. Once the job has arrived, it does not change. */
uint32_t workload_submit_order(const struct workload *workload, const struct job_spec *spec);

/* Makes a view in which a job is as fast on every type as on its best, for a policy that must not
 * know the speeds. Pass it zeroed at first, and again whenever `workload` has gained jobs. It lives
 * in `arena`, borrows from the original, and is not passed to workload_free. */
MUST_USE bool workload_speed_agnostic(struct workload *speed_agnostic,
                                      const struct workload *workload, struct arena *arena);

/* Warns of the jobs that can never run, by cause, in one line. */
void workload_warn_rejected(const struct workload *workload, struct diag *diag);
/* Warns of names in limits and reservations that were probably meant for some job, and match none.
 */
void workload_warn_unmatched_names(const struct workload *workload, struct diag *diag);
/* Warns if only some GPUs have a price, so that costs leave out the others. */
void workload_warn_unpriced(const struct workload *workload, struct diag *diag);
/* Warns if more work arrives for some GPU types than they can do. */
void workload_warn_load(const struct workload *workload, struct diag *diag);

#endif
