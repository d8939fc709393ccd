/* Runs one command, or two side by side, and measures the steps that they report. Whatever they
 * started is ended before this returns, and also if the caller dies. */
#ifndef PROFILE_COMMAND_PROFILE_H
#define PROFILE_COMMAND_PROFILE_H

#include "proc/child.h"
#include "proc/meter.h"
#include "profile/energy.h"

struct command_profile {
    struct child_spec commands[2]; /* without descriptors */
    const char *names[2];
    int count;
    const char *pattern;    /* for proc/steps.h */
    double seconds;         /* the most to measure, from when all have reported */
    double startup_seconds; /* the most to wait for that */
    struct energy *energy;

    struct reading readings[2]; /* rates of 0 if one ran out of GPU memory */
};

/* A command that fails, or reports no steps, is an error that shows the end of its output. */
MUST_USE bool command_profile_run(struct command_profile *profile, struct diag *diag);

#define OUT_OF_GPU_MEMORY "out of GPU memory"

#endif
