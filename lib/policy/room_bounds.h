/* Quick tests that tell a policy when sched_assign is sure to fail. They choose no GPUs and book
 * nothing, and a true answer promises nothing. lib/sched implements them. */
#ifndef POLICY_ROOM_BOUNDS_H
#define POLICY_ROOM_BOUNDS_H

#include "base/level_sets.h"
#include "policy/actions.h"

/* While advance reservations lie ahead, sched_placer_class tells apart all stated times. This class
 * does not: of two waiting jobs that have it and the same demand, the one with more `work` fits
 * only if the other does. */
struct timed_class {
    uint32_t id;   /* 0 if the job has no such class */
    double work;   /* what is left of its stated work */
    bool deferred; /* it gets one after this decision, in which it may still go back to its GPUs */
};
/* The class and work of a job. */
struct timed_class sched_timed_class(const struct sched *sched, const struct job *job);

/* The class of a running job that would move to one of `types`. It holds for the rest of the run,
 * as it tells only which starts of reservations the job is sure to outlast there. So one job of the
 * class may fit where another does not. Its work is always 1, since a pending queue keeps apart
 * only jobs whose work is not 0. */
struct timed_class sched_timed_class_of_mover(const struct sched *sched, const struct job *job,
                                              type_set types);

/* Whether the jobs of a class, whose id is not 0, may have a right to some advance reservation. */
bool sched_class_has_rights(const struct sched *sched, uint32_t timed_class);

/* False if the free GPUs, CPUs and memory of the type's nodes cannot hold the demand, nor then any
 * that differs only in a larger fraction, more CPUs or more memory. With a timed class, only the
 * nodes count that advance reservations leave to that much work. */
bool sched_may_hold(const struct sched *sched, const struct demand *demand, int type,
                    struct timed_class timed);

/* False if advance reservations leave no node of the type to a job of the class, whatever is free.
 */
bool sched_leaves_any_node(const struct sched *sched, const struct demand *demand, int type,
                           struct timed_class timed);

/* The longer a node stays clear of advance reservations, the higher is its level, from 0 to
 * LEVEL_COUNT - 1. A job can start only on nodes of its own level or above. These give that of a
 * job on a type, and a lower bound for the jobs of a timed class. */
int sched_level_of_job(const struct sched *sched, const struct job *job, int type);
int sched_level_of_class(const struct sched *sched, struct timed_class timed, int type);
/* As sched_may_hold, for the nodes of a level and above. */
bool sched_level_may_hold(const struct sched *sched, const struct demand *demand, int type,
                          int level);

/* False if the power cap leaves too little for the demand, even on the most frugal GPUs. */
bool sched_within_power(const struct sched *sched, const struct demand *demand, int type);

/* Whether the placer has such a test of its own. */
bool sched_placer_has_bound(const struct sched *sched);
/* That test, for a job of the placer class of `like` that has the demand. */
bool sched_placer_may_hold(const struct sched *sched, const struct job *like,
                           const struct demand *demand, int type);

/* A bound on the millionths of a GPU that one job could get on the type, unless it spans types. */
int64_t sched_most_room(const struct sched *sched, int type);

/* A bound on the CPUs and memory of a job that could share the GPUs of a staged one. */
struct resources sched_most_room_beside(const struct sched *sched, const struct job *host);

/* Whether what the job holds, or has just released, is of use only to GPU jobs of its own type and
 * partition, and the placer has no other use for it. */
bool sched_holds_within_pool(const struct sched *sched, const struct job *job);

/* The types of a job's staged GPUs besides its sched_staged_type. */
type_set sched_spanned_types(const struct job *job);

/* Whether a job is staged with GPUs of more than one type. */
static inline bool sched_staged_on_several_types(const struct job *job)
{
    return sched_spanned_types(job);
}

/* Whether a job is staged with any GPU of the type, or for NO_TYPE without GPUs. */
bool sched_staged_on(const struct job *job, int type);

/* A staged job that moves to another type may use there what it gives up: GPUs, the CPUs and memory
 * of a node with both types, or power. This class is equal for jobs of one demand that gain alike.
 */
uint32_t sched_mover_class(const struct sched *sched, const struct job *job);

/* A number that grows whenever what is free on a node changes. Only if counts do not suffice. */
uint64_t sched_room_changes(const struct sched *sched);

/* The next two tell the opposite: when a job is sure to fit. */

/* Whether nothing is staged, down, draining or reserved, and no power cap is set. It looks at every
 * node. */
bool sched_is_empty(const struct sched *sched);
/* Whether the job then fits on each of its demand.types. */
bool sched_fits_when_empty(const struct sched *sched, const struct job *job);

/* A tally of the GPUs, CPUs and memory that running jobs would leave on each node, for a job that
 * could preempt them. It books nothing. */

/* Begins a tally for a job that does not fit on a type. False if a tally could not rule it out. */
bool sched_tally_begin(struct sched *sched, const struct job *job, int type);
/* Supposes that a staged job of that type is gone. True once there may be room for the job. */
bool sched_tally_add(struct sched *sched, const struct job *victim);
/* False if releasing a job of the tally cannot change where the placer puts the claimant. */
bool sched_tally_needs(const struct sched *sched, const struct job *victim);

/* Bounds on what would be free with the jobs of a tally gone. */
struct tally_room {
    int32_t gained_gpus;          /* how many the last of them has left idle */
    int32_t level;                /* the highest of the nodes in question */
    int32_t share;                /* on any one GPU of the nodes in question */
    int64_t cpu_milli, memory_mb; /* on any one of those nodes */
};
/* Those bounds, for the nodes of the job that was added last. */
struct tally_room sched_tally_room(const struct sched *sched);
/* Counts the GPUs of the tally's pool that are idle now, on the nodes of each level and above. */
void sched_tally_idle_gpus(const struct sched *sched, int32_t from_level[LEVEL_COUNT]);

#endif
