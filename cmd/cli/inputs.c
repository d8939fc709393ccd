#include "inputs.h"

struct workload_options cli_workload_options(struct cli *cli)
{
    struct workload_options options = read_workload_options(&cli->flags);
    cli_check(cli, !cli->diag.failure);
    return options;
}

struct sched_config cli_engine_config(struct cli *cli)
{
    struct sched_config config = read_engine_options(&cli->flags);
    cli_check(cli, !cli->diag.failure);
    return config;
}

struct sim_options cli_sim_options(struct cli *cli)
{
    struct sim_options options = read_world_options(&cli->flags);
    cli_check(cli, !cli->diag.failure);
    return options;
}

void cli_load_inputs(struct cli *cli, struct inputs *inputs, unsigned jobs_flags)
{
    cli_required(cli, "cluster");
    struct input_parts parts = {.jobs_table.path = cli_input(cli, 0), .jobs_flags = jobs_flags};
    cli_check(cli, inputs_load(inputs, &cli->flags, parts));
}
