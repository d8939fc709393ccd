/* Runs several policies on one workload, a core each, with the output of running them in turn. */
#ifndef SIMULATE_RUNS_H
#define SIMULATE_RUNS_H

#include "../cli/cli.h"

#include "api/gpusched.h"
#include "policy/policy.h"

enum { SIDE_TABLES = 2 };

/* `config` is loaded. Writes the results to stdout, and the timeline and the reasons for waiting to
 * the two `paths` that are not NULL. */
void run_policies(struct cli *cli, const gs_config *config, const struct policy_choice *chosen,
                  size_t count, const char *const paths[SIDE_TABLES], int threads);

#endif
