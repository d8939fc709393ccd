/* The main loop of a real run. Each turn reads replies and requests, lets the scheduler decide,
 * syncs the journal once, and then sends requests to the node agents. */
#ifndef DISPATCH_DISPATCHER_H
#define DISPATCH_DISPATCHER_H

#include "dispatch/agent_links.h"
#include "dispatch/job_stream.h"
#include "dispatch/live_sched.h"
#include "dispatch/machines.h"

struct dispatcher {
    const struct state_dir *dir; /* its lock is held */
    struct job_store *store;
    struct agent_links *links;
    const struct machines *machines;
    struct driver_settings settings; /* with jobs_stay, preempted jobs are paused */
    const char *step_pattern;        /* for the jobs' step reports, or NULL */
    usec grace;                      /* between SIGTERM and SIGKILL */
    int retries;                     /* how often a command that fails is run again */
    struct job_stream *stream;       /* of --follow; its file is -1 if there is none */
    int interrupt;                   /* a descriptor that turns readable to stop the run */
    bool keep_running;               /* wait for more jobs when none is left */
};

/* Runs until all jobs have ended, none can go on, or it is interrupted. Jobs that still run are
 * then recorded as stopped and told to end; agent_links_close waits for that. */
MUST_USE bool dispatcher_run(const struct dispatcher *dispatcher);

#endif
