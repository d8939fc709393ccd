/* --submit, --cancel and --status, with or without a dispatcher on the folder. */
#include "modes.h"

#include "../cli/display.h"

#include "dispatch/inbox.h"
#include "dispatch/result_tables.h"
#include "table/slurp.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

const char *working_directory(struct cli *cli)
{
    char *directory = arena_alloc(&cli->arena, 1, PATH_MAX);
    cli_check(cli, (directory && getcwd(directory, PATH_MAX)) ||
                       fail(&cli->diag, "the working directory: %s", strerror(errno)));
    return directory;
}

static bool ask(struct cli *cli, const struct request *request, struct bytes *ids)
{
    struct folder folder;
    bool unattended = false;
    bool ok = folder_open(&folder, cli_required(cli, "state"), request->kind == REQUEST_SUBMIT,
                          &cli->diag) &&
              inbox_ask(&folder, request, ids, &unattended, &cli->diag);
    folder_close(&folder);
    if (ok && unattended && request->kind == REQUEST_SUBMIT)
        diag_warn(&cli->diag, DIAG_NOTE "no dispatcher is running; the jobs wait for the next");
    return ok;
}

void submit_jobs(struct cli *cli)
{
    struct request request = {REQUEST_SUBMIT, .directory = working_directory(cli)};
    struct bytes ids = {0};
    cli_required(cli, "state");
    cli_check(cli, slurp(&request.source, cli_input(cli, 0), &cli->arena, &cli->diag));
    cli_check(cli, ask(cli, &request, &ids));
    struct writer *out = writer_open(NULL, &cli->diag);
    cli_check(cli, out);
    write_text(out, "job_id");
    write_end_row(out);
    for (size_t at = 0; at < ids.length; at += strlen(ids.at + at) + 1) {
        write_text(out, ids.at + at);
        write_end_row(out);
    }
    free(ids.at);
    cli_check(cli, writer_close(out));
}

void cancel_jobs(struct cli *cli)
{
    struct bytes ids = {0}, none = {0};
    size_t count;
    const char *const *given = cli_texts(cli, "cancel", &count);
    cli_required(cli, "state");
    for (size_t i = 0; i < count; i++)
        bytes_add_text(&ids, given[i]);
    bool ok = ids.failed ? fail_memory(&cli->diag)
                         : ask(cli, &(struct request){REQUEST_CANCEL, "", {"", ids.at, ids.length}},
                               &none);
    free(ids.at);
    cli_check(cli, ok);
}

void show_status(struct cli *cli)
{
    struct folder folder;
    struct ledger ledger;
    cli_check(cli, folder_open(&folder, cli_required(cli, "state"), false, &cli->diag));
    bool attending = folder_lock(&folder, &(struct diag){0}) != LOCK_TAKEN;
    folder_unlock(&folder);
    cli_check(cli, ledger_open(&ledger, &folder, &cli->diag));
    if (!attending && ledger.ended_count < ledger.count)
        diag_warn(&cli->diag, DIAG_NOTE "no dispatcher is running");
    struct display display;
    display_open(&display, cli, NULL, false);
    dispatched_status(display.writer, &ledger, &folder, attending);
    display_close(&display, cli, 2);
    ledger_close(&ledger);
    folder_close(&folder);
}
