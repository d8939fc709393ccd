/* Runs one command, or two side by side, and measures the steps that they report. Whatever they
 * started is ended before this returns, and also if the caller dies. */
#ifndef PROFILE_COMMAND_PROFILE_H
#define PROFILE_COMMAND_PROFILE_H

#include "proc/child.h"
#include "proc/rate_estimator.h"
#include "profile/energy.h"

struct command_profile {
    struct child_spec commands[2]; /* their descriptors are left unset */
    const char *names[2];          /* the model that each command trains */
    int count;                     /* 1 or 2 */
    const char *pattern;           /* matches a step report; see proc/steps.h */
    double seconds;                /* how long to measure, from when all have reported */
    double startup_seconds;        /* how long to wait for the first reports */
    struct energy *energy;

    struct rate_estimate readings[2]; /* the results; rates are 0 if either ran out of GPU memory */
};

/* Fills the readings. A command that fails, or reports no steps, is an error that shows the end of
 * its output. */
MUST_USE bool command_profile_run(struct command_profile *profile, struct diag *diag);

#define OUT_OF_GPU_MEMORY "out of GPU memory"

#endif
