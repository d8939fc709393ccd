/* What all commands share: flags from a table, --help, --version, messages and exit statuses.
 * Unlike lib/, these functions print, and exit on failure. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "api/flags.h"
#include "base/arena.h"

#include <stdnoreturn.h>

/* How --help lists the flags. The last two are for a command that has all those of a simulation. */
enum help_style {
    HELP_PLAIN,   /* in one list */
    HELP_GROUPED, /* with the less common ones in groups */
    HELP_BRIEF,   /* with those in groups only named, and left to the manual page */
};

struct command {
    const char *name;
    const char *usage; /* what follows the name: "[OPTION]... [JOBS]" */
    const char *summary, *example;
    const struct flag *flags;
    int max_operands;
    enum help_style help_style;
    void (*more_help)(void); /* may be NULL */
    /* For completion, or NULL: the values of a flag ("": of the first operand), then NULL. */
    const char *(*words)(const char *flag, size_t position);
};

struct cli {
    const struct command *command;
    struct diag diag; /* its warnings go to stderr */
    struct arena arena;
    char **operands;
    int operand_count;
    struct flags flags;
};

/* Parses the arguments. Answers --help and --version itself. */
void cli_start(struct cli *cli, const struct command *command, int argc, char **argv);
/* Checks that stdout was written, frees `cli`, and returns the exit status for success. */
int cli_end(struct cli *cli);

/* Reports cli->diag's failure, and exits 1 or 2. */
noreturn void cli_die(struct cli *cli);
#define cli_usage_error(cli, ...)                                                                  \
    (diag_record(&(cli)->diag, FAILURE_USAGE, __VA_ARGS__), cli_die(cli))

/* Calls cli_die unless `succeeded`. */
static inline void cli_check(struct cli *cli, bool succeeded)
{
    if (!succeeded)
        cli_die(cli);
}

/* Each of these is the function of its name in api/flags.h, and exits if that fails. */
bool cli_given(const struct cli *cli, const char *name);
const char *cli_text(const struct cli *cli, const char *name);
const char *const *cli_texts(const struct cli *cli, const char *name, size_t *count);
const char *cli_required(struct cli *cli, const char *name);
double cli_positive(struct cli *cli, const char *name);
int64_t cli_integer(struct cli *cli, const char *name, int64_t least, int64_t most);
usec cli_duration(struct cli *cli, const char *name);
int cli_choice(struct cli *cli, const char *name, const char *const *words);

/* --threads, else the cores that we may use. */
int cli_threads(struct cli *cli);

/* The path of the input table: the operand at `position`, else "-". Waiting on a terminal for a
 * table is never meant, so that is an error of usage. */
const char *cli_input(struct cli *cli, int position);
/* Opens a file, or for NULL the standard output, and writes the header row. */
struct writer *cli_start_table(struct cli *cli, const char *path, const char *header);

#endif
