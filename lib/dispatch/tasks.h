/* A task is a job that has processes. This module sends the requests that bring the tasks to what
 * the scheduler has decided, and records in the job store what becomes of them. */
#ifndef DISPATCH_TASKS_H
#define DISPATCH_TASKS_H

#include "dispatch/agent_links.h"
#include "dispatch/launch.h"
#include "dispatch/port_pool.h"

/* Set the members up to `pause`, and zero the rest. */
struct tasks {
    struct job_store *store;
    const struct state_dir *dir;
    const struct machines *machines;
    const struct cluster *cluster;
    struct agent_links *links;
    int retries; /* how often a command that fails is run again */
    bool pause;  /* a preempted job is paused instead of ended */

    struct task **by_job; /* by number in the store; NULL for a job without processes */
    size_t job_count, job_capacity;
    struct task **all; /* in no order */
    size_t count, capacity;
    int32_t *stopping_counts; /* by GPU: the tasks that were told to leave it and have not yet */
    struct port_pool ports;
    struct bytes texts; /* of the request that is being built */
    size_t failures;    /* the jobs that failed or timed out, to limit the warnings */
};

/* Stages the requests that stop, start and resume jobs as the scheduler has decided. A job starts
 * only when the processes that were told to leave its GPUs have done so. */
MUST_USE bool tasks_follow(struct tasks *tasks, const struct live_sched *live, usec now);
/* Takes in a node agent's reply about one part of a task. */
MUST_USE bool tasks_handle_reply(struct tasks *tasks, struct message reply, usec now);
/* When the first running task reaches its time limit; TIME_NEVER if none has one. */
usec tasks_next_timeout(const struct tasks *tasks);
/* Records the tasks that have reached their time limits as ended. tasks_follow then stops them. */
MUST_USE bool tasks_time_out(struct tasks *tasks, usec now);
void tasks_free(struct tasks *tasks);

#endif
