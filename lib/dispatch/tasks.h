/* The jobs that have processes, and the requests that bring them to what the scheduler wants. Each
 * order follows its record in the job store. */
#ifndef DISPATCH_TASKS_H
#define DISPATCH_TASKS_H

#include "dispatch/agent_links.h"
#include "dispatch/launch.h"

/* Zeroed but for the first group. */
struct tasks {
    struct job_store *store;
    const struct state_dir *dir;
    const struct machines *machines;
    const struct cluster *cluster;
    struct agent_links *links;
    int retries;
    bool pause; /* instead of ending a job that is preempted */

    struct task **by_job, **all;
    size_t job_count, job_capacity, count, capacity;
    int32_t *stopping_counts; /* by GPU: jobs that were told to leave it and have not yet */
    struct bytes texts;
    size_t failures;
};

MUST_USE bool tasks_follow(struct tasks *tasks, const struct live_sched *live, usec now);
MUST_USE bool tasks_handle_reply(struct tasks *tasks, struct message reply, usec now);
void tasks_free(struct tasks *tasks);

#endif
