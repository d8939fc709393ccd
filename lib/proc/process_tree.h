/* A process with all that it started, as /proc shows them: its session, its group, and their
 * descendants. The last matters because launchers put their workers in sessions of their own. */
#ifndef PROC_PROCESS_TREE_H
#define PROC_PROCESS_TREE_H

#include "base/diag.h"

#include <stdint.h>
#include <sys/types.h>

struct process {
    pid_t id, parent, group, session;
    char state;       /* as in proc(5): Z is dead, T is stopped */
    uint64_t started; /* ticks since boot: with `id`, it names one process until the next boot */
};

/* False if there is no such process. */
bool process_read(pid_t id, struct process *process);

struct process_counts {
    size_t alive, stopped; /* the stopped are among the alive; the dead and unreaped are not */
};

/* Sends `signal` (0: none) to the process tree of a session's `leader`, but not to the caller, and
 * counts it as it was before. The leader may be dead, but its id must not have been given out
 * again. Costs a scan of /proc. A descendant that left the session and then lost its parent is out
 * of reach: see supervisor.h for that. */
struct process_counts process_tree_signal(pid_t leader, int signal);
/* The same for all processes that were started with `variable` ("NAME=value"), wherever they are.
 * Returns their number. */
size_t marked_signal(const char *variable, int signal);

#endif
