/* What is truly taken in a cluster that several schedulers share, and how far each has heard of it.
 * A shared_alloc is a job's GPUs, CPUs and memory, or a node that is down. */
#ifndef SIM_SHARED_STATE_H
#define SIM_SHARED_STATE_H

#include "sched/sched.h"

struct shared_alloc {
    struct placement placement;
    const struct demand *demand; /* NULL for the whole of placement.node */
    bool alive, listed;
    uint64_t others; /* the schedulers that should hear of it, a bit each */
    uint64_t booked; /* those whose view has it */
    struct link link;
    size_t room; /* of placement.gpus */
};

struct shared_state {
    struct capacity truth;
    struct link unheard, spare;
    uint64_t everyone;
    struct arena *arena;
};

MUST_USE bool shared_state_init(struct shared_state *shared, const struct workload *workload,
                                int schedulers, struct arena *arena);
bool shared_state_has_room(const struct shared_state *shared, const struct placement *placement,
                           const struct demand *demand);
/* `owner` is the scheduler that knows of it already, or -1. NULL when out of memory. */
struct shared_alloc *shared_state_take(struct shared_state *shared,
                                       const struct placement *placement,
                                       const struct demand *demand, int owner);
void shared_state_release(struct shared_state *shared, struct shared_alloc *shared_alloc);
/* Brings a scheduler's view up to date. All that it has started must be held or evicted. */
void shared_state_sync(struct shared_state *shared, int scheduler, struct sched *sched);

#endif
