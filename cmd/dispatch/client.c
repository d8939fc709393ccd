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

static bool ask(struct cli *cli, const struct client_request *request, struct bytes *ids)
{
    struct state_dir dir;
    bool unattended = false;
    bool ok = state_dir_open(&dir, cli_required(cli, "state"), request->kind == CLIENT_SUBMIT,
                             &cli->diag) &&
              inbox_ask(&dir, request, ids, &unattended, &cli->diag);
    state_dir_close(&dir);
    if (ok && unattended && request->kind == CLIENT_SUBMIT)
        diag_warn(&cli->diag, DIAG_NOTE "no dispatcher is running; the jobs wait for the next");
    return ok;
}

void submit_jobs(struct cli *cli)
{
    struct client_request request = {CLIENT_SUBMIT, .directory = working_directory(cli)};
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
    bool ok = ids.failed
                  ? fail_memory(&cli->diag)
                  : ask(cli, &(struct client_request){CLIENT_CANCEL, "", {"", ids.at, ids.length}},
                        &none);
    free(ids.at);
    cli_check(cli, ok);
}

void show_status(struct cli *cli)
{
    struct state_dir dir;
    struct job_store store;
    cli_check(cli, state_dir_open(&dir, cli_required(cli, "state"), false, &cli->diag));
    bool attending = state_dir_lock(&dir, &(struct diag){0}) != LOCK_TAKEN;
    state_dir_unlock(&dir);
    cli_check(cli, job_store_open(&store, &dir, &cli->diag));
    if (!attending && store.ended_count < store.count)
        diag_warn(&cli->diag, DIAG_NOTE "no dispatcher is running");
    struct display display;
    display_open(&display, cli, NULL, false);
    dispatched_status(display.writer, &store, &dir, attending);
    display_close(&display, cli, 2);
    job_store_close(&store);
    state_dir_close(&dir);
}
