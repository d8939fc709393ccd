/* A command that cannot outlive us. A small forked process stands between: it adopts whatever the
 * command orphans, and ends it all (SIGTERM, a grace period, SIGKILL) when the command exits, when
 * asked to, or when we die, even by SIGKILL. It forks, so it is not for use after MPI_Init. */
#ifndef PROC_KEEPER_H
#define PROC_KEEPER_H

#include "base/usec.h"
#include "proc/errand.h"

struct keeper {
    pid_t id; /* has ended (child_ended) only when nothing of the command is left */
    int line; /* the keeper acts when this closes; it turns readable for keeper_hear */
};

enum keeper_word {
    KEEPER_END,    /* from it: nothing of the command is left */
    KEEPER_PAUSE,  /* from it: all of the command is seen to be stopped */
    KEEPER_RESUME, /* only to it */
    KEEPER_EXITED, /* only from it: the command ended unasked */
    KEEPER_SILENT,
    KEEPER_RUN,     /* only by keeper_run */
    KEEPER_DISMISS, /* to a hired one: end the command, and stay */
    KEEPER_IDLE,    /* from a hired one: nothing of the command is left; see keeper_status */
};

/* `lock` is a descriptor that the keeper holds open to its end, or -1. */
MUST_USE bool keeper_start(struct keeper *keeper, const struct child_spec *spec, usec grace,
                           int lock, struct diag *diag);

/* A keeper for one command after another. It has none yet, and shares our standard streams. */
MUST_USE bool keeper_hire(struct keeper *keeper, usec grace, int lock, struct diag *diag);
/* For a hired one that is idle; false if it has died. It does not wait for the start: a command
 * that cannot be run has the reason in its output, and exits with 127. */
MUST_USE bool keeper_run(const struct keeper *keeper, struct errand errand);
/* The command's status, to be taken once after KEEPER_IDLE. */
int keeper_status(const struct keeper *keeper);

/* Neither waits. */
void keeper_tell(const struct keeper *keeper, enum keeper_word word);
enum keeper_word keeper_hear(const struct keeper *keeper);
/* Asks, waits, and returns the command's status. */
int keeper_end(struct keeper *keeper);

#endif
