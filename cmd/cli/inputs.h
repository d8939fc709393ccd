/* The library's options and inputs, for a command: each function here exits if it fails. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "cli.h"

#include "api/gpusched.h"
#include "api/inputs.h"

/* The result of read_workload_options. */
struct workload_options cli_workload_options(struct cli *cli);
/* The result of read_engine_options. */
struct sched_config cli_engine_config(struct cli *cli);
/* The result of read_world_options. */
struct sim_options cli_sim_options(struct cli *cli);

/* A checked config with the library's options as the flags give them, but for those in the
 * NULL-terminated list `skipped`. Its warnings go to stderr, and it takes no snapshots. */
gs_config *cli_config(struct cli *cli, const char *const *skipped);
/* Makes a failed call's message and status the command's, without exiting. */
void cli_record_status(struct cli *cli, const void *handle, gs_status status);
/* Unless `status` is GS_OK, exits with the handle's message. */
void cli_check_status(struct cli *cli, const void *handle, gs_status status);

/* The text of --policy. Its default under --site is the policy that the site names as its
 * scheduler. */
const char *cli_policies(struct cli *cli);

/* Calls inputs_load with the jobs table of the first operand. */
void cli_load_inputs(struct cli *cli, struct inputs *inputs, unsigned jobs_flags);

#endif
