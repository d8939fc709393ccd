/* The loop of a real run: replies in, one sync of the journal, requests out. */
#ifndef DISPATCH_DISPATCHER_H
#define DISPATCH_DISPATCHER_H

#include "dispatch/agent_links.h"
#include "dispatch/job_stream.h"
#include "dispatch/live_sched.h"
#include "dispatch/machines.h"

struct dispatcher {
    const struct state_dir *dir; /* locked */
    struct job_store *store;
    struct agent_links *links;
    const struct machines *machines;
    struct driver_settings settings; /* jobs_stay: preempt by pausing */
    const char *step_pattern;        /* or NULL */
    usec grace;
    int retries;
    struct job_stream *stream;
    int interrupt;     /* a descriptor that turns readable */
    bool keep_running; /* when no job is left */
};

/* Runs until all jobs have ended, none can go on, or the interrupt. Whatever still runs is then
 * recorded as stopped and told to end: agent_links_close waits for that. */
MUST_USE bool dispatcher_run(const struct dispatcher *dispatcher);

#endif
