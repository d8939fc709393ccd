/* GPUs for the replicas of inference services, taken past the policy and the placer.
 *
 * A replica gets idle GPUs on the fullest node that has enough. If there are none, it preempts jobs
 * on the node where that hits the lowest priority, and then the fewest GPUs. A replica that is
 * larger than any node is split evenly over the fewest. Replicas never preempt each other. */
#ifndef SIM_REPLICAS_H
#define SIM_REPLICAS_H

#include "model/services.h"
#include "sim/scheduler_set.h"

/* The GPUs that a replica has in one GPU group. */
struct replica_part {
    struct placement placement;  /* of whole GPUs */
    uint32_t gpu_group;          /* which has them */
    struct shared_alloc *shared; /* its entry in the shared state, if one is kept */
};

/* One copy of a service's model. */
struct replica {
    struct replica_part *parts; /* one block, which also holds their GPUs' numbers */
    int32_t part_count;         /* of `parts` */
    usec since, ready_at;       /* when it got its GPUs, and from when it serves */
};

/* What all services share. Set `set` and `arena`, and zero the rest. */
struct replica_placer {
    struct scheduler_set *set; /* whose jobs give way */
    struct arena *arena;       /* for the arrays below */
    int32_t *held;             /* by GPU group: the GPUs that replicas have */
    int64_t draw;              /* of all replicas, in milliwatts, under a power cap */

    /* The rest is scratch. */
    struct occupant *occupants; /* the running jobs, by GPU group and then by harm */
    struct vacancy *vacancies;  /* the GPU groups that have such jobs */
    size_t occupant_count, occupant_capacity, vacancy_count, vacancy_capacity;
    int32_t *sharers; /* by GPU: the jobs on it while victims are chosen, else 0 */
    uint8_t *plan;    /* by GPU group: its use while the harm of a replica is weighed, else 0 */
};

/* The GPUs of a service's replica in each of its parts on a type; 0 if it cannot run there. */
int32_t replica_part_size(const struct service *service, const struct cluster *cluster, int type);
/* Call it before starting replicas of another service, or at another time. */
void replica_placer_reset(struct replica_placer *placer);
/* Takes GPUs for a replica. `part_sizes` is by type. Leaves replica->parts NULL if there is no
 * room, and returns false only on an error. */
MUST_USE bool replica_start(struct replica_placer *placer, const struct service *service,
                            const int32_t *part_sizes, struct replica *replica);
/* Gives back a replica's GPUs, and frees its parts. */
void replica_stop(struct replica_placer *placer, struct replica *replica);

#endif
