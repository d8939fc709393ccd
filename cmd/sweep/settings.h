/* --set and --baseline: from the flags to the settings that a sweep varies and compares with. */
#ifndef SWEEP_SETTINGS_H
#define SWEEP_SETTINGS_H

#include "../cli/cli.h"

#include "sweep/sweep.h"

/* Fills the sweep's axes. Its config, policies and placers must be chosen. */
void choose_settings(struct sweep *sweep, struct cli *cli);
/* Gives the command's own flags the variant's values, for those that describe generated jobs. */
void apply_trace_settings(const struct sweep *sweep, size_t variant, struct cli *cli);
/* Fills sweep->baseline. All of the sweep's lists must be chosen. */
void choose_baseline(struct sweep *sweep, struct cli *cli);

#endif
