/* The loop of a real run: news in, one sync of the journal, orders out. */
#ifndef DISPATCH_DISPATCHER_H
#define DISPATCH_DISPATCHER_H

#include "dispatch/crew.h"
#include "dispatch/feed.h"
#include "dispatch/machines.h"
#include "dispatch/stage.h"

struct dispatcher {
    const struct folder *folder; /* locked */
    struct ledger *ledger;
    struct crew *crew;
    const struct machines *machines;
    struct stage_terms terms; /* jobs_stay: preempt by pausing */
    const char *step_pattern; /* or NULL */
    usec grace;
    int retries;
    struct feed *feed;
    int interrupt;     /* a descriptor that turns readable */
    bool keep_running; /* when no job is left */
};

/* Runs until all jobs have ended, none can go on, or the interrupt. Whatever still runs is then
 * recorded as stopped and told to end: crew_close waits for that. */
MUST_USE bool dispatcher_run(const struct dispatcher *dispatcher);

#endif
