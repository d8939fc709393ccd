/* dispatch: a table of commands in, real processes run, a results table out. */
#include "cli/catalogue.h"
#include "cli/display.h"
#include "cli/inputs.h"
#include "cli/mpi_group.h"
#include "dispatch/modes.h"

#include <string.h>

static const struct flag flags[] = {
    {"state", "DIR",
     .help = "the folder for the journal, logs and checkpoints; it is made private"},
    {"cluster", "C", .help = "local for this machine's GPUs; or a table or shorthand, as slots"},
    {"policy", "P", "who runs: NAME[:KEY=VALUE]...", .fallback = "fifo"},
    PLACER_FLAG,
    {.group = workload_flags},
    {.group = engine_flags},
    {"power-cap", "WATTS",
     .help = "the most that all GPUs together may draw, by the cluster table"},
    {"timeline", "FILE", .output = true, .help = "also write which job held which GPU when"},
    SEED_FLAG,
    {"preempt", "term|stop", "by SIGTERM and a restart, or by SIGSTOP, which keeps GPU memory",
     .fallback = "term"},
    {"grace", "T", "the time between SIGTERM and SIGKILL", .fallback = "30"},
    {"retries", "N", "how often a command that fails is run again", .fallback = "0"},
    {"step-pattern", "REGEX", .help = "the lines that report steps; a group is their count"},
    {"follow", .help = "take each row of JOBS as it comes, until the input ends"},
    {"keep-running", .help = "with no job left, wait for --submit until interrupted"},
    {"submit", .help = "instead: add JOBS to the state folder, and print their ids"},
    {"cancel", "ID", "instead: cancel that job", .repeatable = true},
    {"status", .help = "instead: print the state of every job"},
    {.group = display_flags},
    {"list-policies", .help = "print the table of policies"},
    {"list-placers", .help = "print the table of placers"},
    MPI_FLAG,
    {0},
};

static void more_help(void)
{
    help_policies_and_placers();
    mpi_group_describe("Under mpirun, each rank runs the jobs of one node.");
}

static const struct command command = {
    .name = "dispatch",
    .usage = "--cluster C --state DIR [OPTION]... [JOBS]",
    .summary = "Run the command of each job under a policy, and write what became of each.",
    .example = "dispatch --cluster local --policy las --state run/ jobs.csv | metrics",
    .flags = flags,
    .max_operands = 1,
    .more_help = more_help,
};

static bool is_for_display(const struct flag *flag)
{
    return !strcmp(flag->name, "format") || !strcmp(flag->name, "columns");
}

static bool asks_for(struct cli *cli, const char *mode)
{
    if (!cli_given(cli, mode))
        return false;
    for (const struct flag_use *use = cli->flags.uses; use < cli->flags.uses + cli->flags.count;
         use++)
        if (use->count && strcmp(use->flag->name, mode) != 0 &&
            strcmp(use->flag->name, "state") != 0 && !is_for_display(use->flag))
            cli_usage_error(cli, "--%s does not go with --%s", use->flag->name, mode);
    if (cli->operand_count && strcmp(mode, "submit") != 0)
        cli_usage_error(cli, "--%s reads no table", mode);
    return true;
}

int main(int argc, char **argv)
{
    struct cli cli;
    cli_start(&cli, &command, argc, argv);
    if (!cli_given(&cli, "status") && (cli_given(&cli, "format") || cli_given(&cli, "columns")))
        cli_usage_error(&cli, "--format and --columns need --status");
    if (cli_given(&cli, "list-policies"))
        list_policies(&cli);
    else if (cli_given(&cli, "list-placers"))
        list_placers(&cli);
    else if (asks_for(&cli, "submit"))
        submit_jobs(&cli);
    else if (asks_for(&cli, "cancel"))
        cancel_jobs(&cli);
    else if (asks_for(&cli, "status"))
        show_status(&cli);
    else
        return run_jobs(&cli);
    return cli_end(&cli);
}
