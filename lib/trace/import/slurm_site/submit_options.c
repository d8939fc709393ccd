/* The options of sbatch, salloc and srun that the accounting log shows only in the submit line. */
#include "trace/import/slurm_site/dump.h"

/* The options that take no separate value. slurm-dump has the same list. */
static const char switches[] =
    " : -H -I -k -O -Q -s -v -W -l -u -E -K -X -Z --contiguous --exclusive --get-user-env --hold"
    " --ignore-pbs --immediate --nice --no-kill --no-requeue --overcommit --oversubscribe "
    "--parsable"
    " --propagate --quiet --reboot --requeue --spread-job --test-only --use-min-nodes --verbose"
    " --wait --pty --label --unbuffered --overlap --exact --x11 --no-shell --preserve-env"
    " --kill-on-bad-exit --multi-prog --bell --no-bell --stepmgr"
    " --async --bcast --compress --consolidate-segments --disable-status --external "
    "--external-launcher"
    " --interactive --kill-command --no-allocate --oom-kill-step --quit-on-interrupt --resv-ports"
    " --send-libs --spread-segments --wait-for-children --whole ";

const char *requested_gpu_type(struct dump *dump, const char *request)
{
    const char *type = strstr(request, "gpu:");
    if (!type)
        return NULL;
    size_t length = strcspn(type += 4, ":=,");
    return strspn(type, "0123456789") < length ? dump_keep(dump, type, length) : NULL;
}

static bool is_option(const char *option, const char *letter, const char *word)
{
    return !strcmp(option, letter) || !strcmp(option, word);
}

static void read_gpu_option(struct dump *dump, const char *option, const char *value,
                            struct submit_options *options)
{
    bool counts_job = is_option(option, "-G", "--gpus") || !strcmp(option, "--gpus-per-task");
    options->counts_job_gpus |= counts_job;
    if ((counts_job || !strcmp(option, "--gpus-per-node")) && strchr(value, ':'))
        options->gpu_type = dump_keep(dump, value, strcspn(value, ":"));
    else if (!strcmp(option, "--gres"))
        options->gpu_type = requested_gpu_type(dump, value);
    else if (!strcmp(option, "--cpus-per-gpu") && !parse_number(value, &options->cpus_per_gpu))
        options->cpus_per_gpu = 0;
    else if (!strcmp(option, "--mem-per-gpu") &&
             !parse_slurm_count(value, 2, &options->memory_per_gpu))
        options->memory_per_gpu = 0;
}

void read_exclusivity(const char *word, struct submit_options *options)
{
    options->exclusive |= word_position("NODE|exclusive|allocation", word, strlen(word)) >= 0;
    options->shares_with_few |= word_position("USER|MCS|TOPO", word, strlen(word)) >= 0;
}

static void read_option(struct dump *dump, const char *option, const char *value,
                        struct submit_options *options)
{
    const char **text = is_option(option, "-p", "--partition")    ? &options->partitions
                        : is_option(option, "-d", "--dependency") ? &options->dependency
                        : is_option(option, "-w", "--nodelist")   ? &options->node_list
                        : is_option(option, "-x", "--exclude")    ? &options->excluded_nodes
                                                                  : NULL;
    if (text && *value && !strchr(value, '/')) /* with a slash it names a file */
        *text = dump_keep(dump, value, strlen(value));
    if (is_option(option, "-a", "--array") && strchr(value, '%'))
        options->array_limit = (double)strtol(strchr(value, '%') + 1, NULL, 10);
    if (!strcmp(option, "--nice") && !parse_number(value, &options->nice))
        options->nice = 100;
    options->counts_nodes |= is_option(option, "-N", "--nodes") && !strchr(value, '-');
    options->counts_nodes |= is_option(option, "-n", "--ntasks") && !strcmp(value, "1");
    options->memory_per_cpu |= !strcmp(option, "--mem-per-cpu");
    if (!strcmp(option, "--exclusive"))
        read_exclusivity(*value ? value : "NODE", options);
    options->requeue |= !strcmp(option, "--requeue");
    options->no_requeue |= !strcmp(option, "--no-requeue");
    read_gpu_option(dump, option, value, options);
}

static bool is_switch(const char *option)
{
    char spaced[40];
    snprintf(spaced, sizeof spaced, " %s ", option);
    return strstr(switches, spaced);
}

/* Reading stops at the script or command, whose own arguments may look like options. */
void read_submit_line(struct dump *dump, const char *line, int component,
                      struct submit_options *options)
{
    char *copy = strdup(line), *rest, *word = copy ? strtok_r(copy, " ", &rest) : NULL;
    const char *command = word ? basename(word) : "";
    options->no_requeue |= !strcmp(command, "srun") || !strcmp(command, "salloc");
    while (word && (word = strtok_r(NULL, " ", &rest)) && strchr("-:", *word) &&
           !starts_with(word, "--wrap") && strcmp(word, "--") != 0) {
        char letter[3] = {word[0], word[1], '\0'};
        bool is_short = word[1] != '-';
        char *value = is_short ? (word[1] && word[2] ? word + 2 : NULL) : strchr(word, '=');
        if (value && !is_short)
            *value++ = '\0';
        const char *option = is_short ? letter : word;
        if (!value && !is_switch(option))
            value = strtok_r(NULL, " ", &rest);
        component -= *option == ':';
        if (!component || is_option(option, "-d", "--dependency"))
            read_option(dump, option, value ? value : "", options);
    }
    free(copy);
}
