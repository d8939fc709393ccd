/* Requests that change a state folder, with or without a dispatcher on it. */
#include "modes.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

const char *working_directory(struct cli *cli)
{
    char *directory = arena_alloc(&cli->arena, 1, PATH_MAX);
    cli_check(cli, (directory && getcwd(directory, PATH_MAX)) ||
                       fail(&cli->diag, "the working directory: %s", strerror(errno)));
    return directory;
}

/* An ignored signal would become pending if it were blocked. */
static void block_interrupts(sigset_t *before)
{
    sigset_t blocked;
    struct sigaction action;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        if (sigaction(interrupts[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&blocked, interrupts[i]);
    sigprocmask(SIG_BLOCK, &blocked, before);
}

static bool is_interrupted(void *unused)
{
    (void)unused;
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        if (sigismember(&pending, interrupts[i]))
            return true;
    return false;
}

static bool print_ids(const struct bytes *ids, const char *header, struct diag *diag)
{
    struct writer *out = writer_open(NULL, diag);
    if (!out)
        return false;
    if (header) {
        write_text(out, header);
        write_end_row(out);
    }
    for (size_t at = 0; at < ids->length; at += strlen(ids->at + at) + 1) {
        if (header)
            write_text(out, ids->at + at);
        else
            write_raw(out, ids->at + at, strlen(ids->at + at));
        write_end_row(out);
    }
    return writer_close(out);
}

void ask_and_print(struct cli *cli, struct client_request request, const char *header)
{
    bool submits = request.kind == ASK_SUBMIT_TABLE || request.kind == ASK_SUBMIT_COMMAND;
    struct state_dir dir;
    struct client_answer answer;
    sigset_t before;
    cli_check(cli, state_dir_open(&dir, cli_required(cli, "state"), submits, &cli->diag));
    request.gives_up = is_interrupted;
    block_interrupts(&before);
    bool answered = inbox_ask(&dir, &request, &answer, &cli->diag);
    bool printed = answered && (!submits || print_ids(&answer.texts, header, &cli->diag));
    if (printed && submits && answer.unattended)
        diag_warn(&cli->diag, DIAG_NOTE "no dispatcher is running; the jobs wait for the next");
    inbox_close_answer(&dir, &answer, printed || !answered);
    sigprocmask(SIG_SETMASK, &before, NULL);
    inbox_warn_undelivered(&dir, &cli->diag);
    state_dir_close(&dir);
    cli_check(cli, printed);
}
