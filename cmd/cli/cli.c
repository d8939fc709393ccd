#include "cli.h"

#include "complete.h"

#include "base/parse.h"
#include "base/suggest.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_FLAG_CODE = 256, HELP_COLUMN = 26 };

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

static void add_flags(struct cli *cli, const struct flag *flags, int argc)
{
    for (; flags && (flags->name || flags->group); flags++) {
        if (flags->group) {
            add_flags(cli, flags->group, argc);
            continue;
        }
        assert(cli->use_count < MAX_FLAGS);
        const char **values = arena_array(&cli->arena, const char *, (size_t)argc);
        cli_check(cli, values);
        cli->uses[cli->use_count++] = (struct flag_use){flags, values, 0};
    }
}

static void print_help(const struct cli *cli)
{
    const struct command *command = cli->command;
    printf("Usage: %s %s\n%s\n\nOptions:\n", command->name, command->usage, command->summary);
    for (size_t i = 0; i < cli->use_count; i++) {
        const struct flag *flag = cli->uses[i].flag;
        int width = printf("  --%s %s", flag->name, flag->value ? flag->value : "");
        printf("%*s%s", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", flag->help);
        if (flag->fallback)
            printf(" (default: %s)", flag->fallback);
        putchar('\n');
    }
    if (command->more_help)
        command->more_help();
    printf("\nExample:\n  %s\n\nSee also: man %s\n", command->example,
           program_invocation_short_name);
}

static noreturn void refuse_argument(struct cli *cli, int code, const char *argument)
{
    if (optopt >= FIRST_FLAG_CODE)
        cli_usage_error(cli, "--%s %s", cli->uses[optopt - FIRST_FLAG_CODE].flag->name,
                        code == ':' ? "needs a value" : "takes no value");
    if (optopt)
        cli_usage_error(cli, "unknown option \"-%s\"", escaped((char[]){(char)optopt, 0}).text);
    struct suggestion suggestion = {
        .typed = arena_text(&cli->arena, argument + 2, strcspn(argument + 2, "="))};
    cli_check(cli, suggestion.typed);
    for (size_t i = 0; i < cli->use_count; i++)
        suggestion_offer(&suggestion, cli->uses[i].flag->name);
    cli_usage_error(cli, "unknown option \"--%s\"; did you mean \"--%s\"?",
                    escaped(suggestion.typed).text, suggestion.nearest);
}

static void parse_arguments(struct cli *cli, int argc, char **argv)
{
    struct option options[MAX_FLAGS + 1] = {{0}};
    for (size_t i = 0; i < cli->use_count; i++) {
        const struct flag *flag = cli->uses[i].flag;
        options[i] = (struct option){flag->name, flag->value ? required_argument : no_argument,
                                     NULL, FIRST_FLAG_CODE + (int)i};
    }
    for (int code; (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (code == 'h')
            code = FIRST_FLAG_CODE + (int)cli->use_count - 2;
        if (code < FIRST_FLAG_CODE)
            refuse_argument(cli, code, argv[optind - 1]);
        struct flag_use *use = &cli->uses[code - FIRST_FLAG_CODE];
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
    add_flags(cli, command->flags, argc);
    add_flags(cli, standard_flags, argc);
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
}

bool cli_has_flag(const struct cli *cli, const char *name)
{
    for (size_t i = 0; i < cli->use_count; i++)
        if (!strcmp(cli->uses[i].flag->name, name))
            return true;
    return false;
}

static const struct flag_use *use_of(const struct cli *cli, const char *name)
{
    for (size_t i = 0; i < cli->use_count; i++)
        if (!strcmp(cli->uses[i].flag->name, name))
            return &cli->uses[i];
    abort(); /* the command asked for a flag that its own table lacks */
}

bool cli_given(const struct cli *cli, const char *name)
{
    return use_of(cli, name)->count > 0;
}

const char *cli_text(const struct cli *cli, const char *name)
{
    const struct flag_use *use = use_of(cli, name);
    return use->count ? use->values[use->count - 1] : use->flag->fallback;
}

const char *const *cli_texts(const struct cli *cli, const char *name, size_t *count)
{
    const struct flag_use *use = use_of(cli, name);
    *count = use->count;
    return use->values;
}

const char *cli_required(struct cli *cli, const char *name)
{
    const char *text = cli_text(cli, name);
    if (!text)
        cli_usage_error(cli, "--%s is required", name);
    return text;
}

static noreturn void refuse_value(struct cli *cli, const char *name, const char *expected)
{
    cli_usage_error(cli, "--%s: expected %s, got \"%s\"", name, expected,
                    escaped(cli_required(cli, name)).text);
}

double cli_positive(struct cli *cli, const char *name)
{
    double number;
    if (!parse_number(cli_required(cli, name), &number) || number <= 0)
        refuse_value(cli, name, "a positive number");
    return number;
}

int64_t cli_integer(struct cli *cli, const char *name, int64_t least, int64_t most)
{
    int64_t integer;
    if (parse_integer(cli_required(cli, name), &integer) && integer >= least && integer <= most)
        return integer;
    char expected[80];
    snprintf(expected, sizeof expected, "a whole number from %" PRId64 " to %" PRId64, least, most);
    refuse_value(cli, name, expected);
}

usec cli_duration(struct cli *cli, const char *name)
{
    usec duration;
    if (!parse_duration(cli_required(cli, name), &duration))
        refuse_value(cli, name, "a time such as 90, 2h or 1-02:03:04");
    return duration;
}

int cli_choice(struct cli *cli, const char *name, const char *const *words)
{
    const char *text = cli_required(cli, name);
    char expected[512] = "";
    size_t used = 0;
    for (int i = 0; words[i]; i++) {
        if (!strcmp(text, words[i]))
            return i;
        const char *separator = !i ? "" : words[i + 1] ? ", " : " or ";
        if (used < sizeof expected)
            used += (size_t)snprintf(expected + used, sizeof expected - used, "%s%s", separator,
                                     words[i]);
    }
    refuse_value(cli, name, expected);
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
