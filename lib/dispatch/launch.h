/* What the job store and the node agents are told when a job starts. */
#ifndef DISPATCH_LAUNCH_H
#define DISPATCH_LAUNCH_H

#include "dispatch/live_sched.h"
#include "dispatch/machines.h"

/* A job that is about to start, and its surroundings. */
struct launch {
    struct job_store *store;
    const struct state_dir *dir;
    const struct machines *machines;
    const struct sched *sched;
    const struct job *running; /* the scheduler's record of the job */
    uint32_t job;              /* its number in the store */
};

/* The parts of a job: its command runs once on each of its nodes. */
struct gang {
    uint32_t *nodes; /* in the cluster's order */
    uint32_t count;  /* of `nodes` */
    int port;        /* on the first node, for the parts to meet at */
};

/* Sets the gang's nodes. The array must have room for placement_entries plus one. */
void launch_find_nodes(const struct launch *launch, struct gang *gang);
/* Records that the job runs on its placement from `now`. */
MUST_USE bool launch_record(const struct launch *launch, usec now);
/* Appends the texts of REQUEST_START that all parts share: the file name, the directory, the
 * command and the submitter's variables. False if the last cannot be read. */
MUST_USE bool launch_shared_texts(const struct launch *launch, struct bytes *texts,
                                  struct diag *diag);
/* Appends the variables that tell one part about its job, its GPUs and its peers. */
void launch_variables(const struct launch *launch, const struct gang *gang, uint32_t part,
                      struct bytes *texts);

#endif
