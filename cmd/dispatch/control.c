/* --cancel, --requeue, --hold, --release and --set-priority. */
#include "modes.h"

#include "base/parse.h"
#include "dispatch/job_control.h"

#include <stdlib.h>

int control_jobs(struct cli *cli, const char *flag)
{
    enum job_action action = !strcmp(flag, "cancel")    ? ACTION_CANCEL
                             : !strcmp(flag, "requeue") ? ACTION_REQUEUE
                             : !strcmp(flag, "hold")    ? ACTION_HOLD
                                                        : ACTION_RELEASE;
    struct bytes ids = {0};
    size_t count;
    const char *const *given = cli_texts(cli, flag, &count);
    for (size_t i = 0; i < count; i++)
        bytes_add_text(&ids, given[i]);
    cli_check(cli, !ids.failed);
    ask_and_print(
        cli, (struct client_request){(char)action, "", .source = {"", ids.at, ids.length}}, NULL);
    free(ids.at);
    return cli_end(cli);
}

int set_priority(struct cli *cli)
{
    const char *given = cli_text(cli, "set-priority"), *equals = strrchr(given, '=');
    if (!equals || !parse_number(equals + 1, &(double){0}))
        cli_usage_error(cli, "--set-priority: expected ID=NUMBER, got \"%s\"", escaped(given).text);
    const char *id = arena_text(&cli->arena, given, (size_t)(equals - given));
    cli_check(cli, id);
    ask_and_print(
        cli,
        (struct client_request){ACTION_PRIORITY, equals + 1, .source = {"", id, strlen(id) + 1}},
        NULL);
    return cli_end(cli);
}
