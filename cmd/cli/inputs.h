/* The library's options and inputs, for a command: each function here exits if it fails. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "cli.h"

#include "api/inputs.h"

/* The result of read_workload_options. */
struct workload_options cli_workload_options(struct cli *cli);
/* The result of read_engine_options. */
struct sched_config cli_engine_config(struct cli *cli);
/* The result of read_world_options. */
struct sim_options cli_sim_options(struct cli *cli);

/* Calls inputs_load with the jobs table of the first operand. */
void cli_load_inputs(struct cli *cli, struct inputs *inputs, unsigned jobs_flags);

#endif
