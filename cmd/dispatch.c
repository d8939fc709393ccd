/* dispatch: a table of commands in, real processes run, a results table out. */
#include "cli/catalogue.h"
#include "cli/display.h"
#include "cli/inputs.h"
#include "cli/mpi_group.h"
#include "dispatch/modes.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct flag flags[] = {
    {"state", "DIR",
     .help = "the folder for the journal, logs and checkpoints; it is made private"},
    {"cluster", "C", .help = "local, a table or a shorthand (default: the folder's last)"},
    {"policy", "P", "who runs: NAME[:KEY=VALUE]...", .fallback = "fifo"},
    PLACER_FLAG,
    {.group = workload_flags},
    {.group = engine_flags},
    {"power-cap", "WATTS",
     .help = "the most that all GPUs together may draw, by the cluster table"},
    {"limits", "F", .help = "the most that a user, entity, class or partition may hold",
     .table = true},
    {"entities", "F", .help = "the tree of teams, with weights, quotas, borrowing and lending",
     .table = true},
    {"timeline", "FILE", .output = true, .help = "also write which job held which GPU when"},
    SEED_FLAG,
    {"preempt", "term|stop", "by SIGTERM and a restart, or by SIGSTOP, which keeps GPU memory",
     .fallback = "term"},
    {"grace", "T", "the time between SIGTERM and SIGKILL", .fallback = "30"},
    {"retries", "N", "how often a command that fails is run again", .fallback = "0"},
    {"step-pattern", "REGEX", .help = "the lines that report steps; a group is their count"},
    {"follow", .help = "take each row of JOBS as it comes, until the input ends"},
    {"keep-running", .help = "with no job left, wait for --submit until interrupted"},
    {"submit", .help = "instead: add JOBS, or a COMMAND after --, and print the ids"},
    {.group = command_flags},
    {"cancel", "ID", "instead: cancel that job", .repeatable = true},
    {"requeue", "ID", "instead: run that job again, if it has ended or is running",
     .repeatable = true},
    {"hold", "ID", "instead: keep that job from starting", .repeatable = true},
    {"release", "ID", "instead: let that held job start", .repeatable = true},
    {"set-priority", "ID=N", .help = "instead: change that job's priority"},
    {"wait", "ID", "instead: wait until that job ends, and exit with its status",
     .repeatable = true},
    {"wait-all", .help = "instead: wait until every job has ended"},
    {"tail", "ID", .help = "instead: print that job's log as it grows, until the job ends"},
    {"status", .help = "instead: print the state of every job, and why it waits"},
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
    .usage = "--cluster C --state DIR [OPTION]... [JOBS]\n"
             "  or:  dispatch --state DIR --submit [--gpus N] [OPTION]... -- COMMAND...",
    .summary = "Run the command of each job under a policy, and write what became of each.",
    .example = "dispatch --cluster local --policy las --state run/ jobs.csv | metrics",
    .flags = flags,
    .max_operands = INT_MAX,
    .more_help = more_help,
};

static bool is_in(const struct flag *flag, const struct flag *group)
{
    for (; group->name; group++)
        if (group == flag)
            return true;
    return false;
}

/* The first flag that was given and is one of the group, or NULL. */
static const char *given_of(const struct cli *cli, const struct flag *group)
{
    while (group->name && !cli_given(cli, group->name))
        group++;
    return group->name;
}

static bool asks_for(struct cli *cli, const char *mode)
{
    if (!cli_given(cli, mode))
        return false;
    for (const struct flag_use *use = cli->flags.uses; use < cli->flags.uses + cli->flags.count;
         use++)
        if (use->count && strcmp(use->flag->name, mode) != 0 &&
            strcmp(use->flag->name, "state") != 0 && !is_in(use->flag, display_flags) &&
            !is_in(use->flag, command_flags))
            cli_usage_error(cli, "--%s does not go with --%s", use->flag->name, mode);
    if (cli->operand_count && strcmp(mode, "submit") != 0)
        cli_usage_error(cli, "--%s reads no table", mode);
    return true;
}

/* Whether the operands are a command. They must all follow `--`.
 * One word that names a file which is no program is still a table. */
static bool has_command(struct cli *cli, int operands_after_dashes)
{
    if (!cli_given(cli, "submit") || !cli->operand_count ||
        operands_after_dashes != cli->operand_count)
        return false;
    if (cli->operand_count > 1 || given_of(cli, command_flags))
        return true;
    struct stat facts;
    const char *word = *cli->operands;
    return strcmp(word, "-") != 0 &&
           (stat(word, &facts) != 0 || S_ISDIR(facts.st_mode) || access(word, X_OK) == 0);
}

static int count_after_dashes(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (!strcmp(argv[i], "--"))
            return argc - i - 1;
    return 0;
}

int main(int argc, char **argv)
{
    static const char *const controls[] = {"cancel", "requeue", "hold", "release"};
    struct cli cli;
    int after_dashes = count_after_dashes(argc, argv);
    cli_start(&cli, &command, argc, argv);
    if (!cli_given(&cli, "status") && given_of(&cli, display_flags))
        cli_usage_error(&cli, "--format and --columns need --status");
    if (has_command(&cli, after_dashes) && asks_for(&cli, "submit"))
        return submit_command(&cli);
    if (given_of(&cli, command_flags))
        cli_usage_error(&cli, "--%s needs --submit -- COMMAND", given_of(&cli, command_flags));
    if (cli.operand_count > 1)
        cli_usage_error(&cli, "unexpected argument \"%s\"%s", escaped(cli.operands[1]).text,
                        cli_given(&cli, "submit") ? "; a command goes after --" : "");
    if (cli_given(&cli, "list-policies") || cli_given(&cli, "list-placers")) {
        (cli_given(&cli, "list-policies") ? list_policies : list_placers)(&cli);
        return cli_end(&cli);
    }
    if (asks_for(&cli, "submit"))
        return submit_table(&cli);
    for (size_t i = 0; i < COUNT_OF(controls); i++)
        if (asks_for(&cli, controls[i]))
            return control_jobs(&cli, controls[i]);
    if (asks_for(&cli, "set-priority"))
        return set_priority(&cli);
    if (asks_for(&cli, "wait") || asks_for(&cli, "wait-all"))
        return wait_for_jobs(&cli);
    if (asks_for(&cli, "tail"))
        return tail_job(&cli);
    return asks_for(&cli, "status") ? show_status(&cli) : run_jobs(&cli);
}
