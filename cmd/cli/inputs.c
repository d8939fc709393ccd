#include "inputs.h"

#include <string.h>

#include "api/config.h"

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

void cli_record_status(struct cli *cli, const void *handle, gs_status status)
{
    diag_record(&cli->diag, status == GS_INVALID ? FAILURE_USAGE : FAILURE_INPUT, "%s",
                gs_error(handle));
}

void cli_check_status(struct cli *cli, const void *handle, gs_status status)
{
    if (status == GS_OK)
        return;
    cli_record_status(cli, handle, status);
    cli_die(cli);
}

gs_config *cli_config(struct cli *cli, const char *const *skipped)
{
    gs_config *config = gs_config_new();
    cli_check(cli, config);
    gs_config_on_warning(config, cli->diag.warn, cli->diag.context);
    cli_check_status(cli, config, gs_config_set(config, "snapshots", "no"));
    cli_check_status(cli, config, config_set_given(config, &cli->flags, skipped));
    cli_check_status(cli, config, gs_config_check(config));
    return config;
}

void cli_load_inputs(struct cli *cli, struct inputs *inputs, unsigned jobs_flags)
{
    cli_required(cli, "cluster");
    struct input_parts parts = {.jobs_table.path = cli_input(cli, 0), .jobs_flags = jobs_flags};
    cli_check(cli, inputs_load(inputs, &cli->flags, parts));
}

const char *cli_policies(struct cli *cli)
{
    const char *chosen = cli_text(cli, "policy");
    struct site site;
    if (cli_given(cli, "policy") || !cli_given(cli, "site"))
        return chosen;
    struct diag quiet = {0}; /* the site is loaded again, and reports its faults then */
    const struct site_table *settings = &site.tables[SITE_SETTINGS];
    if (site_load(&site, cli_text(cli, "site"), &quiet))
        for (const struct policy *const *policy = policies; *policy; policy++)
            if (!strcmp(
                    (*policy)->name,
                    site_cell(settings, site_table_find(settings, "name", "scheduler"), "value")))
                chosen = (*policy)->name;
    site_free(&site);
    return chosen;
}
