#include "cli.h"

#include "complete.h"
#include "help.h"
#include "overwrite.h"

#include "base/suggest.h"
#include "table/writer.h"

#include <errno.h>
#include <getopt.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_FLAG_CODE = 256 };

static const struct flag standard_flags[] = {
    {"help", .help = "show this help"},
    {"version", .help = "show the version"},
    {0},
};

static void print_warning(void *context, const char *text)
{
    const struct cli *cli = context;
    bool plain = !strncmp(text, DIAG_NOTE, strlen(DIAG_NOTE));
    fprintf(stderr, "%s: %s%s\n", cli->command->name, plain ? "" : "warning: ", text);
}

void cli_die(struct cli *cli)
{
    const char *name = cli->command->name;
    if (cli->diag.failure != FAILURE_CLOSED_PIPE)
        fprintf(stderr, "%s: %s\n", name, cli->diag.failure ? cli->diag.error : "out of memory");
    if (cli->diag.failure == FAILURE_USAGE)
        fprintf(stderr, "Try '%s --help'.\n", name);
    /* Not exit: whatever is still buffered for stdout must stay unwritten. */
    _exit(cli->diag.failure == FAILURE_USAGE ? 2 : 1);
}

int cli_end(struct cli *cli)
{
    if (fflush(stdout) || ferror(stdout)) {
        diag_record(&cli->diag, errno == EPIPE ? FAILURE_CLOSED_PIPE : FAILURE_INPUT, "stdout: %s",
                    strerror(errno));
        cli_die(cli);
    }
    arena_free(&cli->arena);
    return 0;
}

/* Each flag gets room for as many values as there are arguments. */
static void accept_flags(struct cli *cli, int argc)
{
    struct flags *flags = &cli->flags;
    flags->diag = &cli->diag;
    cli_check(cli, flags_accept(flags, cli->command->flags) && flags_accept(flags, standard_flags));
    for (size_t i = 0; i < flags->count; i++)
        flags->uses[i].values = arena_array(&cli->arena, const char *, (size_t)argc);
    cli_check(cli, !cli->arena.failed);
}

static noreturn void refuse_argument(struct cli *cli, int code, const char *argument)
{
    if (optopt >= FIRST_FLAG_CODE)
        cli_usage_error(cli, "--%s %s", cli->flags.uses[optopt - FIRST_FLAG_CODE].flag->name,
                        code == ':' ? "needs a value" : "takes no value");
    if (optopt)
        cli_usage_error(cli, "unknown option \"-%s\"", escaped((char[]){(char)optopt, 0}).text);
    struct suggestion suggestion = {
        .typed = arena_text(&cli->arena, argument + 2, strcspn(argument + 2, "="))};
    cli_check(cli, suggestion.typed);
    for (size_t i = 0; i < cli->flags.count; i++)
        suggestion_offer(&suggestion, cli->flags.uses[i].flag->name);
    cli_usage_error(cli, "unknown option \"--%s\"; did you mean \"--%s\"?",
                    escaped(suggestion.typed).text, suggestion.nearest);
}

static void parse_arguments(struct cli *cli, int argc, char **argv)
{
    struct option options[MAX_FLAGS + 1] = {{0}};
    for (size_t i = 0; i < cli->flags.count; i++) {
        const struct flag *flag = cli->flags.uses[i].flag;
        options[i] = (struct option){flag->name, flag->value ? required_argument : no_argument,
                                     NULL, FIRST_FLAG_CODE + (int)i};
    }
    for (int code; (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (code == 'h')
            code = FIRST_FLAG_CODE + (int)cli->flags.count - 2;
        if (code < FIRST_FLAG_CODE)
            refuse_argument(cli, code, argv[optind - 1]);
        struct flag_use *use = &cli->flags.uses[code - FIRST_FLAG_CODE];
        if (use->count && !use->flag->value)
            continue;
        if (use->count && !use->flag->repeatable)
            cli_usage_error(cli, "--%s is given twice", use->flag->name);
        use->values[use->count++] = optarg;
    }
    cli->operands = argv + optind;
    cli->operand_count = argc - optind;
}

void cli_start(struct cli *cli, const struct command *command, int argc, char **argv)
{
    *cli = (struct cli){.command = command, .diag = {.warn = print_warning, .context = cli}};
    accept_flags(cli, argc);
    if (argc == 4 && !strcmp(argv[1], "--complete-word")) {
        complete_word(cli, argv[2], argv[3]);
        exit(cli_end(cli));
    }
    parse_arguments(cli, argc, argv);
    if (cli_given(cli, "help")) {
        print_help(cli);
        exit(cli_end(cli));
    }
    if (cli_given(cli, "version")) {
        printf("%s (gpusched) %s\n", command->name, GPUSCHED_VERSION);
        exit(cli_end(cli));
    }
    if (cli->operand_count > command->max_operands)
        cli_usage_error(cli, "unexpected argument \"%s\"",
                        escaped(cli->operands[command->max_operands]).text);
    cli_refuse_overwrite(cli);
}

bool cli_given(const struct cli *cli, const char *name)
{
    return flags_given(&cli->flags, name);
}

const char *cli_text(const struct cli *cli, const char *name)
{
    return flags_text(&cli->flags, name);
}

const char *const *cli_texts(const struct cli *cli, const char *name, size_t *count)
{
    return flags_texts(&cli->flags, name, count);
}

const char *cli_required(struct cli *cli, const char *name)
{
    const char *value = flags_required(&cli->flags, name);
    cli_check(cli, !cli->diag.failure);
    return value;
}

double cli_positive(struct cli *cli, const char *name)
{
    double value = flags_positive(&cli->flags, name);
    cli_check(cli, !cli->diag.failure);
    return value;
}

int64_t cli_integer(struct cli *cli, const char *name, int64_t least, int64_t most)
{
    int64_t value = flags_integer(&cli->flags, name, least, most);
    cli_check(cli, !cli->diag.failure);
    return value;
}

usec cli_duration(struct cli *cli, const char *name)
{
    usec value = flags_duration(&cli->flags, name);
    cli_check(cli, !cli->diag.failure);
    return value;
}

int cli_choice(struct cli *cli, const char *name, const char *const *words)
{
    int value = flags_choice(&cli->flags, name, words);
    cli_check(cli, !cli->diag.failure);
    return value;
}

const char *cli_input(struct cli *cli, int position)
{
    if (position < cli->operand_count)
        return cli->operands[position];
    if (isatty(STDIN_FILENO))
        cli_usage_error(cli, "no input: name a file, or pipe a table in");
    return "-";
}

int cli_threads(struct cli *cli)
{
    cpu_set_t cores;
    if (cli_given(cli, "threads"))
        return (int)cli_integer(cli, "threads", 1, 4096);
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
}

struct writer *cli_start_table(struct cli *cli, const char *path, const char *header)
{
    struct writer *out = writer_open(path, &cli->diag);
    cli_check(cli, out);
    write_cells(out, header, strlen(header));
    write_end_row(out);
    return out;
}
