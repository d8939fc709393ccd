/* A process with all that it started, as /proc shows them: its session, its group, and their
 * descendants. Descendants count because launchers put their workers in sessions of their own. */
#ifndef PROC_PROCESS_TREE_H
#define PROC_PROCESS_TREE_H

#include "base/diag.h"

#include <stdint.h>
#include <sys/types.h>

struct process {
    pid_t id, parent, group, session;
    char state;       /* as in proc(5): Z is dead, T is stopped */
    uint64_t started; /* ticks since boot; with `id`, it identifies the process until a reboot */
    bool background;  /* it ignores SIGINT, as a command that a shell started with & does */
};

/* Reads one process. False if there is none with that id. */
bool process_read(pid_t id, struct process *process);

struct process_counts {
    size_t alive;   /* without the dead that are not yet reaped */
    size_t stopped; /* those of the alive that a signal has stopped */
};

/* Sends `signal` (0 for none) to the process tree of a session's `leader`, except for the caller,
 * and returns the counts from before the signal. The leader may be dead, but its id must not have
 * been reused. It costs a scan of /proc. A descendant that has left the session and lost its parent
 * is not found; supervisor.h handles those. */
struct process_counts process_tree_signal(pid_t leader, int signal);
/* Sends `signal` to every process that was started with `variable` ("NAME=value") in its
 * environment, and returns their number. */
size_t marked_signal(const char *variable, int signal);

/* The state of asking the caller's descendants to end, parents before their children. A program
 * that saves its work on SIGTERM often needs its workers until it has done so. Start with zeros. */
struct termination {
    struct process *asked; /* malloc'ed: the processes that had SIGTERM in the last step */
    size_t count;          /* of those that may still be alive */
};

/* Does nothing while a process of the last step is alive. Otherwise sends SIGTERM to the caller's
 * child `only`, or for 0 to all its children. A shell passes no signal on, so the commands that it
 * runs in the foreground get one too. The caller must be a subreaper, so that the children of
 * those that end become its own. Returns whether any process of the caller's tree is stopped. */
bool termination_step(struct termination *termination, pid_t only);

#endif
