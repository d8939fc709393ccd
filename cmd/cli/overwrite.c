#include "overwrite.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool names_file(const char *path, const struct stat *file)
{
    struct stat status;
    return !stat(path, &status) && is_same_file(&status, file);
}

/* A value may be a path, or hold paths as in `fair-share:entities=teams.csv,fifo`. */
static bool mentions_file(struct cli *cli, const char *value, const struct stat *file)
{
    char *rest = arena_text(&cli->arena, value, strlen(value));
    cli_check(cli, rest);
    bool found = names_file(value, file), after_equals = false;
    for (size_t length; !found && *rest; rest += length + 1) {
        length = strcspn(rest, "=:, ");
        char mark = rest[length];
        rest[length] = '\0';
        found = (after_equals || strpbrk(rest, "./")) && names_file(rest, file);
        after_equals = mark == '=';
        if (!mark)
            break;
    }
    return found;
}

/* Words such as `fifo` or `svg` are not paths, even if a file has that name. */
static bool may_hold_path(const struct flag *flag, const char *value)
{
    return flag->table || flag->output || strpbrk(value, "./=") || strstr(flag->value, "FILE") ||
           !strcmp(flag->value, "F") || !strcmp(flag->name, "cluster");
}

static void check_output(struct cli *cli, const struct flag *flag, const char *path)
{
    struct stat file, stream;
    bool exists = !stat(path, &file);
    if (!strcmp(path, "-") || (exists && !S_ISREG(file.st_mode)))
        return;
    bool clashes = exists && !fstat(STDIN_FILENO, &stream) && is_same_file(&stream, &file);
    for (int i = 0; exists && i < cli->operand_count; i++)
        clashes |= names_file(cli->operands[i], &file);
    for (const struct flag_use *use = cli->flags.uses; use < cli->flags.uses + cli->flags.count;
         use++)
        for (size_t i = 0; use->flag != flag && use->flag->value && i < use->count; i++) {
            const char *value = use->values[i];
            if (use->flag->output && (!strcmp(value, path) || (exists && names_file(value, &file))))
                cli_usage_error(cli, "--%s and --%s both write \"%s\"", flag->name, use->flag->name,
                                escaped(path).text);
            clashes |=
                exists && may_hold_path(use->flag, value) && mentions_file(cli, value, &file);
        }
    if (clashes)
        cli_usage_error(cli, "--%s: \"%s\" is also an input, and would be overwritten", flag->name,
                        escaped(path).text);
}

void cli_refuse_overwrite(struct cli *cli)
{
    for (const struct flag_use *use = cli->flags.uses; use < cli->flags.uses + cli->flags.count;
         use++)
        for (size_t i = 0; use->flag->output && i < use->count; i++)
            check_output(cli, use->flag, use->values[i]);
}
