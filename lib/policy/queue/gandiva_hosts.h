/* The jobs that run alone during one decision of gandiva, beside which a waiting job may be packed.
 * They are drawn at random among those of the waiting job's size. */
#ifndef POLICY_QUEUE_GANDIVA_HOSTS_H
#define POLICY_QUEUE_GANDIVA_HOSTS_H

#include "base/random.h"
#include "policy/actions.h"

/* The hosts with one number of GPUs. */
struct host_list {
    int32_t gpus;
    struct job **jobs;
    size_t count, capacity;
    /* The room beside them when it was last measured, without any that another includes. */
    struct resources *rooms;
    size_t room_count, room_capacity;
    size_t failed_tries; /* since then */
};

/* Set the first two fields, and zero the rest. */
struct hosts {
    struct sched *sched;
    struct rng rng;
    struct host_list *lists;
    size_t list_count, list_capacity;
};

void hosts_clear(struct hosts *hosts);
void hosts_free(struct hosts *hosts);
/* Adds a job that is staged alone. False when out of memory. */
MUST_USE bool hosts_add(struct hosts *hosts, struct job *job);

/* Measures the CPUs and memory that are free beside the hosts. Call it after the last hosts_add. */
void hosts_measure(struct hosts *hosts);
/* False if no host has that many GPUs, and that much CPU and memory beside it. */
bool hosts_may_hold(const struct hosts *hosts, int32_t gpus, const struct resources *wanted);

/* Calls `pack` with one host after another, for at most 32, and returns whether it succeeded. */
bool hosts_draw(struct hosts *hosts, struct job *job,
                bool (*pack)(void *context, struct job *job, struct job *host), void *context);

#endif
