/* Who runs on which node, and the model of how they slow each other down there.
 *
 * A worker loads its node's CPUs and PCIe, and its network if the job is on several nodes;
 * a parameter server loads CPUs and network. On each of its nodes a job is slowed by
 *
 *     1 + sum over resources of (own intensity) x (the others' intensity) / (node's GPUs - 1)
 *
 * and it runs at the pace of the worst. docs/throughput-model.md gives the constants' origin. */
#ifndef MODEL_INTERFERENCE_H
#define MODEL_INTERFERENCE_H

#include "base/list.h"
#include "model/placement.h"
#include "model/workload.h"

enum { INTENSITY_CPU, INTENSITY_PCIE, INTENSITY_NETWORK, INTENSITY_COUNT };

/* The tasks of one job on one node. */
struct node_tasks {
    struct resident_job *resident;
    uint32_t node;
    int32_t workers, param_servers;
    int64_t intensity[INTENSITY_COUNT]; /* in millionths, so that sums are exact */
    struct link on_node;                /* in node_load.tasks */
    struct node_tasks *next;            /* of the same job */
};

/* A job that has tasks on nodes. */
struct resident_job {
    const struct job_profile *profile; /* with true speeds */
    const void *owner;                 /* the caller's key for resident_find */
    struct resident_job *partner;      /* on the same GPUs, at the table's pair rate */
    struct node_tasks *tasks;          /* a list, with an entry for each of its nodes */
    int type;
    int32_t nodes;                   /* with any of its tasks */
    int32_t worker_nodes;            /* with any of its workers */
    int32_t workers, param_servers;  /* on all nodes */
    struct resident_job *next_spare; /* in interference.spare_residents */
    double noted;                    /* the caller's: a speed to compare with later */
    uint64_t visit;                  /* the caller's: marks the job as seen in a pass */
};

/* What runs on one node. */
struct node_load {
    struct link tasks;                  /* of struct node_tasks */
    int64_t intensity[INTENSITY_COUNT]; /* the sum over the tasks */
    int32_t gpus;
};

struct interference {
    const struct workload *workload;
    const uint32_t *group_of;             /* by GPU */
    struct node_load *nodes;              /* by node */
    struct resident_job *spare_residents; /* freed records, for reuse */
    struct node_tasks *spare_tasks;       /* freed records, for reuse */
    struct arena *arena;                  /* its `failed` tells of any failure below */
};

/* Starts with every node empty. False when out of memory. */
MUST_USE bool interference_init(struct interference *interference, const struct workload *workload,
                                const uint32_t *group_of, struct arena *arena);
/* Adds a job without tasks; NULL when out of memory. */
struct resident_job *resident_new(struct interference *interference,
                                  const struct job_profile *profile, int type, const void *owner);
/* Adds workers and parameter servers on a node; negative counts take them off. */
void resident_change(struct interference *interference, struct resident_job *resident,
                     uint32_t node, int32_t workers, int32_t param_servers);
/* Adds a job with all the tasks of its placement; NULL when out of memory. */
struct resident_job *resident_place(struct interference *interference,
                                    const struct job_profile *profile,
                                    const struct placement *placement, const void *owner);
/* The job with that owner and a task on that node, or NULL. */
struct resident_job *resident_find(const struct interference *interference, uint32_t node,
                                   const void *owner);
/* Removes a job and its tasks. */
void resident_free(struct interference *interference, struct resident_job *resident);

/* The factor by which a job is slowed beyond what the throughput table says of its placement; at
 * least 1. */
double resident_slowdown(const struct interference *interference,
                         const struct resident_job *resident);
/* A job's speed, relative to its speed alone and packed. */
double resident_speed(const struct interference *interference, const struct resident_job *resident);

static inline struct node_tasks *node_tasks_at(const struct link *link)
{
    return container_of(link, struct node_tasks, on_node);
}

/* How many of the job's parameter servers are placed. */
static inline int32_t profile_param_servers(const struct workload *workload,
                                            const struct job_profile *profile)
{
    int64_t param_servers =
        profile->demand.gpus ? workload->jobs->requests[profile->id].param_servers : 0;
    return param_servers < MAX_PARAM_SERVERS ? (int32_t)param_servers : MAX_PARAM_SERVERS;
}

/* The node of a parameter server. Unless the placer chose, each is with one of the workers. */
static inline uint32_t param_server_node(const struct cluster *cluster, const uint32_t *group_of,
                                         const struct placement *placement, int32_t server)
{
    return placement->has_param_servers
               ? placement->param_servers[server]
               : cluster->gpu_groups[group_of[placement->gpus[server % placement->count]]].node;
}

#endif
