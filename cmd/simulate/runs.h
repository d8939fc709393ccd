/* Runs several policies on one workload, a core each, with the output of running them in turn. */
#ifndef SIMULATE_RUNS_H
#define SIMULATE_RUNS_H

#include "../cli/cli.h"

#include "api/gpusched.h"
#include "policy/policy.h"

/* `config` is loaded. Writes the results to stdout, and the timeline to `timeline_path` unless that
 * is NULL. All run before any row is written, so that a failure leaves stdout empty. */
void run_policies(struct cli *cli, const gs_config *config, const struct policy_choice *chosen,
                  size_t count, const char *timeline_path, int threads);

#endif
